#include "symbols/dwarf/ranges.h"

#include "symbols/dwarf/budget.h"

/** For one index. Entries that all share one long list would take the square of their size. */
#define MOST_LIST_ENTRIES (1 << 23)

struct sink {
    const struct dwarf_pool *pool;
    struct range_index *index;
    uint64_t value;
};

static void add(const struct sink *sink, uint64_t start, uint64_t end)
{
    if (range_contains(sink->pool->code, start) && end <= sink->pool->code.end)
        range_index_add(sink->index, (struct address_range){ start, end }, sink->value);
}

/** Offsets from a base of 0 are addresses. Any other base outside the code was discarded. */
static void add_from_base(const struct sink *sink, uint64_t base, bool base_was_set, uint64_t start,
                          uint64_t end)
{
    if (range_contains(sink->pool->code, base) || (!base && !base_was_set))
        add(sink, base + start, base + end);
}

static bool may_read_on(struct dwarf_unit *unit, const struct sink *sink)
{
    if (++sink->index->entries_read > MOST_LIST_ENTRIES)
        unit_mark_damaged(unit, "its lists of ranges are past the limit of 8 million entries");
    return unit_charge_work(unit, sizeof *sink->index->items);
}

/** .debug_ranges, before DWARF 5. */
static bool read_pairs(struct dwarf_unit *unit, uint64_t offset, const struct sink *sink)
{
    struct dwarf_file *file = unit->file->skeleton ? unit->file->skeleton->file : unit->file;
    struct cursor list =
        cursor_at(file->sections[SECTION_RANGES], unit_bases(unit)->ranges + offset);
    uint64_t base = unit_bases(unit)->svma;
    uint64_t sets_base = unit->encoding.address_size == 8 ? UINT64_MAX : UINT32_MAX;
    while (may_read_on(unit, sink)) {
        uint64_t start = cursor_uint(&list, unit->encoding.address_size);
        uint64_t end = cursor_uint(&list, unit->encoding.address_size);
        if (!start && !end)
            return !list.failed;
        if (start == sets_base)
            base = end;
        else
            add_from_base(sink, base, false, start, end);
    }
    return false;
}

static uint64_t take_address(struct dwarf_unit *unit, struct cursor *list, bool by_index)
{
    return by_index ? unit_address(unit, cursor_uleb(list))
                    : cursor_uint(list, unit->encoding.address_size);
}

/** .debug_rnglists. */
static bool read_list(struct dwarf_unit *unit, struct entry_value where, const struct sink *sink)
{
    struct span section = unit->file->sections[SECTION_RNGLISTS];
    if (where.form == DW_FORM_rnglistx) {
        uint64_t table = unit_bases(unit)->ranges;
        struct cursor slot = cursor_at(section, table + where.number * unit->encoding.offset_size);
        where.number = table + cursor_uint(&slot, unit->encoding.offset_size);
    }
    struct cursor list = cursor_at(section, where.number);
    uint64_t base = unit_bases(unit)->svma;
    bool base_was_set = false;
    for (uint8_t kind; (kind = cursor_u8(&list)) != DW_RLE_end_of_list;) {
        if (!may_read_on(unit, sink))
            return false;
        bool by_index = kind <= DW_RLE_startx_length;
        uint64_t start =
            kind == DW_RLE_offset_pair ? cursor_uleb(&list) : take_address(unit, &list, by_index);
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            base = start;
            base_was_set = true;
        } else if (kind == DW_RLE_offset_pair) {
            add_from_base(sink, base, base_was_set, start, cursor_uleb(&list));
        } else if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx) {
            add(sink, start, take_address(unit, &list, by_index));
        } else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length) {
            add(sink, start, start + cursor_uleb(&list));
        } else {
            return false;
        }
    }
    return !list.failed;
}

bool entry_add_ranges(struct entry entry, struct range_index *index, uint64_t value)
{
    if (!entry.tag)
        return false;
    struct dwarf_unit *unit = entry.unit;
    struct sink sink = { unit->file->pool, index, value };
    size_t old_count = index->count;
    struct entry_value high = entry_value(entry, DW_AT_high_pc);
    if (high.form) {
        uint64_t low = entry_number(entry, DW_AT_low_pc);
        add(&sink, low, high.is_address ? high.number : low + high.number);
        return index->count > old_count;
    }
    struct entry_value where = entry_value(entry, DW_AT_ranges);
    if (where.form && !(unit->encoding.version < 5 ? read_pairs(unit, where.number, &sink)
                                                   : read_list(unit, where, &sink)))
        unit_mark_damaged(unit, "a list of ranges makes no sense");
    return index->count > old_count;
}

void dwarf_file_add_aranges(const struct dwarf_file *file, struct range_index *index,
                            struct u64_vector *units)
{
    struct cursor section = cursor_over(file->sections[SECTION_ARANGES]);
    while (cursor_left(&section)) {
        const uint8_t *start = section.at;
        uint8_t offset_size;
        struct cursor set = take_contribution(&section, &offset_size);
        uint16_t version = cursor_u16(&set);
        struct sink sink = { file->pool, index, cursor_uint(&set, offset_size) };
        size_t address_size = cursor_u8(&set);
        if (cursor_u8(&set) || version != 2 || (address_size != 4 && address_size != 8))
            continue;
        cursor_skip(&set, (size_t)(start - set.at) % (2 * address_size));
        while (cursor_left(&set)) {
            uint64_t svma = cursor_uint(&set, address_size);
            add(&sink, svma, svma + cursor_uint(&set, address_size));
        }
        vector_push(units, sink.value);
    }
}
