// The attributes of entries. What can't be read counts as absent, and marks its unit as damaged.
#pragma once

#include "symbols/dwarf/tree.h"

struct entry_value {
    uint64_t number;
    /** A DW_FORM_*; 0 where the attribute is absent. */
    uint16_t form;
    bool is_address;
};

/** A constant, a flag, an address, or an offset or index into another section. */
struct entry_value entry_value(struct entry entry, uint16_t attribute);
/** 0 where absent. */
uint64_t entry_number(struct entry entry, uint16_t attribute);
/** NULL where absent or empty. It lives as long as the file. */
const char *entry_string(struct entry entry, uint16_t attribute);
/** Likewise, for a value of the unit that is no attribute. */
const char *unit_string(struct dwarf_unit *unit, struct form_value value);

/** What a unit's root says about its other entries. For a split unit, with its skeleton's part. */
struct unit_bases {
    uint64_t svma;
    uint64_t addresses;
    uint64_t ranges;
    uint64_t string_offsets;
    /** A DW_LANG_*, or 0. */
    uint16_t language;
    /** Functions have their scopes and parameters, but perhaps no linkage names: GCC's way. */
    bool describes_signatures;
};

const struct unit_bases *unit_bases(struct dwarf_unit *unit);
/** An address from .debug_addr. */
uint64_t unit_address(struct dwarf_unit *unit, uint64_t index);
