#include "profile/query/call_walk.h"

#include "base/alloc.h"

struct thread_walk {
    struct call_event next;
    struct step_reader *reader;
    /** Borrowed. */
    struct time_ranges times;
    /** The first of `times` that is not over. */
    size_t next_time;
    struct call_step step;
    /** Of the calls that were open before `step`: how many are kept, and how many were told of. */
    size_t kept;
    size_t told;
    /** By depth among the open calls that are shown: the self time of their hidden callees. */
    struct u64_vector hidden_self;
};

static bool touches_kept_time(struct thread_walk *walk)
{
    const struct time_range *times = walk->times.items;
    while (walk->next_time < walk->times.count && times[walk->next_time].to <= walk->step.since)
        walk->next_time++;
    return walk->next_time < walk->times.count && times[walk->next_time].from < walk->step.time;
}

/** Returns false for a call that is hidden. */
static bool tell(struct thread_walk *walk, struct query *query, struct single_call call,
                 bool is_exit)
{
    struct u64_vector *open = &walk->hidden_self;
    if (!resolver_shows_call(&query->resolver, call.stack)) {
        if (is_exit && open->count)
            vector_last(open) += call.self;
        return false;
    }
    if (is_exit)
        call.self += open->items[--open->count];
    call.depth = (uint32_t)open->count;
    if (!is_exit)
        vector_push(open, 0);
    walk->next =
        (struct call_event){ is_exit, query_path(query, call.stack), call, walk->reader->thread };
    return true;
}

/** An entry is held back until some time under it turns out to be kept. */
static bool advance(struct thread_walk *walk, struct query *query)
{
    struct step_reader *reader = walk->reader;
    struct call_step *step = &walk->step;
    for (;;) {
        while (walk->told < walk->kept)
            if (tell(walk, query, reader->open.items[walk->told++], false))
                return true;
        if (step->left && step->left->depth < walk->told) {
            walk->kept = --walk->told;
            if (tell(walk, query, *step->left, true))
                return true;
        }
        size_t depth = reader->open.count;
        if ((!walk->told && walk->next_time == walk->times.count) ||
            !step_reader_next(reader, step))
            return false;
        if (touches_kept_time(walk) && depth > walk->kept && step->running &&
            query->admitted_threads.items[step->thread] && query_stack_passes(query, step->running))
            walk->kept = depth;
    }
}

static void thread_walk_destroy(struct thread_walk *walk)
{
    step_reader_close(walk->reader);
    vector_deinit(&walk->hidden_self);
    free(walk);
}

static bool is_earlier(const struct thread_walk *a, const struct thread_walk *b)
{
    return call_event_time(&a->next) < call_event_time(&b->next);
}

static void sift_down(struct call_walk *walk, size_t at)
{
    struct thread_walk **heap = walk->threads.items;
    for (size_t child; (child = 2 * at + 1) < walk->threads.count; at = child) {
        child += child + 1 < walk->threads.count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], heap[at]))
            return;
        struct thread_walk *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

void call_walk_init(struct call_walk *walk, struct query *query, thread_id thread)
{
    *walk = (struct call_walk){ .query = query };
    step_readers_init(&walk->readers, query->profile);
    query_kept_cover(query, &walk->times);
    vector_for_each (reader, &walk->readers) {
        if (thread != NO_THREAD && thread != reader->thread)
            continue;
        struct thread_walk *added = xcalloc(1, sizeof *added);
        added->reader = reader;
        added->times = *span_cover_of_any_name(&walk->times, reader->tenures);
        if (advance(added, query))
            vector_push(&walk->threads, added);
        else
            thread_walk_destroy(added);
    }
    for (size_t at = walk->threads.count / 2; at--;)
        sift_down(walk, at);
}

void call_walk_deinit(struct call_walk *walk)
{
    vector_for_each (thread, &walk->threads)
        thread_walk_destroy(*thread);
    vector_deinit(&walk->threads);
    span_cover_deinit(&walk->times);
    step_readers_deinit(&walk->readers);
}

bool call_walk_next(struct call_walk *walk, struct call_event *ret)
{
    if (!walk->threads.count)
        return false;
    struct thread_walk **first = walk->threads.items;
    *ret = (*first)->next;
    if (!advance(*first, walk->query)) {
        thread_walk_destroy(*first);
        *first = first[--walk->threads.count];
    }
    sift_down(walk, 0);
    return true;
}

static int compare_durations(const void *left, const void *right)
{
    const struct call_event *a = left, *b = right;
    return COMPARE(b->call.duration, a->call.duration) ?: COMPARE(a->call.depth, b->call.depth);
}

static int compare_starts(const void *left, const void *right)
{
    const struct call_event *a = left, *b = right;
    if (a->own_row != b->own_row)
        return COMPARE(a->own_row, b->own_row);
    return COMPARE(a->call.start, b->call.start) ?: COMPARE(a->call.depth, b->call.depth);
}

/** Returns the duration below which no call can be among the longest any more. */
static uint64_t keep_longest(struct call_events *events, size_t limit)
{
    if (events->count <= limit)
        return 0;
    vector_sort(events, compare_durations);
    events->count = limit;
    return events->items[limit].call.duration + 1;
}

uint64_t query_longest_calls(struct query *query, size_t limit, struct call_events *ret)
{
    SCOPED(call_walk_deinit) struct call_walk walk;
    call_walk_init(&walk, query, NO_THREAD);
    uint64_t all = 0, least = 0;
    ret->count = 0;
    for (struct call_event event; call_walk_next(&walk, &event);) {
        all += event.is_exit;
        if (!event.is_exit || event.call.duration < least)
            continue;
        vector_push(ret, event);
        if (ret->count / 2 > limit)
            least = keep_longest(ret, limit);
    }
    keep_longest(ret, limit);
    vector_sort(ret, compare_starts);
    return all;
}

void query_each_stretch(struct query *query, struct time_range time,
                        void (*visit)(const struct profile_sample *stretch, path_id path,
                                      void *context),
                        void *context)
{
    SCOPED(step_readers_deinit) struct step_readers readers;
    step_readers_init(&readers, query->profile);
    vector_for_each (reader, &readers) {
        for (struct call_step step;
             step_reader_next(reader, &step) && (!time.to || step.since < time.to);) {
            uint64_t from = MAX(step.since, time.from), to = MIN(step.time, time.to ?: UINT64_MAX);
            if (step.running && query->spans.count && from < to)
                to = from + span_cover_length(&query->spans, reader->thread, from, to);
            if (!step.running || from >= to)
                continue;
            struct profile_sample stretch = {
                .time = from, .weight = to - from, .stack = step.running, .thread = step.thread
            };
            path_id path = query_keep_in(query, &stretch, time).path;
            if (path)
                visit(&stretch, path, context);
        }
        step_reader_close(reader);
    }
}
