#include "symbols/dwarf/file.h"

#include "base/alloc.h"
#include "symbols/dwarf/budget.h"
#include "symbols/dwarf/lines.h"

struct error *dwarf_file_create(struct dwarf_pool *pool, struct dwarf_source *source,
                                struct dwarf_file **ret)
{
    *ret = NULL;
    struct elf_file *elf = source->elf;
    struct dwarf_file file = { .pool = pool, .source = source };
    for (enum dwarf_section i = 0; i < SECTION_COUNT; i++) {
        struct elf_section *section =
            elf_file_section(elf, dwarf_section_name(i, source->is_split));
        struct error *error =
            section ? elf_file_section_bytes(elf, section, &file.sections[i]) : NULL;
        if (error)
            return error;
    }
    dwarf_file_grant_budget(&file);
    if (file.sections[SECTION_INFO].size || file.sections[SECTION_STR].size)
        *ret = xmemdup(&file, sizeof file);
    return NULL;
}

static void drop_unit_caches(struct dwarf_unit *unit)
{
    for (size_t i = 0; i < CACHE_COUNT; i++)
        map_free_all(&unit->caches[i]);
}

void dwarf_file_drop_caches(struct dwarf_file *file)
{
    if (!file)
        return;
    vector_for_each (slot, &file->slots)
        if (slot->unit) {
            drop_unit_caches(slot->unit);
            if (slot->unit->split)
                dwarf_file_drop_caches(slot->unit->split->file);
        }
    dwarf_file_drop_caches(file->shared);
}

static void unit_destroy(struct dwarf_unit *unit)
{
    if (!unit)
        return;
    drop_unit_caches(unit);
    vector_deinit(&unit->functions);
    if (unit->split)
        dwarf_file_destroy(unit->split->file);
    free(unit->bases);
    free(unit);
}

void dwarf_file_destroy(struct dwarf_file *file)
{
    if (!file)
        return;
    vector_for_each (slot, &file->slots)
        unit_destroy(slot->unit);
    vector_deinit(&file->slots);
    map_free_all(&file->abbreviations);
    map_for_each (entry, &file->line_tables)
        line_table_destroy(entry->value);
    map_deinit(&file->line_tables);
    dwarf_file_destroy(file->shared);
    free(file);
}
