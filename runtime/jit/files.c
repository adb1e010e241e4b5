#include "runtime/jit/files.h"

#include "base/alloc.h"
#include "source/system/procfs.h"

#define SEARCH_INTERVAL (100 * NS_PER_MS)
/** The times of files come from a clock that lags by up to a tick. */
#define FILE_CLOCK_SLACK (20 * NS_PER_MS)
/** How long an event can wait for the recorder and still find code that has been replaced. */
#define HISTORY_TIME NS_PER_SECOND
/** A process that is more forks away from the JIT doesn't get its names. */
#define MAX_GENERATIONS 64

struct jit_files {
    struct runtime_host *host;
    uint32_t pid;
    uint64_t start_unix_ns;
    bool has_ended;
    /** A jitdump has times, so it is asked first. */
    struct jit_reader *dump;
    struct jit_reader *perf_map;
    uint64_t next_search;

    /** As the process knows itself; 0 until it is needed. */
    uint32_t own_pid;
    bool has_other_root;
    /** Those that it has been seen to be, and the root of its user namespace. */
    struct u32_vector users;

    /** NULL unless it still runs the program that it was forked from. */
    struct jit_files *parent;
    uint64_t forked_at;
    unsigned generation;
    size_t references;
    /** Of those, the children's. None of them was forked before `first_fork`. */
    size_t children;
    uint64_t first_fork;
};

struct jit_files *jit_files_create(struct runtime_host *host, uint32_t pid, uint64_t start_unix_ns)
{
    struct jit_files *files = xmalloc(sizeof *files);
    *files = (struct jit_files){ host, pid, start_unix_ns, .references = 1 };
    return files;
}

void jit_files_release(struct jit_files *files)
{
    while (files && --files->references == 0) {
        SCOPED(free_guard) struct jit_files *released = files;
        jit_reader_destroy(released->perf_map);
        jit_reader_destroy(released->dump);
        vector_deinit(&released->users);
        if ((files = released->parent))
            files->children--;
    }
}

void jit_files_inherit(struct jit_files *child, struct jit_files *parent, uint64_t time)
{
    if (parent->generation == MAX_GENERATIONS)
        return;
    parent->references++;
    if (parent->children++ == 0)
        parent->first_fork = time;
    child->parent = parent;
    child->forked_at = time;
    child->generation = parent->generation + 1;
}

void jit_files_end(struct jit_files *files)
{
    files->has_ended = true;
}

static void note(const struct jit_files *files, struct error *problem)
{
    if (problem)
        profile_note(files->host->profile, NOTE_NAMES, jit_module_of(files->host), problem->message,
                     problem->advice);
    error_destroy(problem);
}

static bool has_user(const struct jit_files *files, uid_t uid)
{
    vector_for_each (user, &files->users)
        if (*user == uid)
            return true;
    return false;
}

static void add_user(struct jit_files *files, uid_t uid)
{
    if (!has_user(files, uid))
        vector_push(&files->users, uid);
}

/** A server may change its user before or after it has made its map. */
static void learn_users(struct jit_files *files, pid_t tid, const char *status)
{
    add_user(files, (uid_t)procfs_field(status, "Uid", 10, geteuid()));
    add_user(files, procfs_innermost_id(status, "Uid", geteuid())); // the one that makes files
    SCOPED(free_guard) char *ranges = status ? procfs_text(tid, "uid_map") : NULL;
    char *outer;
    if (ranges && strtoul(ranges, &outer, 10) == 0)
        add_user(files, (uid_t)strtoul(outer, NULL, 10));
}

/** For a process whose beginning was not seen. */
static void learn_origin(struct jit_files *files)
{
    struct thread_stat own, parent;
    if (!procfs_process_stat((pid_t)files->pid, &own))
        return;
    uint64_t boot_now = system_clock(CLOCK_BOOTTIME);
    uint64_t age = boot_now - MIN(own.rough_birth, boot_now);
    // The clock may have been set since.
    files->start_unix_ns = system_clock(CLOCK_REALTIME) - age - NS_PER_SECOND;
    if (own.has_run_exec || own.image.code_start <= IMAGE_HIDDEN ||
        !procfs_process_stat(own.parent_pid, &parent) || !is_same_image(&own.image, &parent.image))
        return;
    struct jit_files *inherited = jit_files_create(files->host, (uint32_t)own.parent_pid, 0);
    inherited->generation = files->generation + 1;
    if (inherited->generation < MAX_GENERATIONS) {
        uint64_t now = system_now();
        jit_files_inherit(files, inherited, now - MIN(age, now));
    }
    jit_files_release(inherited);
}

/** Here and below, `tid` is 0 in a stored recording. */
static void learn_identity(struct jit_files *files, pid_t tid)
{
    if (files->own_pid)
        return;
    SCOPED(free_guard) char *status = tid ? procfs_text(tid, "status") : NULL;
    learn_users(files, tid, status);
    SCOPED(free_guard) char *root = procfs_root(status ? tid : 0);
    files->has_other_root = *root;
    files->own_pid = procfs_innermost_id(status, "NStgid", files->pid);
    if (status && !files->start_unix_ns)
        learn_origin(files);
}

/** Opens `path` as the thread sees it or, once that is gone, as we do if that is the same. */
static struct error *open_their_file(const struct jit_files *files, pid_t tid, const char *path,
                                     int *fd_ret)
{
    SCOPED(free_guard) char *root = procfs_path(tid, "root");
    bool is_ours = !tid || (!files->has_other_root && !system_has(root));
    SCOPED(free_guard) char *full = xasprintf("%s%s", is_ours ? "" : root, path);
    return system_open(full, fd_ret);
}

void jit_files_open_dump(struct jit_files *files, pid_t tid, const char *path)
{
    if (files->dump)
        return;
    tid = files->host->source->is_live ? tid : 0;
    learn_identity(files, tid);
    SCOPED(fd_guard) int fd = -1;
    struct error *error = open_their_file(files, tid, path, &fd);
    if (!error)
        files->dump = jit_reader_create(JIT_DUMP, take_fd(&fd), path);
    note(files, error);
}

/** Anyone can write to /tmp. A stored recording doesn't tell whose process it was. */
static struct error *check_owner(struct jit_files *files, pid_t tid, uid_t owner, const char *path)
{
    if (owner == 0 || has_user(files, owner))
        return NULL;
    if (!tid)
        return error_advise(error_create("%s belongs to another user", path),
                            "If the program wrote it, make it yours with chown, and import again.");
    SCOPED(free_guard) char *status = procfs_text(tid, "status");
    if (status)
        learn_users(files, tid, status);
    if (has_user(files, owner))
        return NULL;
    return error_advise(error_create("%s belongs to another user than the program", path),
                        "Remove it, and run the program again.");
}

static struct error *search_perf_map(struct jit_files *files, pid_t tid)
{
    SCOPED(free_guard) char *path = xasprintf("/tmp/perf-%u.map", files->own_pid);
    SCOPED(fd_guard) int fd = -1;
    error_destroy(open_their_file(files, tid, path, &fd));
    struct stat status;
    if (fd < 0 || !system_stat_open(fd, &status))
        return NULL;
    uint64_t written = ns_from_timespec(status.st_mtim);
    uint64_t recorded = files->host->source->written_unix_ns;
    if (written + FILE_CLOCK_SLACK < files->start_unix_ns ||
        (recorded && written > recorded + NS_PER_SECOND))
        return NULL; // it is another process's, which had the same pid
    struct error *error = check_owner(files, tid, status.st_uid, path);
    if (!error)
        files->perf_map = jit_reader_create(JIT_PERF_MAP, take_fd(&fd), path);
    return error;
}

static void refresh_reader(const struct jit_files *files, struct jit_reader *reader, uint64_t time)
{
    if (!reader)
        return;
    uint64_t horizon = time - MIN(time, HISTORY_TIME);
    jit_reader_forget(reader, files->children ? MIN(horizon, files->first_fork) : horizon);
    struct jit_look look = { .unix_ns = files->host->profile->facts.start_unix_ns,
                             .is_stored = true,
                             .is_complete = true };
    if (files->host->source->is_live)
        look = (struct jit_look){ system_now(), system_clock(CLOCK_REALTIME),
                                  .is_complete = files->has_ended };
    note(files, jit_reader_refresh(reader, look));
}

void jit_files_refresh(struct jit_files *files, pid_t tid, uint64_t time, bool must_search)
{
    tid = files->host->source->is_live ? tid : 0;
    for (struct jit_files *next = files; next; next = next->parent) {
        learn_identity(next, next == files || !tid ? tid : (pid_t)next->pid);
        if (!next->perf_map && (must_search || time >= next->next_search)) {
            next->next_search = time + SEARCH_INTERVAL;
            note(next, search_perf_map(next, tid));
        }
        refresh_reader(next, next->dump, time);
        refresh_reader(next, next->perf_map, time);
    }
}

static const struct jit_code *find_own(const struct jit_files *files, uint64_t avma, uint64_t time)
{
    const struct jit_code *code = files->dump ? jit_reader_find(files->dump, avma, time) : NULL;
    return code || !files->perf_map ? code : jit_reader_find(files->perf_map, avma, time);
}

const struct jit_code *jit_files_find(const struct jit_files *files, uint64_t avma, uint64_t time)
{
    const struct jit_code *own = find_own(files, avma, time);
    if (LIKELY(own && own->placed_at <= time))
        return own;
    const struct jit_code *inherited = NULL;
    for (; !inherited && files->parent; files = files->parent)
        inherited = find_own(files->parent, avma, files->forked_at);
    if (!own || !inherited)
        return own ?: inherited;
    return time < own->placed_after || strcmp(own->name, inherited->name) == 0 ? inherited
                                                                               : &jit_code_in_doubt;
}
