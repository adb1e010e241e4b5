#include "perf/data/off_cpu.h"

#include <stdlib.h>

#include "base/alloc.h"

#define FIRST_TIME_OF_SUMS (UINT64_MAX << 32)

bool off_cpu_decode(struct decoded *decoded)
{
    struct event *event = &decoded->event;
    struct sample_event *sample = &event->sample;
    struct cursor raw = cursor_over(decoded->raw);
    if (decoded->raw.size) {
        event->pid = cursor_u32(&raw);
        event->tid = cursor_u32(&raw);
        sample->weight = cursor_u64(&raw);
        uint64_t count = cursor_u64(&raw) - 1;
        cursor_skip(&raw, sizeof(uint64_t)); // PERF_CONTEXT_USER
        sample->user_chain = cursor_span(&raw, MIN(count, UINT16_MAX) * sizeof(uint64_t));
    }
    // All else is of the thread that left the CPU when this one got it back.
    bool has_chain = sample->user_chain.size;
    *sample =
        (struct sample_event){ sample->weight, .in_kernel = !has_chain,
                               .lacks_user_part = !has_chain, .user_chain = sample->user_chain };
    if (event->time >= FIRST_TIME_OF_SUMS)
        event->time = 0;
    return !raw.failed;
}

bool off_cpu_pass(struct off_cpu_threads *threads, struct event *event)
{
    if (event->type == EVENT_FORK || event->type == EVENT_NAME) {
        free(map_remove(&threads->pid_by_tid, event->tid));
        map_put(&threads->pid_by_tid, event->tid, xmemdup(&event->pid, sizeof event->pid));
    } else if (event->type == EVENT_SAMPLE) {
        // Some versions of perf swap the two ids in the sample of a long wait.
        const uint32_t *pid = map_get(&threads->pid_by_tid, event->pid);
        if (pid && *pid == event->tid) {
            event->tid = event->pid;
            event->pid = *pid;
        }
    }
    // The sums need the names and mappings of threads that have exited.
    return event->type != EVENT_EXIT;
}

void off_cpu_threads_deinit(struct off_cpu_threads *threads)
{
    map_free_all(&threads->pid_by_tid);
}
