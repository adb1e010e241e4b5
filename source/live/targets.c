#include "source/live/targets.h"

#include <errno.h>

#include "source/live/descendants.h"

static bool has_living_thread(const struct thread_ids *threads)
{
    vector_for_each (thread, threads)
        if (procfs_state_is_alive(procfs_state(*thread)))
            return true;
    return false;
}

/** Explains why /proc has just shown no living thread. errno was 0 before that look. */
static struct error *explain_absence(pid_t id, bool is_thread, bool was_found)
{
    const char *kind = is_thread ? "thread" : "process";
    if (errno && errno != ENOENT && errno != ESRCH)
        return error_advise(error_os(errno, "cannot read /proc/%d", id),
                            errno == EMFILE ? "Raise the limit on open files (ulimit -n)."
                                            : "See what this user may do with sps doctor.");
    if (was_found)
        return error_advise(error_create("%s %d has exited", kind, id),
                            "Start it under sps: sps record -- COMMAND");
    if (!system_has("/proc/self"))
        return error_advise(error_os(errno, "cannot read /proc"),
                            "Mount it: sudo mount -t proc proc /proc");
    return error_advise(error_create("there is no %s %d", kind, id), "Find its id with %s.",
                        is_thread ? "ps -eL" : "pgrep NAME or ps -e");
}

/** 0 if it can't be read. */
static uint64_t birth_of(pid_t pid)
{
    struct thread_stat stat;
    procfs_stat((struct thread_id){ pid, pid }, &stat);
    return stat.rough_birth;
}

static bool is_among_first(const struct targets *targets, size_t count, pid_t pid)
{
    for (size_t i = 0; i < count; i++)
        if (targets->pids.items[i] == (uint32_t)pid)
            return true;
    return false;
}

static void add_process(struct targets *targets, pid_t pid)
{
    if (is_among_first(targets, targets->pids.count, pid))
        return;
    vector_push(&targets->pids, (uint32_t)pid);
    vector_push(&targets->births, birth_of(pid));
}

static struct error *add_target(struct targets *targets, pid_t id, bool is_thread)
{
    errno = 0;
    struct thread_id thread = { id > 0 ? procfs_process_of(id) : 0, id };
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    if (thread.pid && is_thread)
        vector_push(&threads, thread);
    else if (thread.pid)
        procfs_list_threads(thread.pid, &threads);
    if (!has_living_thread(&threads))
        return explain_absence(id, is_thread, thread.pid);
    if (is_thread)
        vector_push(&targets->chosen, thread);
    add_process(targets, thread.pid);
    return NULL;
}

/** Reading this link takes the same right as opening a perf event. */
static bool is_protected(pid_t pid)
{
    SCOPED(free_guard) char *path = procfs_path(pid, "exe");
    SCOPED(free_guard) char *program = system_read_link(path);
    return !program && errno == EACCES;
}

void targets_find_descendants(struct targets *targets)
{
    if (!targets->with_descendants)
        return;
    SCOPED(vector_guard) struct u32_vector found = { 0 };
    descendants_list(&targets->pids, &found);
    vector_for_each (pid, &found) {
        if (is_protected((pid_t)*pid))
            targets->has_protected_descendant = true;
        else
            add_process(targets, (pid_t)*pid);
    }
}

bool targets_is_named(const struct targets *targets, pid_t pid)
{
    return is_among_first(targets, targets->named_count, pid);
}

/** Appends the threads of the process that `pid`, an item of `pids`, stands for. */
static int list_threads(const struct targets *targets, const uint32_t *pid,
                        struct thread_ids *threads)
{
    uint64_t then = targets->births.items[pid - targets->pids.items], now = birth_of((pid_t)*pid);
    return then && now && now != then ? 0 : procfs_list_threads((pid_t)*pid, threads);
}

struct error *targets_init(struct targets *targets, const struct live_options *options)
{
    *targets = (struct targets){
        .is_machine = options->target == LIVE_MACHINE,
        .with_descendants = options->with_descendants && options->target == LIVE_PROCESSES,
    };
    struct error *error = NULL;
    for (size_t i = 0; i < options->id_count && !error; i++)
        error = add_target(targets, options->ids[i], options->target == LIVE_THREADS);
    targets->named_count = targets->pids.count;
    if (!error)
        targets_find_descendants(targets);
    return error;
}

void targets_deinit(struct targets *targets)
{
    vector_deinit(&targets->pids);
    vector_deinit(&targets->births);
    vector_deinit(&targets->chosen);
}

int targets_list(const struct targets *targets, struct thread_ids *threads)
{
    vector_append(threads, targets->chosen.items, targets->chosen.count);
    int number = 0;
    vector_for_each (pid, &targets->pids)
        number = list_threads(targets, pid, threads) ?: number;
    return number;
}

bool targets_are_alive(const struct targets *targets)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    return targets_list(targets, &threads) || has_living_thread(&threads);
}

bool targets_is_sampled(const struct targets *targets, struct thread_id thread)
{
    vector_for_each (chosen, &targets->chosen)
        if (chosen->tid == thread.tid)
            return true;
    return !targets->chosen.count;
}

static void tell_mappings(const struct targets *targets, const struct thread_ids *threads,
                          uint64_t time, event_handler *handle, void *context)
{
    vector_for_each (thread, threads)
        if (targets_is_sampled(targets, *thread) &&
            procfs_tell_mappings(*thread, time, handle, context))
            break;
}

void targets_tell_threads(const struct targets *targets, const struct thread_ids *threads,
                          uint64_t time, event_handler *handle, void *context)
{
    vector_for_each (thread, threads) {
        // Only the leader stays listed when it has exited.
        bool is_dead = thread->tid == thread->pid && !procfs_state_is_alive(procfs_state(*thread));
        if (!is_dead && targets_is_sampled(targets, *thread))
            procfs_tell_name(*thread, time, handle, context);
    }
    tell_mappings(targets, threads, time, handle, context);
}

void targets_tell(const struct targets *targets, uint64_t time, event_handler *handle,
                  void *context)
{
    vector_for_each (pid, &targets->pids) {
        SCOPED(vector_guard) struct thread_ids threads = { 0 };
        list_threads(targets, pid, &threads);
        targets_tell_threads(targets, &threads, time, handle, context);
    }
}

void targets_tell_mappings(const struct targets *targets, uint64_t time, event_handler *handle,
                           void *context)
{
    vector_for_each (pid, &targets->pids) {
        SCOPED(vector_guard) struct thread_ids threads = { 0 };
        list_threads(targets, pid, &threads);
        tell_mappings(targets, &threads, time, handle, context);
    }
}

void targets_tell_omissions(const struct targets *targets, uint64_t time, event_handler *handle,
                            void *context)
{
    struct event event = { .type = EVENT_NOTE, .time = time };
    event.note.cause = "a descendant of the target is another user's or is protected, and was left "
                       "out";
    event.note.advice = "Attach as root: sudo sps record -p PID";
    if (targets->has_protected_descendant)
        handle(&event, context);
}

void targets_tell_state(struct thread_id thread, uint64_t time, event_handler *handle,
                        void *context)
{
    char state = procfs_state(thread);
    struct event event = procfs_event(EVENT_SWITCH, thread, time);
    event.state = state == 'R' ? THREAD_RUNNING : THREAD_BLOCKED;
    if (procfs_state_is_alive(state))
        handle(&event, context);
}

void targets_tell_states(const struct targets *targets, uint64_t time, event_handler *handle,
                         void *context)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    vector_for_each (pid, &targets->pids)
        list_threads(targets, pid, &threads);
    vector_for_each (thread, &threads)
        if (targets_is_sampled(targets, *thread))
            targets_tell_state(*thread, time, handle, context);
}
