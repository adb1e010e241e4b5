#include "session/resident.h"

#include "base/alloc.h"
#include "base/map.h"
#include "source/heap/heap.h"
#include "source/system/procfs.h"

#define SHORTEST_PAUSE (5 * NS_PER_MS)
#define LONGEST_PAUSE NS_PER_SECOND
/** A timeline shows about this many looks, however long the run was. */
#define LOOKS_SO_FAR 50
/** With many processes, the looks take no more than one part in so many of the time. */
#define TIME_PER_WORK 1000
#define THRIFT 10

/** It asks a thread that lives, as the leader may have ended. */
static uint64_t resident_bytes(const struct profile_thread *thread, uint64_t own_shared_bytes)
{
    SCOPED(free_guard) char *status = procfs_text((pid_t)thread->tid, "status");
    uint64_t all = procfs_field(status, "VmRSS", 10, 0) * KIB;
    uint64_t shared = procfs_field(status, "RssShmem", 10, 0) * KIB;
    return all - MIN(all, MIN(shared, own_shared_bytes));
}

void resident_watch_step(struct resident_watch *watch, struct profile *profile, uint64_t now)
{
    if (now < watch->next_look || !profile->threads.count)
        return;
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID), bytes = 0;
    uint64_t own_shared_bytes = watch->heap ? heap_source_shared_bytes(watch->heap) : 0;
    SCOPED(map_deinit) struct map seen = { 0 };
    vector_for_each (thread, &profile->threads) {
        if (thread->end || map_get(&seen, thread->pid))
            continue;
        map_put(&seen, thread->pid, thread);
        bytes += resident_bytes(thread, own_shared_bytes);
    }
    if (bytes != watch->bytes)
        vector_push(&profile->residents, { now, bytes });
    watch->bytes = bytes;
    watch->first_look = watch->first_look ?: now;
    uint64_t work = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    uint64_t pause = MIN(SHORTEST_PAUSE + (now - watch->first_look) / LOOKS_SO_FAR, LONGEST_PAUSE);
    pause = MAX(pause, seen.count > 1 ? work * TIME_PER_WORK : 0);
    watch->next_look = now + pause * (watch->is_thrifty ? THRIFT : 1);
}
