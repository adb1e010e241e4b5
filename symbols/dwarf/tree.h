// Moves through the tree of a unit's entries.
//
// Finding a unit's functions means passing all of its entries. Most are stepped over by a size that
// their abbreviation fixes, and only the attributes that matter are read.
#pragma once

#include "symbols/dwarf/abbreviations.h"

/** No entry, where `tag` is 0. All functions accept that. */
struct entry {
    struct dwarf_unit *unit;
    const struct abbreviation *abbreviation;
    uint32_t offset;
    uint16_t tag;
    /** Of its code. */
    uint8_t code_size;
};

/** `unit` may be NULL. */
struct entry entry_at(struct dwarf_unit *unit, uint64_t offset);
struct entry entry_root(struct dwarf_unit *unit);
struct entry entry_first_child(struct entry parent);
struct entry entry_next_sibling(struct entry entry);
/** The nearest ancestor that is no block; none for an entry at the top of its unit. */
struct entry entry_scope(struct entry entry);
/** What the attribute refers to, in any unit but a type unit. */
struct entry entry_follow(struct entry entry, uint16_t attribute);
/** As it is stored. entry.h gives it its meaning. */
struct form_value entry_attribute(struct entry entry, uint16_t attribute);

#define entry_for_each_child(child, parent)                                                        \
    for (struct entry child = entry_first_child(parent); (child).tag;                              \
         (child) = entry_next_sibling(child))

/** Appends the offset of each function that has code, at any depth. */
void unit_list_functions(struct dwarf_unit *unit, struct u32_vector *ret);
