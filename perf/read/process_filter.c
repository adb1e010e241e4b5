#include "perf/read/process_filter.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"

/** PROC_PID_INIT_INO, which is fixed. */
#define FIRST_PID_NAMESPACE 0xeffffffc
/** Until this long after its exit, a sample is still the thread's. The recorder waits longer. */
#define LAST_SAMPLE_NS (5 * NS_PER_MS)
/** It takes the kernel a while to free a large process. */
#define FORGET_NS NS_PER_SECOND
/** So many threads are looked for in /proc between two visits to the rings. */
#define LOOKS_PER_ROUND 256

struct known_process {
    /** Threads that have not exited. */
    size_t living;
    /** Names and mappings, with their text on the heap, that are yet to be passed on. */
    VECTOR(struct event) untold;
};

struct known_thread {
    uint32_t pid;
    bool sampled;
    /** When it exited; else 0. */
    uint64_t exited;
};

struct thread_exit {
    uint64_t time;
    uint32_t tid;
};

struct process_filter {
    const struct targets *targets;
    event_handler *handle;
    void *context;
    /** struct known_process by pid, and struct known_thread by tid. */
    struct map processes;
    struct map threads;
    VECTOR(struct thread_exit) exits;
    uint64_t next_tidying;
    bool may_have_missed_exits;
    /** The tids of threads that may be gone, and are yet to be looked for. */
    struct u32_vector doubtful;
    bool has_named_idle;
    bool has_named_exiting;
};

bool is_in_inner_pid_namespace(void)
{
    struct stat status;
    return system_stat("/proc/self/ns/pid", &status) && status.st_ino != FIRST_PID_NAMESPACE;
}

static void drop_untold(struct known_process *process)
{
    vector_for_each (event, &process->untold)
        free((char *)(event->type == EVENT_NAME ? event->name : event->mapping.path));
    vector_deinit(&process->untold);
}

static void keep_untold(const struct event *event, void *context)
{
    struct known_process *process = context;
    struct event kept = *event;
    if (event->type == EVENT_NAME) {
        kept.name = xstrdup(event->name);
    } else {
        kept.mapping.path = xstrdup(event->mapping.path);
        kept.mapping.seen_at = event->time;
    }
    vector_push(&process->untold, kept);
}

static void tell_untold(struct process_filter *filter, uint32_t pid, uint64_t time)
{
    struct known_process *process = map_get(&filter->processes, pid);
    if (!process || !process->untold.count)
        return;
    vector_for_each (event, &process->untold) {
        event->time = time;
        filter->handle(event, filter->context);
    }
    drop_untold(process);
}

static void end_thread(struct process_filter *filter, uint32_t tid, uint64_t time)
{
    struct known_thread *thread = map_get(&filter->threads, tid);
    if (!thread || thread->exited)
        return;
    struct known_process *process = map_get(&filter->processes, thread->pid);
    // Of a thread that was never told, no last sample may follow.
    thread->exited = process->untold.count ? 1 : MAX(time, 1);
    vector_push(&filter->exits, { time, tid });
    if (--process->living == 0) {
        drop_untold(process);
        free(map_remove(&filter->processes, thread->pid));
    }
}

static struct known_thread *add_thread(struct process_filter *filter, const struct event *event,
                                       bool sampled)
{
    end_thread(filter, event->tid, event->time); // if its tid's last owner is still known
    struct known_process *process = map_get(&filter->processes, event->pid);
    if (!process) {
        process = xcalloc(1, sizeof *process);
        map_put(&filter->processes, event->pid, process);
    }
    process->living++;
    struct known_thread *thread = map_get(&filter->threads, event->tid) ?: xmalloc(sizeof *thread);
    *thread = (struct known_thread){ .pid = event->pid, .sampled = sampled };
    map_put(&filter->threads, event->tid, thread);
    return thread;
}

/** Lists `threads` and adds them. Returns NULL if none lives. */
static struct known_process *add_process(struct process_filter *filter, pid_t pid, uint64_t time,
                                         struct thread_ids *threads)
{
    procfs_list_threads(pid, threads);
    vector_for_each (thread, threads) {
        struct event event = procfs_event(EVENT_NAME, *thread, time);
        if (thread->tid != pid || procfs_state_is_alive(procfs_state(*thread)))
            add_thread(filter, &event, targets_is_sampled(filter->targets, *thread));
    }
    return map_get(&filter->processes, (uint64_t)pid);
}

static void read_process(struct process_filter *filter, pid_t pid, uint64_t time)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    struct known_process *process = add_process(filter, pid, time, &threads);
    if (process)
        targets_tell_threads(filter->targets, &threads, time, keep_untold, process);
}

/** Reading its mappings takes a lock of the process, for which the rings cannot wait. */
static void take_in(struct process_filter *filter, const struct event *event)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    if (!add_process(filter, (pid_t)event->pid, event->time, &threads))
        return;
    vector_for_each (thread, &threads)
        if (map_get(&filter->threads, (uint64_t)thread->tid))
            procfs_tell_name(*thread, event->time, filter->handle, filter->context);
    struct event found = { EVENT_FOUND, event->pid, event->tid, .time = event->time };
    filter->handle(&found, filter->context);
}

struct process_filter *process_filter_create(const struct targets *targets, event_handler *handle,
                                             void *context)
{
    struct process_filter *filter = xmalloc(sizeof *filter);
    *filter = (struct process_filter){ .targets = targets, .handle = handle, .context = context };
    SCOPED(vector_guard) struct u32_vector everyone = { 0 };
    if (targets->is_machine)
        procfs_list_processes(&everyone);
    vector_for_each (pid, targets->is_machine ? &everyone : &targets->pids)
        read_process(filter, (pid_t)*pid, clock_now());
    return filter;
}

void process_filter_destroy(struct process_filter *filter)
{
    if (!filter)
        return;
    map_for_each (entry, &filter->processes) {
        drop_untold(entry->value);
        free(entry->value);
    }
    map_deinit(&filter->processes);
    map_free_all(&filter->threads);
    vector_deinit(&filter->exits);
    vector_deinit(&filter->doubtful);
    free(filter);
}

bool process_filter_is_empty(const struct process_filter *filter)
{
    return !filter->processes.count;
}

static void forget_exited(struct process_filter *filter, uint64_t time)
{
    size_t count = vector_count_up_to(&filter->exits, time, time - FORGET_NS);
    for (size_t i = 0; i < count; i++) {
        struct thread_exit exit = filter->exits.items[i];
        const struct known_thread *thread = map_get(&filter->threads, exit.tid);
        if (thread && thread->exited && thread->exited <= exit.time)
            free(map_remove(&filter->threads, exit.tid));
    }
    vector_erase(&filter->exits, 0, count);
}

/** A thread whose birth was among lost records is taken in when it shows itself. */
static struct known_thread *find_thread(struct process_filter *filter, const struct event *event)
{
    struct known_thread *thread = map_get(&filter->threads, event->tid);
    if (thread && thread->pid == event->pid)
        return thread;
    if ((pid_t)event->pid <= 0 || (pid_t)event->tid <= 0)
        return NULL;
    if (map_get(&filter->processes, event->pid))
        return add_thread(filter, event, !filter->targets->chosen.count);
    if (thread || !filter->targets->is_machine)
        return NULL;
    take_in(filter, event);
    return map_get(&filter->threads, event->tid);
}

/** Gives a sample of the kernel's own work to a thread that stands for its kind. */
static bool pass_ownerless(struct process_filter *filter, const struct event *event)
{
    bool is_idle = !event->pid && !event->tid;
    // User code with pid 0 runs outside our pid namespace.
    if (!event->sample.in_kernel || (is_idle && event->sample.address_size))
        return false;
    pid_t id = is_idle ? IDLE_PID : EXITING_PID;
    struct event passed = procfs_event(EVENT_NAME, (struct thread_id){ id, id }, event->time);
    bool *is_named = is_idle ? &filter->has_named_idle : &filter->has_named_exiting;
    if (!*is_named) {
        passed.name = !is_idle                      ? "[exiting]"
                      : is_in_inner_pid_namespace() ? "[idle or kernel]"
                                                    : "[idle]";
        filter->handle(&passed, filter->context);
        *is_named = true;
    }
    passed.type = EVENT_SAMPLE;
    passed.further = event->further;
    passed.sample = (struct sample_event){ .weight = event->sample.weight,
                                           .in_kernel = true,
                                           .kernel_chain = event->sample.kernel_chain };
    filter->handle(&passed, filter->context);
    return true;
}

static bool follow_fork(struct process_filter *filter, const struct event *event)
{
    const struct known_thread *parent = map_get(&filter->threads, event->fork.parent_tid);
    bool is_process = event->pid == event->tid;
    if (!event->tid || (!filter->targets->is_machine && (!parent || parent->exited))) {
        end_thread(filter, event->tid, event->time);
        return false;
    }
    // With no parent that we know of, a process has to be read from /proc when it shows itself.
    if (!parent && is_process)
        return false;
    tell_untold(filter, event->fork.parent_pid, event->time);
    add_thread(filter, event, !parent || parent->sampled);
    return true;
}

/** The thread that called exec has the leader's tid now, and the others have ended. */
static bool follow_exec(struct process_filter *filter, const struct event *event)
{
    struct known_process *process = map_get(&filter->processes, event->pid);
    const struct known_thread *leader = map_get(&filter->threads, event->tid);
    if (!process && (!filter->targets->is_machine || !event->tid))
        return false;
    bool sampled = !filter->targets->chosen.count || (leader && leader->sampled);
    if (process && (process->living > 1 || !leader || leader->exited))
        map_for_each (entry, &filter->threads)
            if (((struct known_thread *)entry->value)->pid == event->pid)
                end_thread(filter, (uint32_t)entry->key, event->time);
    add_thread(filter, event, sampled);
    return true;
}

static bool follow_exit(struct process_filter *filter, const struct event *event)
{
    const struct known_thread *thread = map_get(&filter->threads, event->tid);
    if (!thread || thread->exited)
        return false;
    const struct known_process *process = map_get(&filter->processes, thread->pid);
    if (process->living > 1)
        tell_untold(filter, thread->pid, event->time);
    end_thread(filter, event->tid, event->time);
    return true;
}

/** Exits may be among the lost records. */
static void doubt_everyone(struct process_filter *filter)
{
    filter->may_have_missed_exits = false;
    map_for_each (entry, &filter->threads)
        vector_push(&filter->doubtful, (uint32_t)entry->key);
}

static void find_some_missed_exits(struct process_filter *filter, uint64_t time)
{
    for (int looks = 0; looks < LOOKS_PER_ROUND && filter->doubtful.count; looks++) {
        uint32_t tid = filter->doubtful.items[--filter->doubtful.count];
        const struct known_thread *thread = map_get(&filter->threads, tid);
        if (!thread || thread->exited)
            continue;
        struct thread_id id = { (pid_t)thread->pid, (pid_t)tid };
        struct event exit = procfs_event(EVENT_EXIT, id, time);
        if (procfs_is_gone(id) && follow_exit(filter, &exit))
            filter->handle(&exit, filter->context);
    }
}

static bool follow(struct process_filter *filter, const struct event *event)
{
    switch (event->type) {
    case EVENT_FORK:
        return follow_fork(filter, event);
    case EVENT_EXEC:
        return follow_exec(filter, event);
    case EVENT_EXIT:
        return follow_exit(filter, event);
    case EVENT_LOST:
        filter->may_have_missed_exits |= event->lost.records || event->lost.is_mixed;
        return true;
    case EVENT_THROTTLE:
        return true;
    default:
        break;
    }
    const struct known_thread *thread = find_thread(filter, event);
    if (!thread || (thread->exited && event->time > thread->exited + LAST_SAMPLE_NS) ||
        (!thread->sampled && event->type != EVENT_MAPPING))
        return false;
    tell_untold(filter, event->pid, event->time);
    return true;
}

void process_filter_tidy(struct process_filter *filter, uint64_t time)
{
    if (time >= filter->next_tidying) {
        filter->next_tidying = time + FORGET_NS;
        forget_exited(filter, time);
        if (filter->may_have_missed_exits && !filter->doubtful.count)
            doubt_everyone(filter);
    }
    find_some_missed_exits(filter, time);
}

bool process_filter_pass(struct process_filter *filter, const struct event *event)
{
    if (follow(filter, event)) {
        filter->handle(event, filter->context);
        return true;
    }
    return filter->targets->is_machine && event->type == EVENT_SAMPLE &&
           pass_ownerless(filter, event);
}
