#include "record/family.h"

#include "base/alloc.h"
#include "source/procfs.h"

/** How long a thread is kept after its exit. */
#define LINGER_TIME (10 * NS_PER_MS)

static struct record_context *context_of(const struct family *family)
{
    return family->catalog->context;
}

static void destroy_thread(struct family *family, struct thread *thread)
{
    struct process *process = thread->process;
    if (--process->thread_count == 0) {
        if (map_get(&family->processes, process->pid) == process)
            map_remove(&family->processes, process->pid);
        process_destroy(process);
    }
    join_history_deinit(&thread->history);
    wall_thread_deinit(&thread->wall);
    free(thread);
}

void family_deinit(struct family *family)
{
    map_for_each (entry, &family->threads)
        destroy_thread(family, entry->value);
    map_deinit(&family->threads);
    map_deinit(&family->processes);
    vector_deinit(&family->exited);
    free(family->code_cache);
}

static void mark_exited(struct family *family, struct thread *thread, uint64_t time)
{
    if (thread->exited)
        return;
    thread->exited = MAX(time, 1);
    profile_change_thread(context_of(family)->profile, thread->id)->end =
        MAX(context_time(context_of(family), time), 1);
}

/** `time` is that of the end, unless the thread has exited before. */
static void drop_thread(struct family *family, struct thread *thread, uint64_t time)
{
    time = thread->exited ?: time;
    if (family->on_end)
        family->on_end(family->context, thread, time);
    if (thread->process->thread_count == 1)
        jit_finish(&thread->process->jit, (pid_t)thread->tid, time);
    map_remove(&family->threads, thread->tid);
    destroy_thread(family, thread);
}

/** `began`: the event is its beginning. `parent` may be NULL. */
static struct process *add_process(struct family *family, const struct event *event, bool began,
                                   const struct process *parent)
{
    const struct record_context *context = context_of(family);
    if (!family->code_cache)
        family->code_cache = xcalloc(1, sizeof *family->code_cache);
    struct process *process =
        process_create(family->catalog, family->code_cache, event->pid,
                       began ? context_unix_time(context, event->time) : 0, parent);
    map_put(&family->processes, event->pid, process);
    return process;
}

static struct process *find_process(struct family *family, const struct event *event)
{
    return map_get(&family->processes, event->pid) ?: add_process(family, event, false, NULL);
}

static struct thread *add_thread(struct family *family, const struct event *event,
                                 struct process *process, string_id name)
{
    process->thread_count++;
    const struct record_context *context = context_of(family);
    struct profile_thread stored = { event->pid, event->tid, name,
                                     .start = context_time(context, event->time) };
    // Its exit was lost, or an exec has ended it.
    struct thread *old = map_get(&family->threads, event->tid);
    if (old) {
        stored.cgroup = context->profile->threads.items[old->id].cgroup;
        mark_exited(family, old, event->time);
        drop_thread(family, old, event->time);
    }

    struct thread *thread = xcalloc(1, sizeof *thread);
    // Past the limit, the last thread stands for all that follow.
    thread->id = context->profile->threads.count < PROFILE_MAX_THREADS
                     ? profile_add_thread(context->profile, stored)
                     : PROFILE_MAX_THREADS - 1;
    thread->tid = event->tid;
    thread->process = process;
    map_put(&family->threads, event->tid, thread);
    return thread;
}

static string_id name_of(const struct family *family, uint32_t tid)
{
    const struct thread *thread = map_get(&family->threads, tid);
    return thread ? context_of(family)->profile->threads.items[thread->id].name : 0;
}

struct thread *family_thread(struct family *family, const struct event *event)
{
    struct thread *thread = map_get(&family->threads, event->tid);
    if (thread && thread->process->pid == event->pid)
        return thread;
    return add_thread(family, event, find_process(family, event), name_of(family, event->pid));
}

void family_on_fork(struct family *family, const struct event *event)
{
    uint32_t parent_pid = event->fork.parent_pid;
    struct process *process =
        event->pid == event->tid && event->pid != parent_pid
            ? add_process(family, event, true, map_get(&family->processes, parent_pid))
            : find_process(family, event);
    add_thread(family, event, process, name_of(family, event->fork.parent_tid));
}

void family_on_exec(struct family *family, const struct event *event)
{
    // A thread that isn't the leader takes over the leader's tid, and its own ends with no word.
    const struct process *old = map_get(&family->processes, event->pid);
    if (old && (old->thread_count > 1 || !map_get(&family->threads, event->tid)))
        map_for_each (entry, &family->threads) {
            struct thread *thread = entry->value;
            if (thread->process == old && !thread->exited) {
                mark_exited(family, thread, event->time);
                vector_push(&family->exited, thread->tid);
            }
        }
    string_id name = profile_intern_string(context_of(family)->profile, event->name);
    struct process *process = add_process(family, event, true, NULL);
    process->is_being_loaded = true;
    add_thread(family, event, process, name);
}

void family_on_name(struct family *family, const struct event *event)
{
    struct profile *profile = context_of(family)->profile;
    string_id name = profile_intern_string(profile, event->name);
    profile_change_thread(profile, family_thread(family, event)->id)->name = name;
}

void family_on_exit(struct family *family, const struct event *event)
{
    struct thread *thread = map_get(&family->threads, event->tid);
    if (!thread)
        return;
    mark_exited(family, thread, event->time);
    vector_push(&family->exited, event->tid);
}

static void add_mapping(const struct event *event, void *process)
{
    process_add_mapping(process, event);
}

void family_reread_mappings(struct family *family, uint64_t time)
{
    map_for_each (entry, &family->processes) {
        struct process *process = entry->value;
        procfs_tell_mappings((struct thread_id){ (pid_t)process->pid, process->tid }, time,
                             add_mapping, process);
    }
}

bool family_has_process(const struct family *family, uint32_t pid)
{
    const struct thread *leader = map_get(&family->threads, pid);
    if (leader && !leader->exited && leader->process->pid == pid)
        return true;
    map_for_each (entry, &family->threads) {
        const struct thread *thread = entry->value;
        if (thread->process->pid == pid && !thread->exited)
            return true;
    }
    return false;
}

void family_transfer_threads(struct family *family, struct transfer *transfer)
{
    map_for_each (entry, &family->threads) {
        struct thread *thread = entry->value;
        thread->id = transfer_thread(transfer, thread->id);
        stack_chain_transfer(&thread->history.last, transfer);
        stack_chain_transfer(&thread->history.read, transfer);
        wall_thread_transfer(&thread->wall, transfer);
    }
}

void family_transfer_jits(struct family *family, struct transfer *transfer)
{
    // Not by `processes`: one that an exec has replaced lives on until its threads are dropped.
    SCOPED(map_deinit) struct map done = { 0 };
    map_for_each (entry, &family->threads) {
        struct process *process = ((struct thread *)entry->value)->process;
        if (!map_get(&done, (uintptr_t)process))
            jit_transfer(&process->jit, transfer);
        map_put(&done, (uintptr_t)process, process);
    }
}

void family_end_batch(struct family *family, uint64_t time)
{
    size_t done = 0;
    for (; done < family->exited.count; done++) {
        struct thread *thread = map_get(&family->threads, family->exited.items[done]);
        if (thread && thread->exited + LINGER_TIME > time)
            break;
        if (thread && thread->exited)
            drop_thread(family, thread, time);
    }
    vector_erase(&family->exited, 0, done);
}

void family_finish(struct family *family, uint64_t time)
{
    SCOPED(vector_guard) VECTOR(struct thread *) threads = { 0 };
    map_for_each (entry, &family->threads)
        vector_push(&threads, entry->value);
    vector_for_each (thread, &threads)
        drop_thread(family, *thread, time);
}
