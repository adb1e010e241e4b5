// The units of a file's DWARF. An entry's offset counts from the start of its unit.
#pragma once

#include "symbols/dwarf/state.h"

/** The unit that holds this offset in .debug_info, or NULL. */
struct dwarf_unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset);

#define dwarf_file_for_each_unit(unit, file)                                                       \
    for (struct dwarf_unit *unit = dwarf_file_unit_at(file, 0); unit;                              \
         (unit) = dwarf_file_unit_at(file, (unit)->offset + (unit)->size))

/** Takes over `block`, of `size` bytes, and returns it. */
void *unit_cache(struct dwarf_unit *unit, enum unit_cache cache, uint64_t offset, void *block,
                 size_t size);
