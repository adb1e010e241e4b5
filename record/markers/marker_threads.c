#include "record/markers/marker_threads.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "source/system/procfs.h"

void marker_threads_deinit(struct marker_threads *threads)
{
    vector_deinit(&threads->aliases);
    id_index_deinit(&threads->index);
}

/** 0 if unknown. */
static uint32_t pid_namespace_of(uint32_t tid)
{
    SCOPED(free_guard) char *path = procfs_path((pid_t)tid, "ns/pid");
    struct stat status;
    return system_stat(path, &status) ? (uint32_t)status.st_ino : 0;
}

/** 0 if unknown. */
static uint32_t innermost_tid(uint32_t tid)
{
    SCOPED(free_guard) char *status = procfs_text((pid_t)tid, "status");
    return procfs_innermost_id(status, "NSpid", 0);
}

static void add_alias(struct marker_threads *threads, struct thread_alias alias)
{
    id_index_add(&threads->index, hash_u64(alias.tid), threads->aliases.count);
    vector_push(&threads->aliases, alias);
}

void marker_threads_update(struct marker_threads *threads)
{
    const struct profile_thread *all = threads->profile->threads.items;
    size_t count = threads->profile->threads.count;
    threads->own_namespace = threads->own_namespace ?: pid_namespace_of((uint32_t)getpid());
    for (; threads->known < count; threads->known++)
        if (!all[threads->known].is_former_name)
            add_alias(threads, (struct thread_alias){ 0, all[threads->known].tid, threads->known });

    for (; threads->has_foreigners && threads->asked < count; threads->asked++) {
        const struct profile_thread *thread = &all[threads->asked];
        uint32_t pid_namespace = thread->end ? 0 : pid_namespace_of(thread->tid);
        if (marker_threads_is_foreign(threads, pid_namespace))
            add_alias(threads, (struct thread_alias){ pid_namespace, innermost_tid(thread->tid),
                                                      threads->asked });
    }
}

void marker_threads_copy_rows(struct marker_threads *threads, struct copier *copier)
{
    marker_threads_update(threads);
    id_index_deinit(&threads->index);
    size_t count = threads->aliases.count;
    threads->aliases.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct thread_alias alias = threads->aliases.items[i];
        alias.thread = renumbered(&copier->ids, ROWS(threads), alias.thread);
        if (alias.thread != NO_ROW)
            add_alias(threads, alias);
    }
    threads->known = copier->to->threads.count;
    threads->asked = threads->has_foreigners ? threads->known : 0;
}

/** How far `time` is from the thread's life. The clocks of markers and events differ a little. */
static uint64_t distance(const struct profile_thread *thread, uint64_t time)
{
    if (time < thread->start)
        return thread->start - time;
    return thread->end && time > thread->end ? time - thread->end : 0;
}

thread_id marker_threads_find(struct marker_threads *threads, uint32_t pid_namespace, uint32_t tid,
                              uint64_t time)
{
    if (!marker_threads_is_foreign(threads, pid_namespace)) {
        pid_namespace = 0;
    } else if (!threads->has_foreigners) {
        threads->has_foreigners = true;
        marker_threads_update(threads);
    }
    const struct profile_thread *all = threads->profile->threads.items;
    thread_id best = NO_THREAD;
    id_index_for_each_match (id, &threads->index, hash_u64(tid)) {
        const struct thread_alias *alias = &threads->aliases.items[id];
        if (alias->tid == tid && alias->pid_namespace == pid_namespace &&
            (best == NO_THREAD || distance(&all[alias->thread], time) < distance(&all[best], time)))
            best = alias->thread;
    }
    return best;
}
