// Bounds what a file's DWARF may cost. Its parts refer to each other, and may overlap, so a few
// bytes can ask for the same work or memory again and again. All costs are in bytes, read or kept.
#pragma once

#include "symbols/dwarf/state.h"

/** Makes the budget of its source fit its sections, unless it has been granted as much before. */
void dwarf_file_grant_budget(struct dwarf_file *file);
/** Gives back as much work as one lookup may take in the long run. */
void dwarf_source_allow_lookup(struct dwarf_source *source);
/** For what is read once, and kept as long as the file. Returns whether any budget is left. */
bool dwarf_file_charge_table(struct dwarf_file *file, size_t cost);

// Past the budget, these mark the unit as damaged. They return whether it is still sound.

bool unit_charge_table(struct dwarf_unit *unit, size_t cost);

/** For what any lookup may do again. */
static inline bool unit_charge_work(struct dwarf_unit *unit, size_t cost)
{
    struct dwarf_budget *budget = &unit->file->source->budget;
    if (UNLIKELY(cost > budget->work_left))
        unit_mark_damaged(unit, "the work of reading it is past the limit of 32 times its size");
    budget->work_left -= MIN(cost, budget->work_left);
    return !unit->damaged;
}
