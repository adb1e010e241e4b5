// The places of an address, from the entries and the lines of its unit.
#pragma once

#include "symbols/common/source_place.h"
#include "symbols/dwarf/state.h"

/** Both are the same unit, unless its DWARF is split. */
struct unit_parts {
    struct dwarf_unit *lines;
    struct dwarf_unit *entries;
};

/** As dwarf_reader_lookup(). */
void unit_add_places(struct unit_parts unit, uint64_t svma, const char *function,
                     struct source_places *places);
/** As dwarf_reader_find_callee(). */
struct source_place unit_find_callee(struct unit_parts unit, uint64_t call_svma);

/** As dwarf_reader_lookup_for_compiler(). */
void unit_add_compiler_places(struct unit_parts unit, uint64_t svma,
                              struct compiler_places *places);
