#include "perf/read/merge.h"

#include "base/alloc.h"

void merger_init(struct merger *merger, struct perf_events *perf, struct stack_reach *reach)
{
    size_t count = perf->channels.count;
    int64_t clock_offset = procfs_clock_offset(0);
    *merger = (struct merger){ xcalloc(count, sizeof *merger->inboxes), .count = count };
    for (size_t i = 0; i < count; i++)
        inbox_init(&merger->inboxes[i], perf, i, reach, clock_offset);
}

void merger_deinit(struct merger *merger)
{
    for (size_t i = 0; i < merger->count; i++)
        inbox_deinit(&merger->inboxes[i]);
    vector_deinit(&merger->due);
    free(merger->inboxes);
}

/** Returns whether the channel has a letter up to `limit`. */
static bool peek(struct merger *merger, size_t channel, uint64_t limit, struct due_inbox *ret)
{
    const struct letter *letter = inbox_peek(&merger->inboxes[channel]);
    *ret = (struct due_inbox){ letter ? letter->decoded.event.time : 0, channel };
    return letter && ret->time <= limit;
}

/** Puts `moved` at `at`, or below it. */
static void sift_down(struct merger *merger, size_t at, struct due_inbox moved)
{
    struct due_inbox *heap = merger->due.items;
    for (size_t child; (child = 2 * at + 1) < merger->due.count; at = child) {
        child += child + 1 < merger->due.count && heap[child + 1].time < heap[child].time;
        if (moved.time <= heap[child].time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

uint64_t merger_run(struct merger *merger, uint64_t limit, uint64_t spare_from,
                    letter_handler *deliver, void *context)
{
    uint64_t began = limit;
    for (size_t i = 0; i < merger->count; i++) {
        struct inbox *inbox = &merger->inboxes[i];
        limit = inbox_is_crowded(inbox, began) && spare_from != MERGE_ALL
                    ? MIN(limit, inbox->filled_until)
                    : inbox_fill_up_to(inbox, limit, spare_from);
    }
    struct due_inbox next;
    for (size_t i = 0; i < merger->count; i++)
        if (peek(merger, i, limit, &next))
            vector_push(&merger->due, next);
    for (size_t i = merger->due.count / 2; i--;)
        sift_down(merger, i, merger->due.items[i]);
    while (merger->due.count) {
        size_t channel = merger->due.items[0].channel;
        deliver(context, channel, inbox_peek(&merger->inboxes[channel]));
        inbox_pop(&merger->inboxes[channel]);
        if (!peek(merger, channel, limit, &next))
            next = merger->due.items[--merger->due.count];
        sift_down(merger, 0, next);
    }
    return limit;
}
