#include "symbols/dwarf/split.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "module/debug_files.h"
#include "symbols/dwarf/budget.h"
#include "symbols/dwarf/entry.h"
#include "symbols/dwarf/file.h"

#define MOST_SECTIONS_TRIED 8

void split_files_deinit(struct split_files *files)
{
    map_for_each (entry, &files->sources)
        elf_file_destroy(((struct dwarf_source *)entry->value)->elf);
    map_free_all(&files->sources);
    vector_deinit(&files->packages);
}

/** Or NULL. However many units name a file, it is inflated once and has one budget. */
static struct dwarf_source *open_source(struct split_files *files, const char *path)
{
    SCOPED(elf_file_guard) struct elf_file *elf = NULL;
    error_destroy(elf_file_open(path, &elf));
    if (!elf)
        return NULL;
    uint64_t key = hash_combine(elf->image.status.st_dev, elf->image.status.st_ino);
    struct dwarf_source *source = map_get(&files->sources, key);
    if (!source) {
        source = xcalloc(1, sizeof *source);
        *source = (struct dwarf_source){ .elf = TAKE(elf), .is_split = true };
        map_put(&files->sources, key, source);
    }
    return source;
}

static uint64_t dwo_id_of(struct dwarf_unit *unit)
{
    if (unit->encoding.version >= 5)
        return unit->dwo_id;
    struct entry root = entry_root(unit);
    return entry_number(root, DW_AT_GNU_dwo_id);
}

static struct dwarf_unit *find_unit(struct dwarf_file *file, uint64_t dwo_id)
{
    dwarf_file_for_each_unit (unit, file)
        if (dwo_id_of(unit) == dwo_id)
            return unit;
    return NULL;
}

/** Makes `file`, which it takes over, the split file of `skeleton` if it has that unit. */
static bool attach(struct dwarf_unit *skeleton, struct dwarf_file *file)
{
    file->skeleton = skeleton;
    dwarf_file_grant_budget(file);
    skeleton->split = find_unit(file, dwo_id_of(skeleton));
    if (!skeleton->split)
        dwarf_file_destroy(file);
    return skeleton->split;
}

/** The section for a column of .debug_cu_index, or SECTION_COUNT for one that isn't needed. */
static enum dwarf_section column_section(uint32_t id, uint16_t version)
{
    switch (id) {
    case DW_SECT_INFO:
        return SECTION_INFO;
    case DW_SECT_ABBREV:
        return SECTION_ABBREV;
    case DW_SECT_LINE:
        return SECTION_LINE;
    case DW_SECT_STR_OFFSETS:
        return SECTION_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return version >= 5 ? SECTION_RNGLISTS : SECTION_COUNT;
    default:
        return SECTION_COUNT;
    }
}

/** The row of a unit in the hash table of .debug_cu_index, from 1; or 0. */
static uint64_t find_row(struct span ids, struct span rows, uint64_t dwo_id)
{
    uint64_t slot_count = ids.size / sizeof(uint64_t);
    for (uint64_t tries = 0, slot = dwo_id; tries < slot_count; tries++, slot += dwo_id >> 32 | 1) {
        slot &= slot_count - 1;
        struct cursor id_cursor = cursor_at(ids, slot * sizeof(uint64_t));
        struct cursor row_cursor = cursor_at(rows, slot * sizeof(uint32_t));
        uint32_t row = cursor_u32(&row_cursor);
        if (!row || cursor_u64(&id_cursor) == dwo_id)
            return row;
    }
    return 0;
}

/** Narrows the sections of a package to the slices of one unit, which then read as a .dwo file. */
static bool narrow_to_unit(struct span sections[SECTION_COUNT], struct span index, uint64_t dwo_id)
{
    struct cursor cursor = cursor_over(index);
    uint16_t version = (uint16_t)cursor_u32(&cursor);
    uint64_t row_size = cursor_u32(&cursor) * sizeof(uint32_t);
    uint64_t row_count = cursor_u32(&cursor);
    uint64_t slot_count = cursor_u32(&cursor);
    struct span ids = cursor_span(&cursor, slot_count * sizeof(uint64_t));
    uint64_t row = find_row(ids, cursor_span(&cursor, slot_count * sizeof(uint32_t)), dwo_id);
    if (!row || row > row_count)
        return false;

    struct cursor columns = cursor_split(&cursor, row_size);
    struct cursor offsets =
        cursor_at(cursor_span(&cursor, row_count * row_size), (row - 1) * row_size);
    struct cursor sizes =
        cursor_at(cursor_span(&cursor, row_count * row_size), (row - 1) * row_size);
    while (cursor_left(&columns)) {
        enum dwarf_section section = column_section(cursor_u32(&columns), version);
        uint32_t offset = cursor_u32(&offsets);
        uint32_t size = cursor_u32(&sizes);
        if (section != SECTION_COUNT) {
            struct cursor slice = cursor_at(sections[section], offset);
            sections[section] = cursor_span(&slice, size);
        }
    }
    return !cursor.failed;
}

static void open_packages(struct split_files *files, const struct elf_file *holder)
{
    const struct module *module = files->module;
    SCOPED(free_guard) char *name = xasprintf("%s.dwp", basename(module->path));
    SCOPED(debug_paths_deinit) struct debug_paths paths = { 0 };
    debug_paths_add_namesakes(&paths, module, name);
    debug_paths_add_beside(&paths, module, name);
    debug_paths_add(&paths, module, SYSTEM_DEBUG_FOLDER "%s.dwp", module->path);
    if (holder != module->file)
        vector_push(&paths, xasprintf("%s.dwp", holder->path));
    vector_for_each (path, &paths) {
        struct dwarf_source *package = open_source(files, *path);
        if (package)
            vector_push(&files->packages, package);
    }
    files->packages_searched = true;
}

static bool attach_from_package(struct dwarf_unit *skeleton, struct dwarf_source *package)
{
    struct elf_section *section = elf_file_section(package->elf, ".debug_cu_index");
    struct span index = { 0 };
    SCOPED(dwarf_file_guard) struct dwarf_file *file = NULL;
    if (section) {
        error_destroy(elf_file_section_bytes(package->elf, section, &index));
        error_destroy(dwarf_file_create(skeleton->file->pool, package, &file));
    }
    return file && narrow_to_unit(file->sections, index, dwo_id_of(skeleton)) &&
           attach(skeleton, TAKE(file));
}

static bool attach_from_dwo(struct dwarf_unit *skeleton, struct dwarf_source *dwo)
{
    struct elf_file *elf = dwo->elf;
    // GCC gives each type unit a section of this name too, before that of the wanted unit.
    for (size_t i = elf->sections.count, tries = 0; i-- && tries < MOST_SECTIONS_TRIED;) {
        struct elf_section *section = &elf->sections.items[i];
        if (strcmp(section->name, dwarf_section_name(SECTION_INFO, true)) != 0)
            continue;
        tries++;
        struct dwarf_file *file;
        error_destroy(dwarf_file_create(skeleton->file->pool, dwo, &file));
        if (!file)
            return false;
        error_destroy(elf_file_section_bytes(elf, section, &file->sections[SECTION_INFO]));
        if (attach(skeleton, file))
            return true;
    }
    return false;
}

static bool attach_any(struct split_files *files, struct dwarf_unit *skeleton, const char *name,
                       const char *folder)
{
    if (!files->packages_searched)
        open_packages(files, skeleton->file->source->elf);
    vector_for_each (package, &files->packages)
        if (attach_from_package(skeleton, *package))
            return true;

    SCOPED(debug_paths_deinit) struct debug_paths paths = { 0 };
    if (folder && *name != '/')
        debug_paths_add(&paths, files->module, "%s/%s", folder, name);
    else
        debug_paths_add(&paths, files->module, "%s", name);
    debug_paths_add_beside(&paths, files->module, name);
    debug_paths_add_beside(&paths, files->module, basename(name));
    debug_paths_add_namesakes(&paths, files->module, name);
    vector_for_each (path, &paths) {
        struct dwarf_source *dwo = open_source(files, *path);
        if (dwo && attach_from_dwo(skeleton, dwo))
            return true;
    }
    return false;
}

static void search(struct split_files *files, struct dwarf_unit *unit)
{
    struct entry root = entry_root(unit);
    const char *name =
        entry_string(root, unit->encoding.version < 5 ? DW_AT_GNU_dwo_name : DW_AT_dwo_name);
    const char *folder = entry_string(root, DW_AT_comp_dir);
    if (!name || attach_any(files, unit, name, folder) || files->miss_reported)
        return;
    files->miss_reported = true;
    const char *module = basename(files->module->path);
    problems_add(
        files->problems,
        error_advise(error_create("%s lacks inlined calls: its split DWARF in %s is "
                                  "missing, damaged or of another build",
                                  module, name),
                     "Run 'sps symbolize --symbols DIR' with the .dwo files or %s.dwp in DIR.",
                     module));
}

struct dwarf_unit *split_files_complete(struct split_files *files, struct dwarf_unit *unit)
{
    if (!unit->split_searched)
        search(files, unit);
    unit->split_searched = true;
    return unit->split ?: unit;
}
