#include "symbols/dwarf/budget.h"

#define TABLES_PER_BYTE 16
#define WORK_PER_BYTE 32
#define WORK_PER_LOOKUP (256 * KIB)
#define HARMLESS_COST (32 * MIB)
/** A module may have a split file for each unit. */
#define HARMLESS_SPLIT_TABLES (64 * KIB)

void dwarf_file_set_budget(struct dwarf_file *file)
{
    // All the units of a package share its strings.
    size_t size = 0;
    for (enum dwarf_section i = 0; i < SECTION_COUNT; i++)
        size += i == SECTION_STR ? 0 : file->sections[i].size;
    size_t most_work = WORK_PER_BYTE * size + HARMLESS_COST;
    file->budget = (struct dwarf_budget){
        .tables_left =
            TABLES_PER_BYTE * size + (file->skeleton ? HARMLESS_SPLIT_TABLES : HARMLESS_COST),
        .work_left = most_work,
        .most_work = most_work,
    };
}

void dwarf_file_allow_lookup(struct dwarf_file *file)
{
    if (file)
        file->budget.work_left =
            MIN(file->budget.work_left + WORK_PER_LOOKUP, file->budget.most_work);
}

bool unit_charge_table(struct dwarf_unit *unit, size_t cost)
{
    size_t *left = &unit->file->budget.tables_left;
    *left -= MIN(cost, *left);
    if (!*left)
        unit_mark_damaged(unit, "its tables are past the limit of 16 times its size");
    return !unit->damaged;
}
