#include "record/jit.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/hash.h"
#include "record/mappings/mapped_file.h"
#include "record/names/naming.h"
#include "source/system/procfs.h"

#define SEARCH_INTERVAL (100 * NS_PER_MS)
/** The times of files come from a clock that lags by up to a tick. */
#define FILE_CLOCK_SLACK (20 * NS_PER_MS)

void jit_deinit(struct jit *jit)
{
    jit_cfi_deinit(&jit->cfi);
    id_index_deinit(&jit->site_index);
    vector_deinit(&jit->sites);
    jit_reader_destroy(jit->perf_map);
    jit_reader_destroy(jit->dump);
}

static module_id module_of(struct jit *jit)
{
    struct record_context *context = jit->context;
    if (!context->jit_module)
        context->jit_module = profile_add_module(context->profile, JIT_NAME, "");
    return context->jit_module;
}

static void note(struct jit *jit, struct error *problem)
{
    if (problem)
        note_problem(jit->context->profile, NOTE_NAMES, module_of(jit), problem);
}

static void learn_identity(struct jit *jit, pid_t tid)
{
    if (jit->own_pid)
        return;
    SCOPED(free_guard)
    char *status = jit->context->source->is_live ? procfs_read("/proc/%d/status", tid) : NULL;
    jit->owner = (uid_t)procfs_field(status, "Uid", 10, geteuid());
    SCOPED(free_guard) char *root = process_root(status ? tid : 0);
    jit->has_other_root = *root;
    jit->own_pid = procfs_innermost_id(status, "NStgid", jit->pid);
}

/** Opens `path` as the thread sees it or, once that is gone, as we do if that is the same. */
static struct error *open_their_file(const struct jit *jit, pid_t tid, const char *path,
                                     int *fd_ret)
{
    SCOPED(free_guard) char *root = xasprintf("/proc/%d/root", tid);
    bool is_ours =
        !jit->context->source->is_live || (!jit->has_other_root && access(root, F_OK) != 0);
    SCOPED(free_guard) char *full = xasprintf("%s%s", is_ours ? "" : root, path);
    return file_open_regular(full, fd_ret);
}

/** Anyone can write to /tmp. A stored recording doesn't tell whose process it was. */
static struct error *check_owner(const struct jit *jit, const struct stat *status, const char *path)
{
    bool is_live = jit->context->source->is_live;
    if (status->st_uid == jit->owner || (!is_live && status->st_uid == 0))
        return NULL;
    if (is_live)
        return error_advise(error_create("%s belongs to another user than the program", path),
                            "Remove it, and run the program again.");
    return error_advise(error_create("%s belongs to another user", path),
                        "If the program wrote it, make it yours with chown, and import again.");
}

bool jit_notice_dump(struct jit *jit, const struct event *event)
{
    const char *path = event->mapping.path;
    if (fnmatch("jit-[0-9]*.dump", basename(path), 0) != 0)
        return false;
    if (jit->dump)
        return true;
    learn_identity(jit, (pid_t)event->tid);
    SCOPED(fd_guard) int fd = -1;
    struct error *error = open_their_file(jit, (pid_t)event->tid, path, &fd);
    if (!error)
        jit->dump = jit_reader_create(JIT_DUMP, take_fd(&fd), path);
    note(jit, error);
    return true;
}

static void search_perf_map(struct jit *jit, pid_t tid)
{
    learn_identity(jit, tid);
    SCOPED(free_guard) char *path = xasprintf("/tmp/perf-%u.map", jit->own_pid);
    SCOPED(fd_guard) int fd = -1;
    error_destroy(open_their_file(jit, tid, path, &fd));
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return;
    uint64_t written = ns_from_timespec(status.st_mtim);
    uint64_t recorded = jit->context->source->written_unix_ns;
    if (written + FILE_CLOCK_SLACK < jit->start_unix_ns ||
        (recorded && written > recorded + NS_PER_SECOND))
        return; // it is another process's, which had the same pid
    struct error *error = check_owner(jit, &status, path);
    if (error)
        note(jit, error);
    else
        jit->perf_map = jit_reader_create(JIT_PERF_MAP, jit->perf_map_fd = take_fd(&fd), path);
}

/** A perf map has no times. That of the file is right for its last line, to within a tick. */
static uint64_t time_of_new_lines(const struct jit *jit, uint64_t time)
{
    struct stat status;
    if (!jit->context->source->is_live || !jit->perf_map || fstat(jit->perf_map_fd, &status))
        return time;
    uint64_t unix_now = clock_read(CLOCK_REALTIME);
    uint64_t age = unix_now - MIN(ns_from_timespec(status.st_mtim), unix_now);
    return clock_now() - MIN(age, NS_PER_SECOND);
}

static void refresh_reader(struct jit *jit, struct jit_reader *reader, uint64_t time)
{
    if (!reader)
        return;
    jit_reader_forget(reader, time > NS_PER_SECOND ? time - NS_PER_SECOND : 0);
    note(jit, jit_reader_refresh(reader, time_of_new_lines(jit, time)));
}

void jit_refresh(struct jit *jit, pid_t tid, uint64_t time)
{
    if (jit->fresh_batch == jit->context->batch)
        return;
    jit->fresh_batch = jit->context->batch;
    jit->context->last_live_read = time;
    if (!jit->perf_map && time >= jit->next_search) {
        jit->next_search = time + SEARCH_INTERVAL;
        search_perf_map(jit, tid);
    }
    refresh_reader(jit, jit->dump, time);
    refresh_reader(jit, jit->perf_map, time);
}

static const struct jit_code *find_code(const struct jit *jit, uint64_t avma, uint64_t time)
{
    const struct jit_code *code = jit->dump ? jit_reader_find(jit->dump, avma, time) : NULL;
    return code || !jit->perf_map ? code : jit_reader_find(jit->perf_map, avma, time);
}

enum lul_status jit_find_rule(struct jit *jit, uint64_t avma, uint64_t time, uint8_t address_size,
                              struct lul_row *ret)
{
    const struct jit_code *code = find_code(jit, avma, time);
    if (!code || !code->eh_frame.count)
        return LUL_UNCOVERED;
    struct span eh_frame = { code->eh_frame.items, code->eh_frame.count };
    return jit_cfi_find(&jit->cfi, eh_frame, code->eh_frame_avma, address_size, avma, ret);
}

static void name_site(struct jit *jit, struct jit_site *site, const struct jit_code *code)
{
    struct source_place place = { .function = code->name };
    place.line = jit_code_line(code, site->avma, &place.file);
    name_frame(jit->context->profile, site->frame, &place, 1);
    site->code_id = code->id;
}

static void give_new_frame(struct jit *jit, struct jit_site *site, const struct jit_code *code)
{
    site->frame = profile_add_frame(jit->context->profile, FRAME_KIND_JIT, module_of(jit),
                                    site->avma, code ? code->avmas.start : site->region_avma);
    site->code_id = 0;
    if (code)
        name_site(jit, site, code);
}

uint32_t jit_site(struct jit *jit, uint64_t avma, uint64_t region_avma, uint64_t time)
{
    id_index_for_each_match (id, &jit->site_index, hash_u64(avma))
        if (jit->sites.items[id].avma == avma)
            return id;
    id_index_add(&jit->site_index, hash_u64(avma), jit->sites.count);
    vector_push(&jit->sites, { .avma = avma, .region_avma = region_avma });
    give_new_frame(jit, &vector_last(&jit->sites), find_code(jit, avma, time));
    return (uint32_t)jit->sites.count - 1;
}

bool jit_update_site(struct jit *jit, uint32_t site_number, uint64_t time)
{
    struct jit_site *site = &jit->sites.items[site_number];
    const struct jit_code *code = find_code(jit, site->avma, time);
    if ((code ? code->id : 0) == site->code_id)
        return false;
    if (site->code_id) {
        give_new_frame(jit, site, code);
        return true;
    }
    name_site(jit, site, code); // the JIT was late to write it down
    return false;
}

void jit_finish(struct jit *jit, pid_t tid, uint64_t time)
{
    if (!jit->sites.count)
        return;
    jit->fresh_batch = 0;
    jit->next_search = 0;
    jit_refresh(jit, tid, time);
    bool lacks_names = false;
    for (uint32_t i = 0; i < jit->sites.count; i++) {
        if (!jit->sites.items[i].code_id)
            jit_update_site(jit, i, time);
        lacks_names |= !jit->sites.items[i].code_id;
    }
    if (lacks_names && !jit->dump && !jit->perf_map)
        note(jit, error_advise(error_create("the program made code as it ran, and did not name it"),
                               "Have it write a perf map or a jitdump: node --perf-basic-prof, "
                               "java -XX:+DumpPerfMapAtExit, DOTNET_PerfMapEnabled=1"));
}

void jit_copy_rows(struct jit *jit, struct copier *copier)
{
    id_index_deinit(&jit->site_index);
    size_t kept = 0;
    vector_for_each (site, &jit->sites) {
        if (!copier_has_frame(copier, site->frame))
            continue;
        site->frame = copy_frame(copier, site->frame);
        id_index_add(&jit->site_index, hash_u64(site->avma), kept);
        jit->sites.items[kept++] = *site;
    }
    jit->sites.count = kept;
}
