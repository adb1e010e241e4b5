#include "symbols/dwarf/abbreviations.h"

#include "base/alloc.h"
#include "symbols/dwarf/budget.h"

#define HIGHEST_CODE (1 << 17)
// Each entry may take a walk through all the attributes. Compilers write two dozen.
#define MOST_ATTRIBUTES 256
#define LONGEST_ATTRIBUTES (4 * KIB)

static struct abbreviation take_abbreviation(struct dwarf_unit *unit, struct cursor *table)
{
    struct abbreviation taken = { .tag = (uint16_t)cursor_uleb(table) };
    taken.has_children = cursor_u8(table);
    taken.attributes = (struct span){ table->at, cursor_left(table) };
    size_t count = 0;
    for (struct attribute_spec spec; take_spec(table, &spec); count++) {
        int size = form_size(unit->encoding, spec.form);
        taken.size += (uint32_t)size;
        taken.size_varies |= size == SIZE_VARIES;
        taken.has_sibling |= spec.name == DW_AT_sibling;
        taken.has_code |= spec.name == DW_AT_high_pc || spec.name == DW_AT_ranges;
    }
    taken.attributes.size -= cursor_left(table);
    if (count > MOST_ATTRIBUTES || taken.attributes.size > LONGEST_ATTRIBUTES)
        unit_mark_damaged(unit, "an abbreviation is past the limit of 256 attributes or 4 KiB");
    return taken;
}

/** NULL past a limit. */
static struct abbreviations *read_abbreviations(struct dwarf_unit *unit)
{
    if (!unit_charge_table(unit, 0))
        return NULL;
    SCOPED(vector_guard) VECTOR(struct abbreviation) list = { 0 };
    vector_extend_to(&list, 1);
    struct cursor table =
        cursor_at(unit->file->sections[SECTION_ABBREV], unit->abbreviations_offset);
    size_t left = cursor_left(&table);
    for (uint64_t code; (code = cursor_uleb(&table)) && code <= HIGHEST_CODE;) {
        vector_extend_to(&list, code + 1);
        list.items[code] = take_abbreviation(unit, &table);
    }
    size_t stored_size = left - cursor_left(&table), size = list.count * sizeof *list.items;
    if (!unit_charge_table(unit, stored_size + size))
        return NULL;
    struct abbreviations *read = xmalloc(sizeof *read + size);
    read->count = list.count;
    memcpy(read->by_code, list.items, size);
    return read;
}

/** Units share a table, after dwz above all. The sizes in it depend on their headers. */
bool unit_find_abbreviations(struct dwarf_unit *unit)
{
    uint64_t key = unit->abbreviations_offset << 8 | unit->encoding.address_size << 4 |
                   unit->encoding.offset_size | (unit->encoding.version == 2);
    unit->abbreviations = map_get(&unit->file->abbreviations, key);
    if (!unit->abbreviations && (unit->abbreviations = read_abbreviations(unit)))
        map_put(&unit->file->abbreviations, key, unit->abbreviations);
    return unit->abbreviations;
}
