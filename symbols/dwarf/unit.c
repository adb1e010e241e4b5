#include "symbols/dwarf/unit.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "symbols/dwarf/budget.h"
#include "symbols/dwarf/lines.h"

const char *dwarf_section_name(enum dwarf_section section, bool split)
{
#define NAMES(name)                                                                                \
    {                                                                                              \
        ".debug_" name, ".debug_" name ".dwo"                                                      \
    }
    static const char *const names[SECTION_COUNT][2] = {
        [SECTION_INFO] = NAMES("info"),         [SECTION_ABBREV] = NAMES("abbrev"),
        [SECTION_STR] = NAMES("str"),           [SECTION_STR_OFFSETS] = NAMES("str_offsets"),
        [SECTION_LINE] = NAMES("line"),         [SECTION_LINE_STR] = NAMES("line_str"),
        [SECTION_ADDR] = NAMES("addr"),         [SECTION_RANGES] = NAMES("ranges"),
        [SECTION_RNGLISTS] = NAMES("rnglists"), [SECTION_ARANGES] = NAMES("aranges"),
    };
    return names[section][split];
}

struct error *dwarf_file_create(struct dwarf_pool *pool, struct dwarf_source *source,
                                struct dwarf_file **ret)
{
    *ret = NULL;
    struct elf_file *elf = source->elf;
    struct dwarf_file file = { .pool = pool, .source = source };
    for (enum dwarf_section i = 0; i < SECTION_COUNT; i++) {
        struct elf_section *section =
            elf_file_section(elf, dwarf_section_name(i, source->is_split));
        struct error *error =
            section ? elf_file_section_bytes(elf, section, &file.sections[i]) : NULL;
        if (error)
            return error;
    }
    dwarf_file_grant_budget(&file);
    if (file.sections[SECTION_INFO].size || file.sections[SECTION_STR].size)
        *ret = xmemdup(&file, sizeof file);
    return NULL;
}

static void drop_unit_caches(struct dwarf_unit *unit)
{
    for (size_t i = 0; i < CACHE_COUNT; i++)
        map_free_all(&unit->caches[i]);
}

void dwarf_file_drop_caches(struct dwarf_file *file)
{
    if (!file)
        return;
    vector_for_each (slot, &file->slots)
        if (slot->unit) {
            drop_unit_caches(slot->unit);
            if (slot->unit->split)
                dwarf_file_drop_caches(slot->unit->split->file);
        }
    dwarf_file_drop_caches(file->shared);
}

static void unit_destroy(struct dwarf_unit *unit)
{
    if (!unit)
        return;
    drop_unit_caches(unit);
    vector_deinit(&unit->functions);
    if (unit->split)
        dwarf_file_destroy(unit->split->file);
    free(unit->bases);
    free(unit);
}

void dwarf_file_destroy(struct dwarf_file *file)
{
    if (!file)
        return;
    vector_for_each (slot, &file->slots)
        unit_destroy(slot->unit);
    vector_deinit(&file->slots);
    map_free_all(&file->abbreviations);
    map_for_each (entry, &file->line_tables)
        line_table_destroy(entry->value);
    map_deinit(&file->line_tables);
    dwarf_file_destroy(file->shared);
    free(file);
}

void unit_mark_damaged(struct dwarf_unit *unit, const char *reason)
{
    struct dwarf_pool *pool = unit->file->pool;
    unit->damaged = true;
    if (!pool->damage)
        pool->damage = error_create("the DWARF of %s is damaged in the unit at 0x%" PRIx64 ": %s",
                                    unit->file->source->elf->path, unit->offset, reason);
}

static struct dwarf_unit *unit_create(struct dwarf_file *file, uint64_t offset)
{
    struct span info = file->sections[SECTION_INFO];
    struct dwarf_unit *unit = xcalloc(1, sizeof *unit);
    unit->file = file;
    unit->offset = offset;
    struct cursor rest = cursor_at(info, offset);
    struct cursor header = take_contribution(&rest, &unit->encoding.offset_size);
    unit->size = info.size - cursor_left(&rest) - offset;
    unit->encoding.version = cursor_u16(&header);
    unit->type = DW_UT_compile;
    if (unit->encoding.version >= 5) {
        unit->type = cursor_u8(&header);
        unit->encoding.address_size = cursor_u8(&header);
    }
    unit->abbreviations_offset = cursor_uint(&header, unit->encoding.offset_size);
    if (unit->encoding.version < 5)
        unit->encoding.address_size = cursor_u8(&header);
    if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
        unit->dwo_id = cursor_u64(&header);
    if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        cursor_skip(&header, sizeof(uint64_t) + unit->encoding.offset_size);
    unit->root_offset = unit->size - cursor_left(&header);

    if (header.failed || unit->size > UINT32_MAX || unit->encoding.version < 2 ||
        unit->encoding.version > 5 ||
        (unit->encoding.address_size != 4 && unit->encoding.address_size != 8))
        unit_mark_damaged(unit, "its header makes no sense");
    unit_charge_table(unit, sizeof *unit);
    return unit;
}

struct dwarf_unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset)
{
    struct span info = file->sections[SECTION_INFO];
    if (offset >= info.size)
        return NULL;
    while (file->scanned_size <= offset) {
        vector_push(&file->slots, (struct unit_slot){ file->scanned_size, NULL });
        struct cursor rest = cursor_at(info, file->scanned_size);
        uint8_t offset_size;
        struct cursor unit = take_contribution(&rest, &offset_size);
        // Zeros would read as millions of empty units.
        bool goes_on =
            cursor_left(&unit) && dwarf_file_charge_table(file, sizeof(struct unit_slot));
        file->scanned_size = info.size - (goes_on ? cursor_left(&rest) : 0);
    }
    struct unit_slot *slot =
        &file->slots.items[vector_count_up_to(&file->slots, offset, offset) - 1];
    if (!slot->unit)
        slot->unit = unit_create(file, slot->offset);
    return offset - slot->offset < slot->unit->size ? slot->unit : NULL;
}

void *unit_cache(struct dwarf_unit *unit, enum unit_cache cache, uint64_t offset, void *block,
                 size_t size)
{
    unit_charge_work(unit, size);
    // Entries that refer to themselves are worked out more than once.
    void *earlier = map_get(&unit->caches[cache], offset);
    if (earlier) {
        free(block);
        return earlier;
    }
    map_put(&unit->caches[cache], offset, block);
    unit->file->pool->cached_bytes += size + 3 * sizeof(struct map_entry);
    return block;
}
