#include "perf/read/census.h"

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

struct inhabitant {
    /** Threads that have not exited. */
    size_t living;
    /** Names and mappings, with their text on the heap, that are yet to be passed on. */
    VECTOR(struct event) untold;
};

struct member {
    uint32_t pid;
    bool sampled;
    /** When it exited; else 0. */
    uint64_t exited;
};

struct departure {
    uint64_t time;
    uint32_t tid;
};

struct census {
    const struct targets *targets;
    event_handler *handle;
    void *context;
    /** struct inhabitant by pid, and struct member by tid. */
    struct map processes;
    struct map threads;
    VECTOR(struct departure) departures;
    uint64_t next_tidying;
    bool may_have_missed_exits;
    /** The tids of threads that may be gone, and are yet to be looked for. */
    struct u32_vector doubtful;
    bool has_named_idle;
    bool has_named_exiting;
};

bool census_is_confined(void)
{
    struct stat status;
    return !stat("/proc/self/ns/pid", &status) && status.st_ino != FIRST_PID_NAMESPACE;
}

static void drop_untold(struct inhabitant *process)
{
    vector_for_each (event, &process->untold)
        free((char *)(event->type == EVENT_NAME ? event->name : event->mapping.path));
    vector_deinit(&process->untold);
}

static void keep_untold(const struct event *event, void *context)
{
    struct inhabitant *process = context;
    struct event kept = *event;
    if (event->type == EVENT_NAME) {
        kept.name = xstrdup(event->name);
    } else {
        kept.mapping.path = xstrdup(event->mapping.path);
        kept.mapping.seen_at = event->time;
    }
    vector_push(&process->untold, kept);
}

static void tell_untold(struct census *census, uint32_t pid, uint64_t time)
{
    struct inhabitant *process = map_get(&census->processes, pid);
    if (!process || !process->untold.count)
        return;
    vector_for_each (event, &process->untold) {
        event->time = time;
        census->handle(event, census->context);
    }
    drop_untold(process);
}

static void end_thread(struct census *census, uint32_t tid, uint64_t time)
{
    struct member *thread = map_get(&census->threads, tid);
    if (!thread || thread->exited)
        return;
    struct inhabitant *process = map_get(&census->processes, thread->pid);
    // Of a thread that was never told, no last sample may follow.
    thread->exited = process->untold.count ? 1 : MAX(time, 1);
    vector_push(&census->departures, { time, tid });
    if (--process->living == 0) {
        drop_untold(process);
        free(map_remove(&census->processes, thread->pid));
    }
}

static struct member *add_thread(struct census *census, const struct event *event, bool sampled)
{
    end_thread(census, event->tid, event->time); // if its tid's last owner is still known
    struct inhabitant *process = map_get(&census->processes, event->pid);
    if (!process) {
        process = xcalloc(1, sizeof *process);
        map_put(&census->processes, event->pid, process);
    }
    process->living++;
    struct member *thread = map_get(&census->threads, event->tid) ?: xmalloc(sizeof *thread);
    *thread = (struct member){ .pid = event->pid, .sampled = sampled };
    map_put(&census->threads, event->tid, thread);
    return thread;
}

/** Lists `threads` and adds them. Returns NULL if none lives. */
static struct inhabitant *add_process(struct census *census, pid_t pid, uint64_t time,
                                      struct thread_ids *threads)
{
    procfs_list_threads(pid, threads);
    vector_for_each (thread, threads) {
        struct event event = procfs_event(EVENT_NAME, *thread, time);
        if (thread->tid != pid || procfs_state_is_alive(procfs_state(*thread)))
            add_thread(census, &event, targets_is_sampled(census->targets, *thread));
    }
    return map_get(&census->processes, (uint64_t)pid);
}

static void survey(struct census *census, pid_t pid, uint64_t time)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    struct inhabitant *process = add_process(census, pid, time, &threads);
    if (process)
        targets_tell_threads(census->targets, &threads, time, keep_untold, process);
}

/** Reading its mappings takes a lock of the process, for which the rings cannot wait. */
static void take_in(struct census *census, const struct event *event)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    if (!add_process(census, (pid_t)event->pid, event->time, &threads))
        return;
    vector_for_each (thread, &threads)
        if (map_get(&census->threads, (uint64_t)thread->tid))
            procfs_tell_name(*thread, event->time, census->handle, census->context);
    struct event found = { EVENT_FOUND, event->pid, event->tid, .time = event->time };
    census->handle(&found, census->context);
}

struct census *census_create(const struct targets *targets, event_handler *handle, void *context)
{
    struct census *census = xmalloc(sizeof *census);
    *census = (struct census){ .targets = targets, .handle = handle, .context = context };
    SCOPED(vector_guard) struct u32_vector everyone = { 0 };
    if (targets->is_machine)
        procfs_list_processes(&everyone);
    vector_for_each (pid, targets->is_machine ? &everyone : &targets->pids)
        survey(census, (pid_t)*pid, clock_now());
    return census;
}

void census_destroy(struct census *census)
{
    if (!census)
        return;
    map_for_each (entry, &census->processes) {
        drop_untold(entry->value);
        free(entry->value);
    }
    map_deinit(&census->processes);
    map_free_all(&census->threads);
    vector_deinit(&census->departures);
    vector_deinit(&census->doubtful);
    free(census);
}

bool census_is_empty(const struct census *census)
{
    return !census->processes.count;
}

static void forget_departed(struct census *census, uint64_t time)
{
    size_t count = vector_count_up_to(&census->departures, time, time - FORGET_NS);
    for (size_t i = 0; i < count; i++) {
        struct departure departure = census->departures.items[i];
        const struct member *thread = map_get(&census->threads, departure.tid);
        if (thread && thread->exited && thread->exited <= departure.time)
            free(map_remove(&census->threads, departure.tid));
    }
    vector_erase(&census->departures, 0, count);
}

/** A thread whose birth was among lost records is taken in when it shows itself. */
static struct member *find_thread(struct census *census, const struct event *event)
{
    struct member *thread = map_get(&census->threads, event->tid);
    if (thread && thread->pid == event->pid)
        return thread;
    if ((pid_t)event->pid <= 0 || (pid_t)event->tid <= 0)
        return NULL;
    if (map_get(&census->processes, event->pid))
        return add_thread(census, event, !census->targets->chosen.count);
    if (thread || !census->targets->is_machine)
        return NULL;
    take_in(census, event);
    return map_get(&census->threads, event->tid);
}

/** Gives a sample of the kernel's own work to a thread that stands for its kind. */
static bool pass_ownerless(struct census *census, const struct event *event)
{
    bool is_idle = !event->pid && !event->tid;
    // User code with pid 0 runs outside our pid namespace.
    if (!event->sample.in_kernel || (is_idle && event->sample.address_size))
        return false;
    pid_t id = is_idle ? IDLE_PID : EXITING_PID;
    struct event passed = procfs_event(EVENT_NAME, (struct thread_id){ id, id }, event->time);
    bool *is_named = is_idle ? &census->has_named_idle : &census->has_named_exiting;
    if (!*is_named) {
        passed.name = !is_idle ? "[exiting]" : census_is_confined() ? "[idle or kernel]" : "[idle]";
        census->handle(&passed, census->context);
        *is_named = true;
    }
    passed.type = EVENT_SAMPLE;
    passed.sample = (struct sample_event){ .weight = event->sample.weight,
                                           .in_kernel = true,
                                           .kernel_chain = event->sample.kernel_chain };
    census->handle(&passed, census->context);
    return true;
}

static bool follow_fork(struct census *census, const struct event *event)
{
    const struct member *parent = map_get(&census->threads, event->fork.parent_tid);
    bool is_process = event->pid == event->tid;
    if (!event->tid || (!census->targets->is_machine && (!parent || parent->exited))) {
        end_thread(census, event->tid, event->time);
        return false;
    }
    // With no parent that we know of, a process has to be read from /proc when it shows itself.
    if (!parent && is_process)
        return false;
    tell_untold(census, event->fork.parent_pid, event->time);
    add_thread(census, event, !parent || parent->sampled);
    return true;
}

/** The thread that called exec has the leader's tid now, and the others have ended. */
static bool follow_exec(struct census *census, const struct event *event)
{
    struct inhabitant *process = map_get(&census->processes, event->pid);
    const struct member *leader = map_get(&census->threads, event->tid);
    if (!process && (!census->targets->is_machine || !event->tid))
        return false;
    bool sampled = !census->targets->chosen.count || (leader && leader->sampled);
    if (process && (process->living > 1 || !leader || leader->exited))
        map_for_each (entry, &census->threads)
            if (((struct member *)entry->value)->pid == event->pid)
                end_thread(census, (uint32_t)entry->key, event->time);
    add_thread(census, event, sampled);
    return true;
}

static bool follow_exit(struct census *census, const struct event *event)
{
    const struct member *thread = map_get(&census->threads, event->tid);
    if (!thread || thread->exited)
        return false;
    const struct inhabitant *process = map_get(&census->processes, thread->pid);
    if (process->living > 1)
        tell_untold(census, thread->pid, event->time);
    end_thread(census, event->tid, event->time);
    return true;
}

/** Exits may be among the lost records. */
static void doubt_everyone(struct census *census)
{
    census->may_have_missed_exits = false;
    map_for_each (entry, &census->threads)
        vector_push(&census->doubtful, (uint32_t)entry->key);
}

static void bury_some_of_the_gone(struct census *census, uint64_t time)
{
    for (int looks = 0; looks < LOOKS_PER_ROUND && census->doubtful.count; looks++) {
        uint32_t tid = census->doubtful.items[--census->doubtful.count];
        const struct member *thread = map_get(&census->threads, tid);
        if (!thread || thread->exited)
            continue;
        struct thread_id id = { (pid_t)thread->pid, (pid_t)tid };
        struct event exit = procfs_event(EVENT_EXIT, id, time);
        if (procfs_is_gone(id) && follow_exit(census, &exit))
            census->handle(&exit, census->context);
    }
}

static bool follow(struct census *census, const struct event *event)
{
    switch (event->type) {
    case EVENT_FORK:
        return follow_fork(census, event);
    case EVENT_EXEC:
        return follow_exec(census, event);
    case EVENT_EXIT:
        return follow_exit(census, event);
    case EVENT_LOST:
        census->may_have_missed_exits |= event->lost.records || event->lost.is_mixed;
        return true;
    case EVENT_THROTTLE:
        return true;
    default:
        break;
    }
    const struct member *thread = find_thread(census, event);
    if (!thread || (thread->exited && event->time > thread->exited + LAST_SAMPLE_NS) ||
        (!thread->sampled && event->type != EVENT_MAPPING))
        return false;
    tell_untold(census, event->pid, event->time);
    return true;
}

void census_tidy(struct census *census, uint64_t time)
{
    if (time >= census->next_tidying) {
        census->next_tidying = time + FORGET_NS;
        forget_departed(census, time);
        if (census->may_have_missed_exits && !census->doubtful.count)
            doubt_everyone(census);
    }
    bury_some_of_the_gone(census, time);
}

bool census_pass(struct census *census, const struct event *event)
{
    if (follow(census, event)) {
        census->handle(event, census->context);
        return true;
    }
    return census->targets->is_machine && event->type == EVENT_SAMPLE &&
           pass_ownerless(census, event);
}
