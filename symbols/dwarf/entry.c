#include "symbols/dwarf/entry.h"

#include "base/alloc.h"
#include "symbols/dwarf/budget.h"

struct entry_value entry_value(struct entry entry, uint16_t attribute)
{
    struct form_value value = entry_attribute(entry, attribute);
    switch (value.form) {
    case DW_FORM_addr:
        return (struct entry_value){ value.number, value.form, true };
    case DW_FORM_addrx:
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        return (struct entry_value){ unit_address(entry.unit, value.number), value.form, true };
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_flag:
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
    case DW_FORM_rnglistx:
    case DW_FORM_sdata:
    case DW_FORM_sec_offset:
    case DW_FORM_udata:
        return (struct entry_value){ value.number, value.form, false };
    default:
        return (struct entry_value){ 0 };
    }
}

uint64_t entry_number(struct entry entry, uint16_t attribute)
{
    return entry_value(entry, attribute).number;
}

/** Failed where there is no such string. */
static struct cursor find_by_index(struct dwarf_unit *unit, uint64_t index)
{
    size_t size = unit->encoding.offset_size;
    struct cursor slot = cursor_at(unit->file->sections[SECTION_STR_OFFSETS],
                                   unit_bases(unit)->string_offsets + index * size);
    uint64_t offset = cursor_uint(&slot, size);
    return slot.failed ? slot : cursor_at(unit->file->sections[SECTION_STR], offset);
}

static const char *string_at(struct dwarf_unit *unit, struct cursor start)
{
    const char *string = cursor_string(&start);
    if (start.failed)
        unit_mark_damaged(unit, "a string is missing");
    return string;
}

static const char *find_string(struct dwarf_unit *unit, struct form_value value)
{
    const struct dwarf_file *file = unit->file;
    switch (value.form) {
    case DW_FORM_string:
        return value.string;
    case DW_FORM_strp:
        return string_at(unit, cursor_at(file->sections[SECTION_STR], value.number));
    case DW_FORM_line_strp:
        return string_at(unit, cursor_at(file->sections[SECTION_LINE_STR], value.number));
    case DW_FORM_strx:
    case DW_FORM_strx1 ... DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return string_at(unit, find_by_index(unit, value.number));
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        if (!file->shared)
            return "";
        return string_at(unit, cursor_at(file->shared->sections[SECTION_STR], value.number));
    default:
        unit_mark_damaged(unit, "a name is no string");
        return "";
    }
}

const char *unit_string(struct dwarf_unit *unit, struct form_value value)
{
    const char *string = value.form ? find_string(unit, value) : "";
    return *string && unit_charge_work(unit, strlen(string)) ? string : NULL;
}

const char *entry_string(struct entry entry, uint16_t attribute)
{
    return unit_string(entry.unit, entry_attribute(entry, attribute));
}

uint64_t unit_address(struct dwarf_unit *unit, uint64_t index)
{
    struct dwarf_file *file = unit->file->skeleton ? unit->file->skeleton->file : unit->file;
    struct cursor cursor =
        cursor_at(file->sections[SECTION_ADDR],
                  unit_bases(unit)->addresses + index * unit->encoding.address_size);
    uint64_t address = cursor_uint(&cursor, unit->encoding.address_size);
    if (cursor.failed)
        unit_mark_damaged(unit, "an address is missing");
    return address;
}

static void inherit_bases(struct dwarf_unit *unit, struct dwarf_unit *skeleton)
{
    struct entry root = entry_root(skeleton);
    *unit->bases = *unit_bases(skeleton);
    if (unit->encoding.version < 5) {
        unit->bases->ranges = entry_number(root, DW_AT_GNU_ranges_base);
        unit->bases->string_offsets = 0;
        return;
    }
    // The unit has tables of its own, each after a length and the rest of a header.
    size_t length_size = unit->encoding.offset_size == 4 ? 4 : 12;
    unit->bases->ranges = length_size + 8;
    unit->bases->string_offsets = length_size + 4;
}

const struct unit_bases *unit_bases(struct dwarf_unit *unit)
{
    if (unit->bases)
        return unit->bases;
    struct unit_bases *bases = unit->bases = xcalloc(1, sizeof *bases);
    struct entry root = entry_root(unit);
    if (unit->file->skeleton) {
        inherit_bases(unit, unit->file->skeleton);
    } else {
        bases->addresses =
            entry_number(root, unit->encoding.version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base);
        bases->ranges = entry_number(root, DW_AT_rnglists_base);
        bases->string_offsets = entry_number(root, DW_AT_str_offsets_base);
        bases->svma = entry_number(root, DW_AT_low_pc);
    }
    bases->language = (uint16_t)entry_number(root, DW_AT_language);
    const char *producer = entry_string(root, DW_AT_producer);
    bases->describes_signatures =
        producer && strncmp(producer, "GNU ", 4) == 0 && !strstr(producer, " -g1");
    return bases;
}
