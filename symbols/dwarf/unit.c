#include "symbols/dwarf/unit.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "symbols/dwarf/lines.h"

struct error *dwarf_file_create(struct dwarf_pool *pool, struct elf_file *elf, bool split,
                                struct dwarf_file **ret)
{
    *ret = NULL;
    struct dwarf_file file = {
        .pool = pool,
        .elf = elf,
        .sections = { .address_size = elf->address_size, .split = split },
    };
    for (enum dwarf_section i = 0; i < SECTION_COUNT; i++) {
        struct elf_section *section = elf_file_section(elf, dwarf_section_name(i, split));
        struct error *error =
            section ? elf_file_section_bytes(elf, section, &file.sections.spans[i]) : NULL;
        if (error)
            return error;
    }
    if (file.sections.spans[SECTION_INFO].size || file.sections.spans[SECTION_STR].size)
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
            dwarf_file_drop_caches(slot->unit->split);
        }
    dwarf_file_drop_caches(file->shared);
}

static void unit_destroy(struct dwarf_unit *unit)
{
    if (!unit)
        return;
    drop_unit_caches(unit);
    vector_deinit(&unit->functions);
    dwarf_file_destroy(unit->split);
    line_table_destroy(unit->lines);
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
    dwarf_file_destroy(file->shared);
    if (file->owns_elf)
        elf_file_destroy(file->elf);
    free(file);
}

struct cursor take_contribution(struct cursor *section, uint8_t *offset_size_ret)
{
    uint64_t length = cursor_u32(section);
    *offset_size_ret = length == UINT32_MAX ? 8 : 4;
    return cursor_split(section, length == UINT32_MAX ? cursor_u64(section) : length);
}

static void note_damage(struct dwarf_file *file, uint64_t offset, const char *reason)
{
    if (!file->pool->damage)
        file->pool->damage =
            error_create("the DWARF of %s is damaged in the unit at 0x%" PRIx64 ": %s",
                         file->elf->path, offset, reason);
}

void unit_mark_damaged(struct dwarf_unit *unit, const char *reason)
{
    unit->damaged = true;
    note_damage(unit->file, unit->offset, reason);
}

static struct dwarf_unit *unit_create(struct dwarf_file *file, uint64_t offset)
{
    struct span info = file->sections.spans[SECTION_INFO];
    struct dwarf_unit *unit = xcalloc(1, sizeof *unit);
    unit->file = file;
    unit->offset = offset;
    struct cursor rest = cursor_at(info, offset);
    struct cursor header = take_contribution(&rest, &unit->offset_size);
    unit->size = info.size - cursor_left(&rest) - offset;
    unit->version = cursor_u16(&header);
    unit->type = DW_UT_compile;
    if (unit->version >= 5) {
        unit->type = cursor_u8(&header);
        unit->address_size = cursor_u8(&header);
    }
    unit->abbreviations_offset = cursor_uint(&header, unit->offset_size);
    if (unit->version < 5)
        unit->address_size = cursor_u8(&header);
    if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
        unit->dwo_id = cursor_u64(&header);
    if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        cursor_skip(&header, sizeof(uint64_t) + unit->offset_size);
    unit->root_offset = unit->size - cursor_left(&header);

    if (header.failed || unit->size > UINT32_MAX || unit->version < 2 || unit->version > 5 ||
        (unit->address_size != 4 && unit->address_size != 8))
        unit_mark_damaged(unit, "its header makes no sense");
    return unit;
}

struct dwarf_unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset)
{
    struct span info = file->sections.spans[SECTION_INFO];
    if (offset >= info.size)
        return NULL;
    while (file->scanned_size <= offset) {
        vector_push(&file->slots, (struct unit_slot){ file->scanned_size, NULL });
        struct cursor rest = cursor_at(info, file->scanned_size);
        uint8_t offset_size;
        struct cursor unit = take_contribution(&rest, &offset_size);
        // Zeros would read as millions of empty units.
        file->scanned_size = info.size - (cursor_left(&unit) ? cursor_left(&rest) : 0);
    }
    struct unit_slot *slot =
        &file->slots.items[vector_count_up_to(&file->slots, offset, offset) - 1];
    if (!slot->unit)
        slot->unit = unit_create(file, slot->offset);
    return offset - slot->offset < slot->unit->size ? slot->unit : NULL;
}

static void open_unit(struct dwarf_unit *unit)
{
    struct dwarf_file *file = unit->file;
    struct dwarf_sections window = file->sections;
    window.spans[SECTION_INFO].data += unit->offset;
    window.spans[SECTION_INFO].size = unit->size;
    unit->handle = dwarf_handle_create(&window, file->shared ? &file->shared->sections : NULL);
    if (unit->handle)
        vector_push(&file->pool->open_units, unit);
    else
        unit_mark_damaged(unit, "libdwarf cannot open it");
}

static void drop_die(struct dwarf_unit *unit)
{
    if (unit->die)
        dwarf_dealloc_die(TAKE(unit->die));
}

Dwarf_Die unit_die(struct dwarf_unit *unit, uint64_t offset)
{
    if (!unit->handle && !unit->damaged)
        open_unit(unit);
    if (unit->damaged)
        return NULL;
    unit->last_used = ++unit->file->pool->clock;
    if (unit->die && unit->die_offset == offset)
        return unit->die;
    drop_die(unit);
    Dwarf_Die die;
    Dwarf_Debug debug = dwarf_handle_debug(unit->handle);
    if (unit_succeeds(unit, dwarf_offdie_b(debug, offset, true, &die, &unit->error)))
        unit->die = die;
    unit->die_offset = offset;
    return unit->die;
}

bool unit_succeeds(struct dwarf_unit *unit, int result)
{
    if (UNLIKELY(result == DW_DLV_ERROR)) {
        const char *message = unit->error ? dwarf_errmsg(unit->error) : "libdwarf cannot read it";
        SCOPED(free_guard) char *name = xstrndup(message, strcspn(message, ":(\n"));
        unit_mark_damaged(unit, name);
        if (unit->error)
            dwarf_dealloc_error(dwarf_handle_debug(unit->handle), TAKE(unit->error));
    }
    return result == DW_DLV_OK;
}

void *unit_cache(struct dwarf_unit *unit, enum unit_cache cache, uint64_t offset, void *block,
                 size_t size)
{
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

static int newest_first(const void *a, const void *b)
{
    return COMPARE((*(struct dwarf_unit *const *)b)->last_used,
                   (*(struct dwarf_unit *const *)a)->last_used);
}

void dwarf_pool_close_units(struct dwarf_pool *pool, size_t kept)
{
    vector_sort(&pool->open_units, newest_first);
    while (pool->open_units.count > kept) {
        struct dwarf_unit *unit = pool->open_units.items[--pool->open_units.count];
        drop_die(unit);
        dwarf_handle_destroy(TAKE(unit->handle));
    }
}
