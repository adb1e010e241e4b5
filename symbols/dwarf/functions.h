// A unit's functions and the calls that were inlined into them, by address.
#pragma once

#include "symbols/dwarf/entry.h"

/** The offset of the entry of the function at `svma`, or 0. */
uint64_t unit_function_at(struct dwarf_unit *unit, uint64_t svma);

struct inlined_call {
    /** Of its entry. */
    uint32_t offset;
    /** Where the call stands. */
    uint32_t file;
    uint32_t line;
    /** Private. */
    uint32_t caller;
};

struct inlined_calls {
    VECTOR_FIELDS(struct inlined_call);
};

/** Appends the calls of a function that lead to `svma`, the innermost first. */
void unit_inlined_calls_at(struct dwarf_unit *unit, uint64_t function, uint64_t svma,
                           struct inlined_calls *ret);
