#include "record/stacks/lookahead.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "record/stacks/worker_pool.h"

/** Walking this much takes some ten times as long as waking a thread. */
#define BYTES_PER_THREAD (2 * MIB)
/** Interning stays with one thread, which more helpers would only wait for. */
#define MAX_HELPERS 7
/** Neighbours share their outer frames, and so their cached steps. */
#define SAMPLES_PER_CLAIM 16

struct head_start {
    const struct event *sample;
    /** As it was during the walk. */
    struct code_space space;
    struct unwind_lead lead;
    /** Where its frames are: their vector moves while it grows. */
    size_t member;
    size_t first_frame;
};

struct lookahead {
    const struct timeline *timeline;
    struct worker_pool *pool;
    VECTOR(struct head_start) starts;
    size_t taken;
    VECTOR(struct unwind_frame) frames[1 + MAX_HELPERS];

    // Of the run in progress.
    const struct map *processes;
    const struct unwinder *unwinder;
    _Atomic size_t claimed;
};

struct lookahead *lookahead_create(const struct timeline *timeline)
{
    struct lookahead *lookahead = xcalloc(1, sizeof *lookahead);
    lookahead->timeline = timeline;
    lookahead->pool = worker_pool_create();
    return lookahead;
}

void lookahead_destroy(struct lookahead *lookahead)
{
    if (!lookahead)
        return;
    worker_pool_destroy(lookahead->pool);
    vector_deinit(&lookahead->starts);
    for (size_t i = 0; i < ARRAY_SIZE(lookahead->frames); i++)
        vector_deinit(&lookahead->frames[i]);
    free(lookahead);
}

size_t lookahead_helpers(size_t backlog_bytes, size_t cpus)
{
    size_t threads = MIN(backlog_bytes / BYTES_PER_THREAD, cpus);
    return threads > 1 ? MIN(threads - 1, MAX_HELPERS) : 0;
}

static void walk_ahead(struct lookahead *lookahead, size_t member, struct unwinder *reader,
                       struct unwind_stack *stack, struct head_start *start)
{
    struct process *process = map_get(lookahead->processes, start->sample->pid);
    struct unwind_input input;
    if (!process || !process_read_sample(process, &start->sample->sample, &input))
        return;
    __auto_type frames = &lookahead->frames[member];
    start->space = process->space;
    start->lead = unwinder_lead(reader, &input, stack);
    start->member = member;
    start->first_frame = frames->count;
    vector_append(frames, start->lead.frames, start->lead.count);
}

static void work(void *context, size_t member)
{
    struct lookahead *lookahead = context;
    SCOPED(unwinder_guard) struct unwinder *reader = unwinder_create_reader(lookahead->unwinder);
    struct unwind_stack stack = { 0 };
    size_t count = lookahead->starts.count;
    for (size_t first; (first = atomic_fetch_add(&lookahead->claimed, SAMPLES_PER_CLAIM)) < count;)
        for (size_t i = first; i < MIN(first + SAMPLES_PER_CLAIM, count); i++)
            walk_ahead(lookahead, member, reader, &stack, &lookahead->starts.items[i]);
    vector_deinit(&stack.frames);
}

static size_t own_cpus(void)
{
    cpu_set_t cpus; // too small only for a machine that has plenty
    return sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : (size_t)CPU_COUNT(&cpus);
}

void lookahead_run(struct lookahead *lookahead, const struct backlog *backlog,
                   const struct map *processes, const struct unwinder *unwinder)
{
    size_t helpers = lookahead_helpers(backlog->bytes, own_cpus());
    if (!helpers)
        return;
    uint64_t started = clock_now();
    vector_for_each (sample, &backlog->samples)
        vector_push(&lookahead->starts, { .sample = *sample });
    lookahead->processes = processes;
    lookahead->unwinder = unwinder;
    lookahead->claimed = 0;
    worker_pool_run(lookahead->pool, helpers, work, lookahead);
    SCOPED(free_guard) char *detail = xasprintf("%zu threads", 1 + helpers);
    timeline_mark(lookahead->timeline, "sps:backlog", detail, started, clock_now());
}

struct unwind_lead lookahead_take(struct lookahead *lookahead, const struct event *sample,
                                  const struct process *process)
{
    while (lookahead->taken < lookahead->starts.count) {
        struct head_start *start = &lookahead->starts.items[lookahead->taken++];
        if (start->sample != sample)
            continue;
        if (!start->lead.count || start->space.generation != process->space.generation ||
            start->space.jit_generation != process->space.jit_generation)
            break;
        start->lead.frames = lookahead->frames[start->member].items + start->first_frame;
        return start->lead;
    }
    return (struct unwind_lead){ 0 };
}

void lookahead_forget(struct lookahead *lookahead)
{
    lookahead->starts.count = lookahead->taken = 0;
    for (size_t i = 0; i < ARRAY_SIZE(lookahead->frames); i++)
        lookahead->frames[i].count = 0;
}
