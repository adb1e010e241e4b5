// Which addresses a unit or an entry covers. Ranges outside the module's code are left out.
#pragma once

#include "symbols/dwarf/entry.h"

/** Adds each range of `entry` with `value`, and returns whether it added any. */
bool entry_add_ranges(struct entry entry, struct range_index *index, uint64_t value);

/** Adds the ranges that .debug_aranges lists with their units' offsets; those go to `units` too. */
void dwarf_file_add_aranges(const struct dwarf_file *file, struct range_index *index,
                            struct u64_vector *units);
