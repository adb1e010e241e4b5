#include "symbols/dwarf/file_table.h"

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/dwarf/budget.h"
#include "symbols/dwarf/entry.h"

/** Before DWARF 5, each list ends with an empty name. */
static void take_fixed_list(struct listed_paths *paths, struct cursor *list, bool of_files)
{
    vector_extend_to(paths, 1);
    for (const char *name; *(name = cursor_string(list));) {
        struct listed_path path = { .name = { .form = DW_FORM_string, .string = name } };
        if (of_files) {
            path.folder = cursor_uleb(list);
            skip_leb(list); // its time
            skip_leb(list); // its size
        }
        vector_push(paths, path);
    }
}

/** Since DWARF 5, each list first says which fields its items have. */
static void take_described_list(struct listed_paths *paths, struct cursor *list,
                                struct encoding encoding)
{
    struct {
        uint64_t content;
        uint64_t form;
    } fields[UINT8_MAX];
    size_t field_count = cursor_u8(list);
    for (size_t i = 0; i < field_count; i++) {
        fields[i].content = cursor_uleb(list);
        fields[i].form = cursor_uleb(list);
        if (!form_size(encoding, fields[i].form))
            cursor_fail(list);
    }
    // Each item takes at least a byte, so the list ends with its bytes.
    uint64_t count = cursor_uleb(list);
    if (count && !field_count)
        cursor_fail(list);
    for (; count && !list->failed; count--) {
        struct listed_path path = { 0 };
        for (size_t i = 0; i < field_count; i++) {
            struct form_value value = take_value(encoding, list, fields[i].form);
            if (fields[i].content == DW_LNCT_path)
                path.name = value;
            else if (fields[i].content == DW_LNCT_directory_index)
                path.folder = value.number;
        }
        vector_push(paths, path);
    }
}

bool file_table_read(struct file_table *table, struct encoding encoding, struct cursor lists)
{
    if (encoding.version < 5) {
        take_fixed_list(&table->folders, &lists, false);
        take_fixed_list(&table->files, &lists, true);
    } else {
        take_described_list(&table->folders, &lists, encoding);
        take_described_list(&table->files, &lists, encoding);
    }
    return !lists.failed;
}

void file_table_deinit(struct file_table *table)
{
    vector_deinit(&table->folders);
    vector_deinit(&table->files);
}

/** Drops each "./", in place. */
static char *tidy_path(char *path)
{
    char *to = path;
    for (const char *from = path; *from;)
        if (from[0] == '.' && from[1] == '/' && (to == path || to[-1] == '/'))
            from += 1 + strspn(from + 1, "/");
        else
            *to++ = *from++;
    *to = '\0';
    return path;
}

/** Either may be NULL. The caller frees the result. */
static char *path_from(const char *folder, const char *path)
{
    if (!folder || !path || *path == '/')
        return xstrdup(path ?: folder ?: "");
    return xasprintf("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", path);
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = prefix_length(path, folder);
    return length && (path[length] == '/' || !path[length]);
}

/** "" where it has no name. */
static char *make_path(const struct file_table *table, struct dwarf_unit *unit,
                       const struct listed_path *file)
{
    if (file->folder >= table->folders.count)
        unit_mark_damaged(unit, "the folder of a file is missing");
    const char *name = unit->damaged ? NULL : unit_string(unit, file->name);
    if (!name)
        return xstrdup("");
    const char *folder = unit_string(unit, table->folders.items[file->folder].name);
    const char *first = unit_string(unit, table->folders.items[0].name);
    const char *base = entry_string(entry_root(unit), DW_AT_comp_dir) ?: first;
    // DWARF 5 lists the unit's own folder too, and -fdebug-prefix-map can make that relative.
    if (first && folder && is_within(folder, base))
        base = NULL;
    SCOPED(free_guard) char *whole_folder = path_from(base, folder);
    return tidy_path(path_from(*whole_folder ? whole_folder : NULL, name));
}

const char *file_table_path(const struct file_table *table, struct dwarf_unit *unit,
                            uint64_t number)
{
    if (number >= table->files.count)
        return NULL;
    char *path = map_get(&unit->caches[CACHE_PATHS], number);
    if (!path) {
        path = make_path(table, unit, &table->files.items[number]);
        unit_cache(unit, CACHE_PATHS, number, path, strlen(path));
    }
    return *path && unit_charge_work(unit, strlen(path)) ? path : NULL;
}
