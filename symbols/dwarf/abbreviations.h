// How the entries of a unit are laid out: which attributes each kind has, and their sizes.
#pragma once

#include "symbols/dwarf/unit.h"

struct abbreviation {
    /** Its pairs of attribute and form, up to the end of the section. */
    struct span attributes;
    /** Of all the attributes together, unless `size_varies`. */
    uint32_t size;
    /** 0 where no abbreviation has this code. */
    uint16_t tag;
    bool size_varies : 1;
    bool has_children : 1;
    bool has_sibling : 1;
    bool has_code : 1;
};

struct abbreviations {
    size_t stored_size;
    size_t count;
    struct abbreviation by_code[];
};

// Past a limit, these mark the unit as damaged and return false.
/** Sets `unit->abbreviations`. */
bool unit_find_abbreviations(struct dwarf_unit *unit);
/** For a pass that opens every unit: libdwarf reads even a shared table anew for each. */
bool unit_charge_abbreviations(struct dwarf_unit *unit);

#define SIZE_VARIES (-1)

/** Of a value of this DW_FORM_*; SIZE_VARIES for an unknown form too. */
int form_size(const struct dwarf_unit *unit, uint64_t form);
void skip_value(const struct dwarf_unit *unit, struct cursor *values, uint64_t form);

/** Of any length: constants may be wider than 64 bits. */
static inline void skip_leb(struct cursor *cursor)
{
    while (cursor_u8(cursor) & 0x80)
        continue;
}

struct attribute_spec {
    uint64_t name;
    uint64_t form;
};

/** Returns false at the end of the list. */
static inline bool take_spec(struct cursor *specs, struct attribute_spec *ret)
{
    ret->name = cursor_uleb(specs);
    ret->form = cursor_uleb(specs);
    if (ret->form == DW_FORM_implicit_const)
        skip_leb(specs);
    return ret->name;
}
