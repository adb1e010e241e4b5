// Generated code that a JIT describes in a perf map or a jitdump.
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "runtime/jit/reader.h"
#include "runtime/runtime.h"
#include "source/system/procfs.h"

#define SEARCH_INTERVAL (100 * NS_PER_MS)
/** The times of files come from a clock that lags by up to a tick. */
#define FILE_CLOCK_SLACK (20 * NS_PER_MS)

struct jit {
    /** A jitdump has times, so it is asked first. */
    struct jit_reader *dump;
    struct jit_reader *perf_map;
    /** The reader's own. */
    int perf_map_fd;
    /** As the process knows itself; 0 until it is needed. */
    uint32_t own_pid;
    uid_t owner;
    bool has_other_root;
    uint64_t next_search;
};

static void deinit(void *own)
{
    struct jit *jit = own;
    jit_reader_destroy(jit->perf_map);
    jit_reader_destroy(jit->dump);
}

static void note(struct runtime_host *host, struct error *problem)
{
    if (problem)
        profile_note(host->profile, NOTE_NAMES, jit_module_of(host), problem->message,
                     problem->advice);
    error_destroy(problem);
}

/** Here and below, `tid` is a thread of the process, or 0 in a stored recording. */
static void learn_identity(struct jit *jit, uint32_t pid, pid_t tid)
{
    if (jit->own_pid)
        return;
    SCOPED(free_guard) char *status = tid ? procfs_text(tid, "status") : NULL;
    jit->owner = (uid_t)procfs_field(status, "Uid", 10, geteuid());
    SCOPED(free_guard) char *root = procfs_root(status ? tid : 0);
    jit->has_other_root = *root;
    jit->own_pid = procfs_innermost_id(status, "NStgid", pid);
}

/** Opens `path` as the thread sees it or, once that is gone, as we do if that is the same. */
static struct error *open_their_file(const struct jit *jit, pid_t tid, const char *path,
                                     int *fd_ret)
{
    SCOPED(free_guard) char *root = procfs_path(tid, "root");
    bool is_ours = !tid || (!jit->has_other_root && !system_has(root));
    SCOPED(free_guard) char *full = xasprintf("%s%s", is_ours ? "" : root, path);
    return system_open(full, fd_ret);
}

/** Anyone can write to /tmp. A stored recording doesn't tell whose process it was. */
static struct error *check_owner(const struct jit *jit, uid_t owner, const char *path, bool is_live)
{
    if (owner == jit->owner || (!is_live && owner == 0))
        return NULL;
    if (is_live)
        return error_advise(error_create("%s belongs to another user than the program", path),
                            "Remove it, and run the program again.");
    return error_advise(error_create("%s belongs to another user", path),
                        "If the program wrote it, make it yours with chown, and import again.");
}

/** A JIT announces its jitdump by mapping it. */
static bool take_mapping(struct runtime_instance *self, const struct event *event)
{
    struct jit *jit = self->own;
    const char *path = event->mapping.path;
    if (fnmatch("jit-[0-9]*.dump", basename(path), 0) != 0)
        return false;
    if (jit->dump)
        return true;
    const struct source *source = self->host->source;
    pid_t tid = source->is_live ? (pid_t)event->tid : 0;
    learn_identity(jit, self->process->pid, tid);
    SCOPED(fd_guard) int fd = -1;
    struct error *error = open_their_file(jit, tid, path, &fd);
    if (!error)
        jit->dump = jit_reader_create(JIT_DUMP, take_fd(&fd), path);
    note(self->host, error);
    return true;
}

static struct error *search_perf_map(struct jit *jit, const struct runtime_process *process,
                                     const struct source *source)
{
    pid_t tid = source->is_live ? process->tid : 0;
    learn_identity(jit, process->pid, tid);
    SCOPED(free_guard) char *path = xasprintf("/tmp/perf-%u.map", jit->own_pid);
    SCOPED(fd_guard) int fd = -1;
    error_destroy(open_their_file(jit, tid, path, &fd));
    struct stat status;
    if (fd < 0 || !system_stat_open(fd, &status))
        return NULL;
    uint64_t written = ns_from_timespec(status.st_mtim);
    uint64_t recorded = source->written_unix_ns;
    if (written + FILE_CLOCK_SLACK < process->start_unix_ns ||
        (recorded && written > recorded + NS_PER_SECOND))
        return NULL; // it is another process's, which had the same pid
    struct error *error = check_owner(jit, status.st_uid, path, source->is_live);
    if (!error)
        jit->perf_map = jit_reader_create(JIT_PERF_MAP, jit->perf_map_fd = take_fd(&fd), path);
    return error;
}

/** A perf map has no times. That of the file is right for its last line, to within a tick. */
static uint64_t time_of_new_lines(const struct jit *jit, uint64_t time)
{
    struct stat status;
    if (!jit->perf_map || !system_stat_open(jit->perf_map_fd, &status))
        return time;
    uint64_t unix_now = system_clock(CLOCK_REALTIME);
    uint64_t age = unix_now - MIN(ns_from_timespec(status.st_mtim), unix_now);
    return system_now() - MIN(age, NS_PER_SECOND);
}

static struct error *refresh_reader(const struct jit *jit, struct jit_reader *reader, uint64_t time,
                                    bool is_live)
{
    if (!reader)
        return NULL;
    jit_reader_forget(reader, time > NS_PER_SECOND ? time - NS_PER_SECOND : 0);
    return jit_reader_refresh(reader, is_live ? time_of_new_lines(jit, time) : time);
}

static bool refresh(struct runtime_instance *self, bool is_last)
{
    struct jit *jit = self->own;
    const struct source *source = self->host->source;
    uint64_t time = self->process->time;
    if (!jit->perf_map && (is_last || time >= jit->next_search)) {
        jit->next_search = time + SEARCH_INTERVAL;
        note(self->host, search_perf_map(jit, self->process, source));
    }
    note(self->host, refresh_reader(jit, jit->dump, time, source->is_live));
    note(self->host, refresh_reader(jit, jit->perf_map, time, source->is_live));
    return jit->dump || jit->perf_map;
}

static const struct jit_code *find_code(const struct runtime_instance *self, uint64_t avma)
{
    const struct jit *jit = self->own;
    uint64_t time = self->process->time;
    const struct jit_code *code = jit->dump ? jit_reader_find(jit->dump, avma, time) : NULL;
    return code || !jit->perf_map ? code : jit_reader_find(jit->perf_map, avma, time);
}

const struct runtime runtime_jit = {
    .is_everywhere = true,
    .own_size = sizeof(struct jit),
    .deinit_own = deinit,
    .take_mapping = take_mapping,
    .refresh = refresh,
    .find_code = find_code,
};
