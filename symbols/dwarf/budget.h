// Bounds what a file's DWARF may cost. Its parts refer to each other, and may overlap, so a few
// bytes can ask for the same work or memory again and again. All costs are in bytes, read or kept.
#pragma once

#include "symbols/dwarf/unit.h"

/** By the sizes of its sections, as they are now. */
void dwarf_file_set_budget(struct dwarf_file *file);
/** Gives back as much work as one lookup may take in the long run. `file` may be NULL. */
void dwarf_file_allow_lookup(struct dwarf_file *file);

// Past the budget, these mark the unit as damaged. They return whether it is still sound.

/** For what is read once, and kept as long as the file. */
bool unit_charge_table(struct dwarf_unit *unit, size_t cost);

/** For what any lookup may do again. */
static inline bool unit_charge_work(struct dwarf_unit *unit, size_t cost)
{
    struct dwarf_budget *budget = &unit->file->budget;
    if (UNLIKELY(cost > budget->work_left))
        unit_mark_damaged(unit, "the work of reading it is past the limit of 32 times its size");
    budget->work_left -= MIN(cost, budget->work_left);
    return !unit->damaged;
}
