#include "module/debug_search.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>

#include "base/alloc.h"
#include "module/elf_file.h"

#define GUID_SIZE 16

struct found_file {
    char *path;
    /** For Breakpad symbols, only the first GUID_SIZE bytes. */
    struct build_id id;
    unsigned content;
};

struct debug_search {
    VECTOR(struct found_file) files;
    char *perf_cache;
};

struct debug_search *debug_search_create(void)
{
    return xcalloc(1, sizeof(struct debug_search));
}

void debug_search_destroy(struct debug_search *search)
{
    if (!search)
        return;
    vector_for_each (file, &search->files)
        free(file->path);
    vector_deinit(&search->files);
    free(search->perf_cache);
    free(search);
}

/** From "MODULE Linux x86_64 ID NAME". The ID is a GUID, whose first three fields are swapped. */
static struct build_id breakpad_id(struct span text)
{
    static const uint8_t order[GUID_SIZE] = {
        3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15
    };
    SCOPED(free_guard) char *start = xstrndup((const char *)text.data, MIN(text.size, 256));
    char hex[2 * GUID_SIZE + 1];
    struct build_id id = { 0 };
    if (sscanf(start, " MODULE %*s %*s %32s", hex) != 1)
        return id;
    struct build_id guid = build_id_from_hex(hex);
    for (; guid.size == GUID_SIZE && id.size < GUID_SIZE; id.size++)
        id.bytes[id.size] = guid.bytes[order[id.size]];
    return id;
}

static unsigned elf_content(const struct elf_file *file)
{
    bool has_code = elf_file_section(file, ".text") || !file->sections.count;
    // What dwz shares between files may be strings alone.
    bool has_dwarf = elf_file_section(file, ".debug_info") || elf_file_section(file, ".debug_str");
    return (has_code ? DEBUG_CODE : 0) | (elf_file_section(file, ".symtab") ? DEBUG_SYMTAB : 0) |
           (has_dwarf ? DEBUG_DWARF : 0);
}

static struct found_file identify(const char *path)
{
    struct found_file found = { .path = xstrdup(path) };
    struct file_image image;
    SCOPED(error_guard) struct error *error = file_image_open(path, &image);
    if (error)
        return found;
    found.id = breakpad_id(image.bytes);
    found.content = found.id.size ? DEBUG_BREAKPAD : 0;

    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    error = elf_file_create(path, image, &file);
    if (!error) {
        found.id = file->build_id;
        found.content = elf_content(file);
    }
    return found;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

struct error *debug_search_add(struct debug_search *search, const char *path)
{
    if (access(path, R_OK))
        return error_advise(error_os(errno, "cannot read %s", path),
                            "Give --symbols a folder of debug files, or one such file.");
    FTS *tree = allocated(
        fts_open((char *[]){ (char *)path, NULL }, FTS_LOGICAL | FTS_NOCHDIR, compare_names));
    for (FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            vector_push(&search->files, identify(entry->fts_path));
    fts_close(tree);
    return NULL;
}

void debug_search_use_perf_cache(struct debug_search *search, const char *folder)
{
    free(search->perf_cache);
    search->perf_cache = xstrdup(folder);
}

char *debug_search_in_cache(const struct debug_search *search, const struct build_id *id,
                            const char *part)
{
    if (!search || !search->perf_cache || id->size < 2)
        return NULL;
    struct build_id_text hex = build_id_to_hex(id);
    return xasprintf("%s/.build-id/%.2s/%s/%s", search->perf_cache, hex.text, hex.text + 2, part);
}

const char *debug_search_by_id(const struct debug_search *search, const struct build_id *id,
                               unsigned wanted)
{
    if (!search || !id->size)
        return NULL;
    const struct found_file *best = NULL;
    vector_for_each (file, &search->files) {
        bool matches = file->content == DEBUG_BREAKPAD
                           ? memcmp(file->id.bytes, id->bytes, GUID_SIZE) == 0
                           : build_id_equal(&file->id, id);
        if (matches && file->content & wanted && (!best || file->content > best->content))
            best = file;
    }
    return best ? best->path : NULL;
}

const char *debug_search_by_name(const struct debug_search *search, const char *path,
                                 size_t *position)
{
    while (search && *position < search->files.count) {
        const char *candidate = search->files.items[(*position)++].path;
        if (strcmp(basename(candidate), basename(path)) == 0)
            return candidate;
    }
    return NULL;
}
