#include "runtime/python/codes.h"

#include <unistd.h>

#include "base/hash.h"
#include "runtime/named_frames.h"
#include "runtime/python/gather.h"
#include "runtime/python/lines.h"
#include "runtime/python/outline.h"
#include "source/system/procfs.h"

#define PYTHON_NAME "[python]"
/** For each process. One that makes code without end would else take all memory. */
#define MAX_KNOWN_BYTES (16 * MIB)
#define MAX_SOURCE_BYTES (4 * MIB)

struct known_site {
    int64_t offset;
    frame_id frame;
};

struct known_code {
    /** As in "Class.method (file.py)". NULL for code that is no part of the program. */
    char *name;
    char *file;
    uint32_t first_line;
    /** The instructions that samples have met, in order. */
    VECTOR(struct known_site) sites;
    size_t table_size;
    uint8_t table[];
};

void python_frames_deinit(struct python_frames *frames)
{
    id_index_deinit(&frames->index);
}

void python_frames_copy_rows(struct python_frames *frames, struct copier *copier)
{
    id_index_deinit(&frames->index);
    frames->module = copy_module(copier, frames->module);
    index_named_frames(&frames->index, copier->to, frames->module);
}

static frame_id intern_frame(struct python_frames *frames, struct profile *profile,
                             const struct known_code *code, uint32_t line)
{
    if (!frames->module)
        frames->module = profile_add_module(profile, PYTHON_NAME, "");
    struct profile_place place = { .file = profile_intern_string(profile, code->file),
                                   .line = line };
    place.function = profile_intern_function_row(
        profile, (struct profile_function){ profile_intern_string(profile, code->name),
                                            frames->module, .file = place.file });
    return intern_named_frame(&frames->index, profile, FRAME_KIND_INTERPRETED, 0, &place, 1);
}

void python_codes_forget_frames(struct python_codes *codes)
{
    map_for_each (entry, &codes->known)
        ((struct known_code *)entry->value)->sites.count = 0;
}

void python_codes_forget(struct python_codes *codes)
{
    map_for_each (entry, &codes->known) {
        struct known_code *code = entry->value;
        free(code->name);
        free(code->file);
        vector_deinit(&code->sites);
    }
    map_for_each (entry, &codes->outlines)
        python_outline_deinit(entry->value);
    map_free_all(&codes->known);
    map_free_all(&codes->outlines);
    *codes = (struct python_codes){ codes->profile, codes->frames, .layout = codes->layout };
}

/** As the process sees it, while that lives. NULL if it can't be had. */
static char *read_source(pid_t tid, const char *path)
{
    SCOPED(free_guard)
    char *own_path = procfs_path(tid, "%s/%s", *path == '/' ? "root" : "cwd", path);
    SCOPED(fd_guard) int fd = -1;
    error_destroy(system_open(own_path, &fd));
    if (fd < 0 && *path == '/')
        error_destroy(system_open(path, &fd));
    struct stat status;
    if (fd < 0 || !system_stat_open(fd, &status) || (uint64_t)status.st_size > MAX_SOURCE_BYTES)
        return NULL;
    char *text = xmalloc((size_t)status.st_size + 1);
    ssize_t size = pread(fd, text, (size_t)status.st_size, 0);
    text[MAX(size, 0)] = '\0';
    return text;
}

static const struct python_outline *outline_of(struct python_codes *codes, pid_t tid,
                                               const char *path)
{
    uint64_t hash = hash_bytes(path, strlen(path));
    struct python_outline *outline = map_get(&codes->outlines, hash);
    if (!outline) {
        map_put(&codes->outlines, hash, outline = xcalloc(1, sizeof *outline));
        SCOPED(free_guard) char *source = *path == '<' ? NULL : read_source(tid, path);
        python_outline_read(outline, source ?: "");
        codes->bytes += source ? strlen(source) / 8 : 0;
    }
    return outline;
}

static char *take_text(struct cursor *findings, size_t size)
{
    struct span text = cursor_span(findings, size);
    return xstrndup(text.size ? (const char *)text.data : "", text.size);
}

static bool take_struct(struct cursor *findings, void *ret, size_t size)
{
    struct span bytes = cursor_span(findings, size);
    if (!findings->failed)
        memcpy(ret, bytes.data, size);
    return !findings->failed;
}

static char *name_code(struct python_codes *codes, pid_t tid, const struct known_code *code,
                       const char *name)
{
    // From 3.13 on, such a frame stands between a class's caller and its __init__.
    if (strcmp(name, "__init__") == 0 && strcmp(code->file, name) == 0)
        return NULL;
    SCOPED(free_guard) char *qualified = NULL;
    if (codes->layout->minor < 11)
        qualified =
            python_outline_qualify(outline_of(codes, tid, code->file), name, code->first_line);
    return xasprintf("%s (%s)", qualified ?: name, basename(code->file));
}

static void learn_codes(struct python_codes *codes, pid_t tid, struct cursor findings)
{
    for (struct found_code found; take_struct(&findings, &found, sizeof found);) {
        SCOPED(free_guard) char *name = take_text(&findings, found.name_size);
        SCOPED(free_guard) char *file = take_text(&findings, found.file_size);
        struct span table = cursor_span(&findings, found.table_size);
        if (findings.failed || map_get(&codes->known, found.key))
            continue;
        struct known_code *code = xmalloc(sizeof *code + table.size);
        *code =
            (struct known_code){ .file = TAKE(file), found.first_line, .table_size = table.size };
        memcpy(code->table, table.data, table.size);
        code->name = name_code(codes, tid, code, name);
        map_put(&codes->known, found.key, code);
        codes->bytes += sizeof *code + found.name_size + found.file_size + table.size;
    }
}

static struct known_code *find_code(struct python_codes *codes, pid_t tid,
                                    const struct found_frame *frame)
{
    struct known_code *code = map_get(&codes->known, frame->code_key);
    if (code)
        return code;
    SCOPED(vector_guard) struct byte_vector found = { 0 };
    if (python_describe_code(codes->layout, tid, frame->code_avma, &found))
        learn_codes(codes, tid, cursor_over((struct span){ found.items, found.count }));
    return map_get(&codes->known, frame->code_key);
}

static frame_id frame_at(struct python_codes *codes, struct known_code *code, int64_t offset)
{
    size_t before = vector_count_up_to(&code->sites, offset, offset);
    if (before && code->sites.items[before - 1].offset == offset)
        return code->sites.items[before - 1].frame;
    uint32_t line =
        python_line_at(codes->layout->minor, (struct span){ code->table, code->table_size },
                       code->first_line, offset);
    struct known_site site = { offset, intern_frame(codes->frames, codes->profile, code, line) };
    vector_replace(&code->sites, before, 0, &site, 1);
    codes->bytes += sizeof site;
    return site.frame;
}

bool python_codes_resolve(struct python_codes *codes, pid_t tid, struct span findings,
                          struct found_thread *thread_ret, struct anchored_frames *ret)
{
    if (codes->bytes > MAX_KNOWN_BYTES)
        python_codes_forget(codes);
    *thread_ret = (struct found_thread){ 0 };
    ret->count = 0;
    struct cursor rest = cursor_over(findings);
    if (!take_struct(&rest, thread_ret, sizeof *thread_ret) || thread_ret->is_unread)
        return false;
    struct cursor frames =
        cursor_split(&rest, thread_ret->frame_count * sizeof(struct found_frame));
    learn_codes(codes, tid, rest);
    for (struct found_frame found; take_struct(&frames, &found, sizeof found);) {
        struct known_code *code = find_code(codes, tid, &found);
        if (!code)
            return false;
        if (code->name)
            vector_push(ret, { found.anchor, frame_at(codes, code, found.offset) });
    }
    return !rest.failed;
}
