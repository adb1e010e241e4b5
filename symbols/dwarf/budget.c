#include "symbols/dwarf/budget.h"

#define TABLES_PER_BYTE 16
#define WORK_PER_BYTE 32
#define WORK_PER_LOOKUP (256 * KIB)
#define HARMLESS_COST (32 * MIB)
/** A module may have a split file for each unit. */
#define HARMLESS_SPLIT_TABLES (64 * KIB)

void dwarf_file_grant_budget(struct dwarf_file *file)
{
    size_t size = 0;
    for (enum dwarf_section i = 0; i < SECTION_COUNT; i++)
        size += i == SECTION_STR ? 0 : file->sections[i].size;
    struct dwarf_budget *budget = &file->source->budget;
    if (!budget->most_work) {
        budget->tables_left = file->source->is_split ? HARMLESS_SPLIT_TABLES : HARMLESS_COST;
        budget->work_left = budget->most_work = HARMLESS_COST;
    }
    size_t growth = size - MIN(size, budget->size);
    budget->size += growth;
    budget->tables_left += TABLES_PER_BYTE * growth;
    budget->work_left += WORK_PER_BYTE * growth;
    budget->most_work += WORK_PER_BYTE * growth;
}

void dwarf_source_allow_lookup(struct dwarf_source *source)
{
    struct dwarf_budget *budget = &source->budget;
    budget->work_left = MIN(budget->work_left + WORK_PER_LOOKUP, budget->most_work);
}

bool dwarf_file_charge_table(struct dwarf_file *file, size_t cost)
{
    size_t *left = &file->source->budget.tables_left;
    *left -= MIN(cost, *left);
    return *left;
}

bool unit_charge_table(struct dwarf_unit *unit, size_t cost)
{
    if (!dwarf_file_charge_table(unit->file, cost))
        unit_mark_damaged(unit, "its tables are past the limit of 16 times its size");
    return !unit->damaged;
}
