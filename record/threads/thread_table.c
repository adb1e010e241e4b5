#include "record/threads/thread_table.h"

#include "base/alloc.h"
#include "source/system/procfs.h"

/** How long a thread is kept after its exit. */
#define LINGER_TIME (10 * NS_PER_MS)

static struct record_context *context_of(const struct thread_table *thread_table)
{
    return thread_table->module_table->context;
}

static void destroy_thread(struct thread_table *thread_table, struct thread *thread)
{
    struct process *process = thread->process;
    if (--process->thread_count == 0) {
        if (map_get(&thread_table->processes, process->pid) == process)
            map_remove(&thread_table->processes, process->pid);
        process_destroy(process);
    }
    join_history_deinit(&thread->history);
    wall_thread_deinit(&thread->wall);
    free(thread);
}

void thread_table_deinit(struct thread_table *thread_table)
{
    map_for_each (entry, &thread_table->threads)
        destroy_thread(thread_table, entry->value);
    map_deinit(&thread_table->threads);
    map_deinit(&thread_table->processes);
    vector_deinit(&thread_table->exited);
    free(thread_table->code_cache);
}

static void mark_exited(struct thread_table *thread_table, struct thread *thread, uint64_t time)
{
    if (thread->exited)
        return;
    thread->exited = MAX(time, 1);
    profile_change_thread(context_of(thread_table)->profile, thread->id)->end =
        MAX(context_time(context_of(thread_table), time), 1);
}

/** `time` is that of the end, unless the thread has exited before. */
static void drop_thread(struct thread_table *thread_table, struct thread *thread, uint64_t time)
{
    time = thread->exited ?: time;
    if (thread_table->on_end)
        thread_table->on_end(thread_table->context, thread, time);
    if (thread->process->thread_count == 1)
        jit_finish(&thread->process->jit, (pid_t)thread->tid, time);
    map_remove(&thread_table->threads, thread->tid);
    destroy_thread(thread_table, thread);
}

/** `began`: the event is its beginning. `parent` may be NULL. */
static struct process *add_process(struct thread_table *thread_table, const struct event *event,
                                   bool began, const struct process *parent)
{
    const struct record_context *context = context_of(thread_table);
    if (!thread_table->code_cache)
        thread_table->code_cache = xcalloc(1, sizeof *thread_table->code_cache);
    struct process *process =
        process_create(thread_table->module_table, thread_table->code_cache, event->pid,
                       began ? context_unix_time(context, event->time) : 0, parent);
    map_put(&thread_table->processes, event->pid, process);
    return process;
}

static struct process *find_process(struct thread_table *thread_table, const struct event *event)
{
    return map_get(&thread_table->processes, event->pid)
               ?: add_process(thread_table, event, false, NULL);
}

static struct thread *add_thread(struct thread_table *thread_table, const struct event *event,
                                 struct process *process, string_id name)
{
    process->thread_count++;
    const struct record_context *context = context_of(thread_table);
    struct profile_thread stored = { event->pid, event->tid, name,
                                     .start = context_time(context, event->time) };
    // Its exit was lost, or an exec has ended it.
    struct thread *old = map_get(&thread_table->threads, event->tid);
    if (old) {
        stored.cgroup = context->profile->threads.items[old->id].cgroup;
        mark_exited(thread_table, old, event->time);
        drop_thread(thread_table, old, event->time);
    }

    struct thread *thread = xcalloc(1, sizeof *thread);
    // Past the limit, the last thread stands for all that follow.
    thread->id = context->profile->threads.count < PROFILE_MAX_THREADS
                     ? profile_add_thread(context->profile, stored)
                     : PROFILE_MAX_THREADS - 1;
    thread->tid = event->tid;
    thread->process = process;
    map_put(&thread_table->threads, event->tid, thread);
    return thread;
}

static string_id name_of(const struct thread_table *thread_table, uint32_t tid)
{
    const struct thread *thread = map_get(&thread_table->threads, tid);
    return thread ? context_of(thread_table)->profile->threads.items[thread->id].name : 0;
}

struct thread *thread_table_find(struct thread_table *thread_table, const struct event *event)
{
    struct thread *thread = map_get(&thread_table->threads, event->tid);
    if (thread && thread->process->pid == event->pid)
        return thread;
    return add_thread(thread_table, event, find_process(thread_table, event),
                      name_of(thread_table, event->pid));
}

void thread_table_on_fork(struct thread_table *thread_table, const struct event *event)
{
    uint32_t parent_pid = event->fork.parent_pid;
    struct process *process =
        event->pid == event->tid && event->pid != parent_pid
            ? add_process(thread_table, event, true, map_get(&thread_table->processes, parent_pid))
            : find_process(thread_table, event);
    add_thread(thread_table, event, process, name_of(thread_table, event->fork.parent_tid));
}

void thread_table_on_exec(struct thread_table *thread_table, const struct event *event)
{
    // A thread that isn't the leader takes over the leader's tid, and its own ends with no word.
    const struct process *old = map_get(&thread_table->processes, event->pid);
    if (old && (old->thread_count > 1 || !map_get(&thread_table->threads, event->tid)))
        map_for_each (entry, &thread_table->threads) {
            struct thread *thread = entry->value;
            if (thread->process == old && !thread->exited) {
                mark_exited(thread_table, thread, event->time);
                vector_push(&thread_table->exited, thread->tid);
            }
        }
    string_id name = profile_intern_string(context_of(thread_table)->profile, event->name);
    struct process *process = add_process(thread_table, event, true, NULL);
    process->is_being_loaded = true;
    add_thread(thread_table, event, process, name);
}

void thread_table_on_name(struct thread_table *thread_table, const struct event *event)
{
    struct profile *profile = context_of(thread_table)->profile;
    string_id name = profile_intern_string(profile, event->name);
    profile_change_thread(profile, thread_table_find(thread_table, event)->id)->name = name;
}

void thread_table_on_exit(struct thread_table *thread_table, const struct event *event)
{
    struct thread *thread = map_get(&thread_table->threads, event->tid);
    if (!thread)
        return;
    mark_exited(thread_table, thread, event->time);
    vector_push(&thread_table->exited, event->tid);
}

static void add_mapping(const struct event *event, void *process)
{
    process_add_mapping(process, event);
}

void thread_table_reread_mappings(struct thread_table *thread_table, uint64_t time)
{
    map_for_each (entry, &thread_table->processes) {
        struct process *process = entry->value;
        procfs_tell_mappings((struct thread_id){ (pid_t)process->pid, process->tid }, time,
                             add_mapping, process);
    }
}

bool thread_table_has_process(const struct thread_table *thread_table, uint32_t pid)
{
    const struct thread *leader = map_get(&thread_table->threads, pid);
    if (leader && !leader->exited && leader->process->pid == pid)
        return true;
    map_for_each (entry, &thread_table->threads) {
        const struct thread *thread = entry->value;
        if (thread->process->pid == pid && !thread->exited)
            return true;
    }
    return false;
}

void thread_table_copy_threads(struct thread_table *thread_table, struct copier *copier)
{
    map_for_each (entry, &thread_table->threads) {
        struct thread *thread = entry->value;
        thread->id = copy_thread(copier, thread->id);
        stack_chain_copy_rows(&thread->history.last, copier);
        stack_chain_copy_rows(&thread->history.read, copier);
        wall_thread_copy_rows(&thread->wall, copier);
    }
}

void thread_table_copy_jits(struct thread_table *thread_table, struct copier *copier)
{
    // Not by `processes`: one that an exec has replaced lives on until its threads are dropped.
    SCOPED(map_deinit) struct map done = { 0 };
    map_for_each (entry, &thread_table->threads) {
        struct process *process = ((struct thread *)entry->value)->process;
        if (!map_get(&done, (uintptr_t)process))
            jit_copy_rows(&process->jit, copier);
        map_put(&done, (uintptr_t)process, process);
    }
}

void thread_table_end_batch(struct thread_table *thread_table, uint64_t time)
{
    size_t done = 0;
    for (; done < thread_table->exited.count; done++) {
        struct thread *thread = map_get(&thread_table->threads, thread_table->exited.items[done]);
        if (thread && thread->exited + LINGER_TIME > time)
            break;
        if (thread && thread->exited)
            drop_thread(thread_table, thread, time);
    }
    vector_erase(&thread_table->exited, 0, done);
}

void thread_table_finish(struct thread_table *thread_table, uint64_t time)
{
    SCOPED(vector_guard) VECTOR(struct thread *) threads = { 0 };
    map_for_each (entry, &thread_table->threads)
        vector_push(&threads, entry->value);
    vector_for_each (thread, &threads)
        drop_thread(thread_table, *thread, time);
}
