#include "symbols/dwarf/reader.h"

#include "base/alloc.h"
#include "module/debug_files.h"
#include "symbols/dwarf/budget.h"
#include "symbols/dwarf/file.h"
#include "symbols/dwarf/places.h"
#include "symbols/dwarf/ranges.h"
#include "symbols/dwarf/split.h"
#include "symbols/dwarf/unit.h"

#define MOST_CACHED_BYTES (32 * MIB)

struct dwarf_reader {
    struct problems *problems;
    struct dwarf_pool pool;
    struct dwarf_source source;
    /** What dwz moved out of it. The reader owns its `elf`. */
    struct dwarf_source shared_source;
    struct dwarf_file *file;
    struct split_files split_files;
    /** The value of each range is the offset of its unit. */
    struct range_index units;
    /** The offsets of the units that .debug_aranges lists. */
    struct u64_vector listed_units;
    bool all_units_indexed;
    bool damage_reported;
    bool cut_reported;
};

/** By sections: with gold, the executable segment starts at 0, where discarded code is put. */
static struct address_range code_range(const struct elf_file *file)
{
    struct address_range code = { UINT64_MAX, 0 };
    vector_for_each (section, &file->sections)
        if (section->flags & SHF_EXECINSTR && section->svma) {
            code.start = MIN(code.start, section->svma);
            code.end = MAX(code.end, section->svma + section->size);
        }
    return code;
}

static void open_shared_file(struct dwarf_reader *reader, const struct module *module)
{
    struct dwarf_source *shared = &reader->shared_source;
    problems_add(reader->problems,
                 debug_file_open_shared(module, reader->source.elf, &shared->elf));
    if (shared->elf)
        problems_add_damage(reader->problems,
                            dwarf_file_create(&reader->pool, shared, &reader->file->shared));
}

struct dwarf_reader *dwarf_reader_create(struct module *module, struct problems *problems)
{
    struct elf_file *elf = module_dwarf_file(module);
    if (!elf)
        return NULL;
    SCOPED(free_guard) struct dwarf_reader *reader = xcalloc(1, sizeof *reader);
    reader->problems = problems;
    reader->source.elf = elf;
    reader->pool.code = code_range(elf);
    reader->split_files = (struct split_files){ .module = module, .problems = problems };
    problems_add_damage(problems, dwarf_file_create(&reader->pool, &reader->source, &reader->file));
    if (!reader->file)
        return NULL;
    open_shared_file(reader, module);
    dwarf_file_add_aranges(reader->file, &reader->units, &reader->listed_units);
    return TAKE(reader);
}

void dwarf_reader_destroy(struct dwarf_reader *reader)
{
    if (!reader)
        return;
    error_destroy(reader->pool.damage);
    dwarf_file_destroy(reader->file);
    elf_file_destroy(reader->shared_source.elf);
    split_files_deinit(&reader->split_files);
    vector_deinit(&reader->units);
    vector_deinit(&reader->listed_units);
    free(reader);
}

static void bound_memory(struct dwarf_reader *reader)
{
    if (reader->pool.cached_bytes > MOST_CACHED_BYTES) {
        dwarf_file_drop_caches(reader->file);
        reader->pool.cached_bytes = 0;
    }
}

/** clang writes no .debug_aranges, and a program may mix its units with those of GCC. */
static void index_unlisted_units(struct dwarf_reader *reader)
{
    struct u64_vector *listed = &reader->listed_units;
    vector_sort(listed, compare_u64);
    dwarf_file_for_each_unit (unit, reader->file) {
        if ((unit->type != DW_UT_compile && unit->type != DW_UT_skeleton) ||
            (listed->count && bsearch(&unit->offset, listed->items, listed->count,
                                      sizeof *listed->items, compare_u64)))
            continue;
        entry_add_ranges(entry_root(unit), &reader->units, unit->offset);
    }
    reader->all_units_indexed = true;
}

static struct dwarf_unit *find_unit(struct dwarf_reader *reader, uint64_t svma)
{
    const struct indexed_range *found = range_index_find(&reader->units, svma);
    if (!found && !reader->all_units_indexed) {
        index_unlisted_units(reader);
        found = range_index_find(&reader->units, svma);
    }
    return found ? dwarf_file_unit_at(reader->file, found->value) : NULL;
}

/** Zeroed where no sound unit has `svma`. */
static struct unit_parts begin_lookup(struct dwarf_reader *reader, uint64_t svma)
{
    dwarf_source_allow_lookup(&reader->source);
    dwarf_source_allow_lookup(&reader->shared_source);
    struct dwarf_unit *unit = find_unit(reader, svma);
    if (!unit || unit->damaged)
        return (struct unit_parts){ 0 };
    struct dwarf_unit *full = split_files_complete(&reader->split_files, unit);
    if (full != unit)
        dwarf_source_allow_lookup(full->file->source);
    return (struct unit_parts){ unit, full };
}

/** Returns whether what was found can be trusted. */
static bool end_lookup(struct dwarf_reader *reader, struct unit_parts unit)
{
    struct dwarf_pool *pool = &reader->pool;
    if (pool->damage && !reader->damage_reported) {
        (pool->damage->advice ? problems_add : problems_add_damage)(reader->problems, pool->damage);
        pool->damage = NULL;
        reader->damage_reported = true;
    }
    if (pool->has_cut_names && !reader->cut_reported) {
        problems_add(reader->problems, problem_of_depth(reader->source.elf->path));
        reader->cut_reported = true;
    }
    return unit.lines && !unit.lines->damaged && !unit.entries->damaged;
}

void dwarf_reader_lookup(struct dwarf_reader *reader, uint64_t svma, const char *function,
                         struct source_places *ret)
{
    bound_memory(reader);
    struct unit_parts unit = begin_lookup(reader, svma);
    if (unit.lines)
        unit_add_places(unit, svma, function, ret);
    if (!end_lookup(reader, unit))
        ret->count = 0;
}

struct source_place dwarf_reader_find_callee(struct dwarf_reader *reader, uint64_t call_svma)
{
    struct unit_parts unit = begin_lookup(reader, call_svma);
    struct source_place callee =
        unit.lines ? unit_find_callee(unit, call_svma) : (struct source_place){ 0 };
    return end_lookup(reader, unit) ? callee : (struct source_place){ 0 };
}

void dwarf_reader_lookup_for_compiler(struct dwarf_reader *reader, uint64_t svma,
                                      struct compiler_places *ret)
{
    reader->pool.keeps_discriminators = true;
    ret->count = 0;
    struct unit_parts unit = begin_lookup(reader, svma);
    if (unit.lines)
        unit_add_compiler_places(unit, svma, ret);
    if (!end_lookup(reader, unit))
        ret->count = 0;
}
