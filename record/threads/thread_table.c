#include "record/threads/thread_table.h"

#include "base/alloc.h"

/** How long a thread is kept after its exit. */
#define LINGER_TIME (10 * NS_PER_MS)
/** Samples this early are of the code that starts a thread, and go under the name that it sets. */
#define STARTING_TIME NS_PER_MS

static struct process *process_of(const struct thread_table *threads, uint32_t pid)
{
    return map_get(&threads->processes->by_pid, pid);
}

static void destroy_thread(struct thread *thread)
{
    if (--thread->process->thread_count == 0)
        process_destroy(thread->process);
    thread_stacks_deinit(&thread->stacks);
    free(thread);
}

void thread_table_deinit(struct thread_table *threads)
{
    map_for_each (entry, &threads->by_tid)
        destroy_thread(entry->value);
    map_deinit(&threads->by_tid);
    vector_deinit(&threads->exited);
    vector_deinit(&threads->without_arguments);
}

static void mark_exited(struct thread_table *threads, struct thread *thread, uint64_t time)
{
    if (thread->exited)
        return;
    thread->exited = MAX(time, 1);
    profile_change_thread(threads->profile, thread->id)->end =
        MAX(timeline_time(threads->timeline, time), 1);
    // By the time of the read, another process may have had the pid.
    struct process *process = thread->process;
    if (--process->running_threads == 0 && process->arguments_read_at > time)
        profile_change_process(threads->profile, process->row)->arguments = 0;
}

/** `time` is that of the end, unless the thread has exited before. */
static void drop_thread(struct thread_table *threads, struct thread *thread, uint64_t time)
{
    time = thread->exited ?: time;
    threads->on_end(threads->context, thread, time);
    struct instances *runtimes = &thread->process->runtimes;
    if (thread->process->thread_count == 1) {
        runtimes->process.has_ended = thread->exited;
        instances_finish(runtimes, (pid_t)thread->tid, time);
    }
    map_remove(&threads->by_tid, thread->tid);
    destroy_thread(thread);
}

/** `parent` may be NULL. A child has the arguments of its parent until it execs. */
static process_id add_row(struct thread_table *threads, const struct event *event,
                          const struct process *parent)
{
    struct profile *profile = threads->profile;
    struct profile_process row = {
        .pid = event->pid,
        .parent_pid = event->type == EVENT_FORK && event->fork.parent_pid != event->pid
                          ? event->fork.parent_pid
                          : 0,
        .arguments = parent ? profile->processes.items[parent->row].arguments : 0,
    };
    return profile_add_process(profile, row);
}

/** `began`: the event is its beginning. `parent` may be NULL. */
static struct process *add_process(struct thread_table *threads, const struct event *event,
                                   bool began, const struct process *parent)
{
    const struct process *old = event->type == EVENT_EXEC ? process_of(threads, event->pid) : NULL;
    process_id row = old ? old->row : add_row(threads, event, parent);
    if (old)
        profile_change_process(threads->profile, row)->arguments = 0;
    if (threads->timeline->is_live)
        vector_push(&threads->without_arguments, { event->pid, event->time });

    uint64_t start_unix_ns = began ? timeline_unix_time(threads->timeline, event->time) : 0;
    struct process *process = process_create(threads->processes, event->pid, start_unix_ns, parent);
    process->row = row;
    if (parent && parent->mappings.generated)
        instances_inherit(&process->runtimes, &parent->runtimes, event->time);
    return process;
}

static struct process *find_process(struct thread_table *threads, const struct event *event)
{
    return process_of(threads, event->pid) ?: add_process(threads, event, false, NULL);
}

static struct thread *add_thread(struct thread_table *threads, const struct event *event,
                                 struct process *process, string_id name)
{
    process->thread_count++;
    process->running_threads++;
    struct profile *profile = threads->profile;
    struct profile_thread stored = { event->pid, event->tid, name,
                                     .start = timeline_time(threads->timeline, event->time),
                                     .process = process->row };
    // Its exit was lost, or an exec has ended it.
    struct thread *old = map_get(&threads->by_tid, event->tid);
    if (old) {
        stored.cgroup = profile->threads.items[old->id].cgroup;
        mark_exited(threads, old, event->time);
        drop_thread(threads, old, event->time);
    }

    struct thread *thread = xcalloc(1, sizeof *thread);
    // Past the limit, the last thread stands for all that follow.
    thread->id = profile->threads.count < PROFILE_MAX_THREADS ? profile_add_thread(profile, stored)
                                                              : PROFILE_MAX_THREADS - 1;
    thread->tid = event->tid;
    thread->process = process;
    map_put(&threads->by_tid, event->tid, thread);
    return thread;
}

static string_id name_of(const struct thread_table *threads, uint32_t tid)
{
    const struct thread *thread = map_get(&threads->by_tid, tid);
    return thread ? threads->profile->threads.items[thread->id].name : 0;
}

struct thread *thread_table_find(struct thread_table *threads, const struct event *event)
{
    struct thread *thread = map_get(&threads->by_tid, event->tid);
    if (thread && thread->process->pid == event->pid)
        return thread;
    return add_thread(threads, event, find_process(threads, event), name_of(threads, event->pid));
}

void thread_table_on_fork(struct thread_table *threads, const struct event *event)
{
    uint32_t parent_pid = event->fork.parent_pid;
    struct process *process =
        event->pid == event->tid && event->pid != parent_pid
            ? add_process(threads, event, true, process_of(threads, parent_pid))
            : find_process(threads, event);
    add_thread(threads, event, process, name_of(threads, event->fork.parent_tid));
}

void thread_table_on_exec(struct thread_table *threads, const struct event *event)
{
    // A thread that isn't the leader takes over the leader's tid, and its own ends with no word.
    const struct process *old = process_of(threads, event->pid);
    if (old && (old->thread_count > 1 || !map_get(&threads->by_tid, event->tid)))
        map_for_each (entry, &threads->by_tid) {
            struct thread *thread = entry->value;
            if (thread->process == old && !thread->exited) {
                mark_exited(threads, thread, event->time);
                vector_push(&threads->exited, thread->tid);
            }
        }
    string_id name = profile_intern_string(threads->profile, event->name);
    struct process *process = add_process(threads, event, true, NULL);
    process->is_being_loaded = true;
    add_thread(threads, event, process, name);
}

void thread_table_on_name(struct thread_table *threads, const struct event *event)
{
    struct thread *thread = thread_table_find(threads, event);
    SCOPED(free_guard)
    char *whole = instances_complete_name(&thread->process->runtimes, (pid_t)event->tid,
                                          event->time, event->name);
    if (thread->has_runtime_name && !whole)
        return;
    thread->has_runtime_name = whole;
    const struct profile_thread *row = &threads->profile->threads.items[thread->id];
    uint64_t time = timeline_time(threads->timeline, event->time);
    bool is_set_up = row->tid != row->pid && row->name == name_of(threads, row->pid) &&
                     time < row->start + (thread->was_sampled ? STARTING_TIME : NAMING_TIME);
    profile_rename_thread(threads->profile, thread->id, whole ?: event->name, is_set_up ? 0 : time);
}

void thread_table_take_runtime_name(struct thread_table *threads, uint32_t tid, const char *name,
                                    uint64_t time)
{
    struct thread *thread = map_get(&threads->by_tid, tid);
    if (!thread || tid == thread->process->pid)
        return;
    profile_rename_thread(threads->profile, thread->id, name,
                          thread->has_runtime_name ? timeline_time(threads->timeline, time) : 0);
    thread->has_runtime_name = true;
}

void thread_table_on_exit(struct thread_table *threads, const struct event *event)
{
    struct thread *thread = map_get(&threads->by_tid, event->tid);
    if (!thread)
        return;
    mark_exited(threads, thread, event->time);
    vector_push(&threads->exited, event->tid);
}

bool thread_table_ends_process(const struct thread_table *threads, const struct thread *thread)
{
    return thread->exited && thread->process->thread_count == 1 &&
           process_of(threads, thread->tid) == thread->process;
}

bool thread_table_has_process(const struct thread_table *threads, uint32_t pid)
{
    const struct thread *leader = map_get(&threads->by_tid, pid);
    if (leader && !leader->exited && leader->process->pid == pid)
        return true;
    map_for_each (entry, &threads->by_tid) {
        const struct thread *thread = entry->value;
        if (thread->process->pid == pid && !thread->exited)
            return true;
    }
    return false;
}

void thread_table_copy_threads(struct thread_table *threads, struct copier *copier)
{
    map_for_each (entry, &threads->by_tid) {
        struct thread *thread = entry->value;
        thread->id = copy_thread(copier, thread->id);
        stack_chain_copy_rows(&thread->stacks.last, copier);
    }
}

void thread_table_copy_processes(struct thread_table *threads, struct copier *copier)
{
    // Not by pid: one that an exec has replaced lives on until its threads are dropped.
    SCOPED(map_deinit) struct map done = { 0 };
    map_for_each (entry, &threads->by_tid) {
        struct process *process = ((struct thread *)entry->value)->process;
        if (map_get(&done, (uintptr_t)process))
            continue;
        process->row = copy_row(copier, ROWS(processes), process->row);
        instances_copy_rows(&process->runtimes, copier);
        map_put(&done, (uintptr_t)process, process);
    }
}

void thread_table_end_batch(struct thread_table *threads, uint64_t time)
{
    size_t done = 0;
    for (; done < threads->exited.count; done++) {
        struct thread *thread = map_get(&threads->by_tid, threads->exited.items[done]);
        if (thread && thread->exited + LINGER_TIME > time)
            break;
        if (thread && thread->exited)
            drop_thread(threads, thread, time);
    }
    vector_erase(&threads->exited, 0, done);
    arguments_read_some(&threads->without_arguments, threads->processes, time);
}

void thread_table_finish(struct thread_table *threads, uint64_t time)
{
    SCOPED(vector_guard) VECTOR(struct thread *) all = { 0 };
    map_for_each (entry, &threads->by_tid)
        vector_push(&all, entry->value);
    vector_for_each (thread, &all)
        drop_thread(threads, *thread, time);
}
