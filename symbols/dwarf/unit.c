#include "symbols/dwarf/unit.h"

#include "base/alloc.h"
#include "symbols/dwarf/budget.h"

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

    unit_refuse_newer(unit, unit->encoding.version);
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
