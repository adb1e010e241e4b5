#include "symbols/dwarf/abbreviations.h"

#include "base/alloc.h"

#define HIGHEST_CODE (1 << 17)
/** Each entry may take a walk through them all. Compilers write two dozen. */
#define MOST_ATTRIBUTES 256
/** Tables may overlap, and a few bytes can claim a high code. Real ones cost under half of this. */
#define COST_PER_BYTE 16
#define HARMLESS_COST (32 * MIB)
/** A module may have a split file for each unit. */
#define HARMLESS_SPLIT_COST (64 * KIB)

int form_size(const struct dwarf_unit *unit, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
        return 2;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_strx1 ... DW_FORM_strx4:
        return (int)(1 + form - DW_FORM_strx1);
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
        return (int)(1 + form - DW_FORM_addrx1);
    case DW_FORM_addr:
        return unit->address_size;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? unit->address_size : unit->offset_size;
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
        return unit->offset_size;
    default:
        return SIZE_VARIES;
    }
}

void skip_value(const struct dwarf_unit *unit, struct cursor *values, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = cursor_uleb(values);
    int size = form_size(unit, form);
    switch (size == SIZE_VARIES ? form : 0) {
    case DW_FORM_string:
        cursor_string(values);
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_skip(values, cursor_uleb(values));
        break;
    case DW_FORM_block1:
        cursor_skip(values, cursor_u8(values));
        break;
    case DW_FORM_block2:
        cursor_skip(values, cursor_u16(values));
        break;
    case DW_FORM_block4:
        cursor_skip(values, cursor_u32(values));
        break;
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_ref_udata:
    case DW_FORM_rnglistx:
    case DW_FORM_sdata:
    case DW_FORM_strx:
    case DW_FORM_udata:
        skip_leb(values);
        break;
    default:
        cursor_skip(values, (uint64_t)size); // which fails for an unknown form
    }
}

static struct abbreviation take_abbreviation(struct dwarf_unit *unit, struct cursor *table)
{
    struct abbreviation taken = { .tag = (uint16_t)cursor_uleb(table) };
    taken.has_children = cursor_u8(table);
    taken.attributes = (struct span){ table->at, cursor_left(table) };
    size_t count = 0;
    for (struct attribute_spec spec; take_spec(table, &spec); count++) {
        int size = form_size(unit, spec.form);
        taken.size += (uint32_t)size;
        taken.size_varies |= size == SIZE_VARIES;
        taken.has_sibling |= spec.name == DW_AT_sibling;
        taken.has_code |= spec.name == DW_AT_high_pc || spec.name == DW_AT_ranges;
    }
    if (count > MOST_ATTRIBUTES)
        unit_mark_damaged(unit, "an abbreviation is past the limit of 256 attributes");
    return taken;
}

/** `cost` is in bytes, read or kept. Returns whether the unit is still sound. */
static bool charge(struct dwarf_unit *unit, size_t cost)
{
    const struct dwarf_sections *sections = &unit->file->sections;
    size_t size = sections->spans[SECTION_INFO].size + sections->spans[SECTION_ABBREV].size;
    unit->file->abbreviations_cost += cost;
    if (unit->file->abbreviations_cost >
        COST_PER_BYTE * size + (sections->split ? HARMLESS_SPLIT_COST : HARMLESS_COST))
        unit_mark_damaged(unit, "its abbreviations are past the limit of 16 times its size");
    return !unit->damaged;
}

/** NULL past a limit. */
static struct abbreviations *read_abbreviations(struct dwarf_unit *unit)
{
    if (!charge(unit, 0))
        return NULL;
    SCOPED(vector_guard) VECTOR(struct abbreviation) list = { 0 };
    vector_extend_to(&list, 1);
    struct cursor table =
        cursor_at(unit->file->sections.spans[SECTION_ABBREV], unit->abbreviations_offset);
    size_t left = cursor_left(&table);
    for (uint64_t code; (code = cursor_uleb(&table)) && code <= HIGHEST_CODE;) {
        vector_extend_to(&list, code + 1);
        list.items[code] = take_abbreviation(unit, &table);
    }
    size_t stored_size = left - cursor_left(&table), size = list.count * sizeof *list.items;
    if (!charge(unit, stored_size + size))
        return NULL;
    struct abbreviations *read = xmalloc(sizeof *read + size);
    read->stored_size = stored_size;
    read->count = list.count;
    memcpy(read->by_code, list.items, size);
    return read;
}

/** Units share a table, after dwz above all. The sizes in it depend on their headers. */
bool unit_find_abbreviations(struct dwarf_unit *unit)
{
    uint64_t key = unit->abbreviations_offset << 8 | unit->address_size << 4 | unit->offset_size |
                   (unit->version == 2);
    unit->abbreviations = map_get(&unit->file->abbreviations, key);
    if (!unit->abbreviations && (unit->abbreviations = read_abbreviations(unit)))
        map_put(&unit->file->abbreviations, key, unit->abbreviations);
    return unit->abbreviations;
}

bool unit_charge_abbreviations(struct dwarf_unit *unit)
{
    return charge(unit, unit->abbreviations->stored_size);
}
