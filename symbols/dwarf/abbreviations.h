// How the entries of a unit are laid out: which attributes each kind has, and their sizes.
#pragma once

#include "symbols/dwarf/unit.h"

struct abbreviation {
    /** Its pairs of attribute and form. */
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
    size_t count;
    struct abbreviation by_code[];
};

/** Sets `unit->abbreviations`. Past a limit, it marks the unit as damaged and returns false. */
bool unit_find_abbreviations(struct dwarf_unit *unit);

struct attribute_spec {
    uint64_t name;
    uint64_t form;
    /** Where the value of a DW_FORM_implicit_const starts. */
    const uint8_t *constant;
};

/** Returns false at the end of the list. */
static inline bool take_spec(struct cursor *specs, struct attribute_spec *ret)
{
    ret->name = cursor_uleb(specs);
    ret->form = cursor_uleb(specs);
    ret->constant = specs->at;
    if (ret->form == DW_FORM_implicit_const)
        skip_leb(specs);
    return ret->name;
}
