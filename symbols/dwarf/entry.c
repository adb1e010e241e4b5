#include "symbols/dwarf/entry.h"

#include "base/alloc.h"

/** Calls libdwarf, whose functions all end in a place for an error. */
#define CALL(unit, function, ...) unit_succeeds(unit, function(__VA_ARGS__, &(unit)->error))

struct attribute {
    Dwarf_Attribute handle;
    /** 0 where it is absent. */
    Dwarf_Half form;
};

static void attribute_release(struct attribute *attribute)
{
    if (attribute->handle)
        dwarf_dealloc_attribute(attribute->handle);
}

static struct attribute attribute_of(struct entry entry, uint16_t name)
{
    struct attribute attribute = { 0 };
    Dwarf_Die die = entry_has(entry, name) ? unit_die(entry.unit, entry.offset) : NULL;
    if (die && CALL(entry.unit, dwarf_attr, die, name, &attribute.handle))
        CALL(entry.unit, dwarf_whatform, attribute.handle, &attribute.form);
    return attribute;
}

struct entry_value entry_value(struct entry entry, uint16_t attribute)
{
    SCOPED(attribute_release) struct attribute found = attribute_of(entry, attribute);
    struct dwarf_unit *unit = entry.unit;
    struct entry_value value = { .form = found.form };
    Dwarf_Unsigned number = 0;
    Dwarf_Bool flag = false;
    switch (found.form) {
    case DW_FORM_addr:
        value.is_address = CALL(unit, dwarf_formaddr, found.handle, &number);
        break;
    case DW_FORM_addrx:
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        value.is_address = CALL(unit, dwarf_get_debug_addr_index, found.handle, &number);
        number = unit_address(unit, number);
        break;
    case DW_FORM_sec_offset:
        CALL(unit, dwarf_global_formref, found.handle, &number);
        break;
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        CALL(unit, dwarf_formsdata, found.handle, (Dwarf_Signed *)&number);
        break;
    case DW_FORM_flag:
    case DW_FORM_flag_present:
        number = CALL(unit, dwarf_formflag, found.handle, &flag) && flag;
        break;
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
    case DW_FORM_rnglistx:
        CALL(unit, dwarf_formudata, found.handle, &number);
        break;
    default:
        value.form = 0;
    }
    value.number = number;
    return value;
}

uint64_t entry_number(struct entry entry, uint16_t attribute)
{
    return entry_value(entry, attribute).number;
}

const char *entry_string(struct entry entry, uint16_t attribute)
{
    SCOPED(attribute_release) struct attribute found = attribute_of(entry, attribute);
    // Without the shared file, libdwarf would make up a string.
    bool is_shared = found.form == DW_FORM_GNU_strp_alt || found.form == DW_FORM_strp_sup;
    if (!found.form || (is_shared && !entry.unit->file->shared))
        return NULL;
    char *string = NULL;
    return CALL(entry.unit, dwarf_formstring, found.handle, &string) && *string ? string : NULL;
}

uint64_t unit_address(struct dwarf_unit *unit, uint64_t index)
{
    struct dwarf_file *file = unit->file->skeleton ? unit->file->skeleton->file : unit->file;
    struct cursor cursor = cursor_at(file->sections.spans[SECTION_ADDR],
                                     unit_bases(unit)->addresses + index * unit->address_size);
    uint64_t address = cursor_uint(&cursor, unit->address_size);
    if (cursor.failed)
        unit_mark_damaged(unit, "an address is missing");
    return address;
}

static void inherit_bases(struct dwarf_unit *unit, struct dwarf_unit *skeleton)
{
    struct entry root = entry_root(skeleton);
    *unit->bases = *unit_bases(skeleton);
    // In DWARF 5 the unit has range lists of its own, which start after a header.
    unit->bases->ranges = unit->version < 5        ? entry_number(root, DW_AT_GNU_ranges_base)
                          : unit->offset_size == 4 ? 12
                                                   : 20;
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
            entry_number(root, unit->version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base);
        bases->ranges = entry_number(root, DW_AT_rnglists_base);
        bases->svma = entry_number(root, DW_AT_low_pc);
    }
    bases->language = (uint16_t)entry_number(root, DW_AT_language);
    const char *producer = entry_string(root, DW_AT_producer);
    bases->describes_signatures =
        producer && strncmp(producer, "GNU ", 4) == 0 && !strstr(producer, " -g1");
    return bases;
}
