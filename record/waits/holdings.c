#include "record/waits/holdings.h"

#include "base/clock.h"
#include "record/waits/entry.h"

/** Where its holders run is kept for longer: a short hold seldom gets a sample. */
#define LONG_MEMORY (30 * NS_PER_SECOND)
/** Rows come this much later at most, and a longer hold has no known holder. */
#define WAKER_PATIENCE (3 * NS_PER_SECOND)
#define MOST_NAPS 4096
/** A wait is divided among holders in up to so many slices, which are at least this long. */
#define MOST_SLICES 16
#define SHORTEST_SLICE NS_PER_MS
/** The snapshot of a wait that is told as an instant is no further from it. */
#define INSTANT_REACH (10 * NS_PER_MS)

void holdings_deinit(struct holdings *holdings)
{
    vector_deinit(&holdings->history);
    vector_deinit(&holdings->runs);
    vector_deinit(&holdings->naps);
    vector_deinit(&holdings->held_back);
}

void holdings_add(struct holdings *holdings, struct holding holding)
{
    holding.awaits_waker &= !holdings->has_given_up && holding.time > holdings->woken_at;
    if (holding.awaits_waker)
        holdings->awaits_since = MIN(holdings->awaits_since ?: UINT64_MAX, holding.time);
    size_t position = vector_count_up_to(&holdings->history, time, holding.time);
    vector_replace(&holdings->history, position, 0, &holding, 1);
}

struct holding *holdings_run_of(struct holdings *holdings, thread_id holder)
{
    vector_for_each (run, &holdings->runs)
        if (run->holder == holder)
            return run;
    vector_push(&holdings->runs, { .holder = holder });
    return &vector_last(&holdings->runs);
}

// Wakers.

/** The index of the first holding from `time` on. */
static size_t first_from(const struct holdings *holdings, uint64_t time)
{
    return time ? vector_count_up_to(&holdings->history, time, time - 1) : 0;
}

void holdings_expect_no_waker(struct holdings *holdings)
{
    if (holdings->awaits_since)
        vector_for_each (holding, &holdings->history)
            holding->awaits_waker = false;
    holdings->awaits_since = holdings->naps.count = 0;
}

void holdings_add_nap(struct holdings *holdings, struct nap nap)
{
    size_t first = first_from(holdings, MAX(nap.start, holdings->awaits_since));
    if (!holdings->awaits_since || first == holdings->history.count ||
        holdings->history.items[first].time > nap.end)
        return;
    vector_push(&holdings->naps, nap);
    if (holdings->naps.count > MOST_NAPS)
        holdings_expect_no_waker(holdings);
}

static stack_id stack_of_waker(struct holdings *holdings, const struct waker *waker, uint64_t time)
{
    vector_for_each (nap, &holdings->naps) {
        if (nap->thread != waker->thread || time < nap->start || time > nap->end)
            continue;
        if (nap->stack)
            holdings->habit = (struct habit){ waker->stack, nap->stack };
        return holdings->habit.wakes_in == waker->stack ? holdings->habit.naps_in
                                                        : waker->blocked_stack;
    }
    return waker->stack;
}

void holdings_add_waker(struct holdings *holdings, const struct waker *waker)
{
    holdings->woken_at = waker->time;
    holdings->has_given_up = false;
    if (!holdings->awaits_since)
        return;
    size_t first = first_from(holdings, holdings->awaits_since);
    holdings->awaits_since = 0;
    for (size_t i = first; i < holdings->history.count && !holdings->awaits_since; i++) {
        struct holding *holding = &holdings->history.items[i];
        if (!holding->awaits_waker)
            continue;
        if (holding->time > waker->time)
            holdings->awaits_since = holding->time;
        else if (holding->time < waker->since)
            holding->awaits_waker = false;
        else
            *holding = (struct holding){ holding->time, waker->thread,
                                         .stack = stack_of_waker(holdings, waker, holding->time) };
    }
    holdings->naps.count = 0;
}

// Rows.

/** The one that is nearest to `time`, of those from `start` to `end`; or NULL. */
static const struct holding *find_nearest(const struct holdings *holdings, uint64_t time,
                                          uint64_t start, uint64_t end)
{
    size_t count = vector_count_up_to(&holdings->history, time, time);
    const struct holding *all = holdings->history.items;
    const struct holding *before = count && all[count - 1].time >= start ? &all[count - 1] : NULL;
    const struct holding *after =
        count < holdings->history.count && all[count].time <= end ? &all[count] : NULL;
    return before && (!after || time - before->time <= after->time - time) ? before : after;
}

static uint64_t end_of(const struct lock_wait *wait)
{
    return wait->time + (wait->row.is_instant ? 0 : wait->row.weight);
}

/** Who had the lock at that time within the wait. */
static struct holding find_holding(struct holdings *holdings, const struct lock_wait *wait,
                                   uint64_t time)
{
    bool is_instant = wait->row.is_instant;
    const struct holding *found =
        is_instant ? NULL : find_nearest(holdings, time, wait->time, end_of(wait));
    // It is one part of a longer wait, or one instant.
    found = found
                ?: find_nearest(holdings, time,
                                time - MIN(time, is_instant ? INSTANT_REACH : HOLDINGS_MEMORY),
                                end_of(wait) + INSTANT_REACH);
    // The waiter itself has taken the lock just after the end of its wait.
    if (!found || wait->is_recalled || (found->holder == wait->row.thread && wait->has_ended))
        return (struct holding){ .holder = NO_THREAD };
    struct holding holding = *found;
    // Between waits, a lock is mostly free.
    uint64_t slack = is_instant ? SHORTEST_SLICE : 0;
    if (holding.holder == NO_THREAD &&
        (holding.time + slack < wait->time || holding.time > end_of(wait) + slack))
        holding.stack = STACK_ROOT;
    if (holding.holder != NO_THREAD && !holding.stack)
        holding.stack = holdings_run_of(holdings, holding.holder)->stack;
    return holding;
}

static void add_rows(struct holdings *holdings, const struct lock_wait *wait,
                     struct profile_waits *waits)
{
    uint64_t weight = wait->row.weight;
    uint64_t slices = wait->row.is_instant ? 1 : MIN(weight / SHORTEST_SLICE + 1, MOST_SLICES);
    for (uint64_t i = 0; i < slices; i++) {
        uint64_t from = portion(weight, i, slices), to = portion(weight, i + 1, slices);
        struct holding holding =
            find_holding(holdings, wait, MIN(wait->time + (from + to) / 2, end_of(wait)));
        if (i && vector_last(waits).holder == holding.holder &&
            vector_last(waits).holder_stack == holding.stack) {
            vector_last(waits).weight += to - from;
            continue;
        }
        struct profile_wait row = wait->row;
        row.time += from;
        row.weight = to - from;
        row.holder = holding.holder;
        row.holder_stack = holding.stack;
        vector_push(waits, row);
    }
}

static bool needs_waker(const struct holdings *holdings, const struct lock_wait *wait)
{
    return holdings->awaits_since && holdings->awaits_since <= end_of(wait) + INSTANT_REACH;
}

void holdings_divide(struct holdings *holdings, const struct lock_wait *wait,
                     struct profile_waits *waits)
{
    if (needs_waker(holdings, wait))
        vector_push(&holdings->held_back, *wait);
    else
        add_rows(holdings, wait, waits);
}

void holdings_release(struct holdings *holdings, bool all, struct profile_waits *waits)
{
    size_t kept = 0;
    vector_for_each (wait, &holdings->held_back) {
        if (!all && needs_waker(holdings, wait))
            holdings->held_back.items[kept++] = *wait;
        else
            add_rows(holdings, wait, waits);
    }
    holdings->held_back.count = kept;
}

void holdings_age(struct holdings *holdings, uint64_t time)
{
    if (holdings->awaits_since && holdings->awaits_since + WAKER_PATIENCE < time) {
        holdings_expect_no_waker(holdings);
        holdings->has_given_up = true;
    }
    uint64_t memory = HOLDINGS_MEMORY + (holdings->held_back.count ? WAKER_PATIENCE : 0);
    vector_erase(&holdings->history, 0, first_from(holdings, time - MIN(time, memory)));
    size_t kept = 0;
    vector_for_each (run, &holdings->runs)
        if (run->time + LONG_MEMORY > time)
            holdings->runs.items[kept++] = *run;
    holdings->runs.count = kept;
}

static void copy_holder(thread_id *thread, stack_id *stack, struct copier *copier)
{
    *thread = copy_thread(copier, *thread);
    *stack = copy_stack(copier, *stack);
}

void holdings_copy_rows(struct holdings *holdings, struct copier *copier)
{
    vector_for_each (holding, &holdings->history)
        copy_holder(&holding->holder, &holding->stack, copier);
    vector_for_each (run, &holdings->runs)
        copy_holder(&run->holder, &run->stack, copier);
    vector_for_each (nap, &holdings->naps)
        copy_holder(&nap->thread, &nap->stack, copier);
    holdings->habit.wakes_in = copy_stack(copier, holdings->habit.wakes_in);
    holdings->habit.naps_in = copy_stack(copier, holdings->habit.naps_in);
    vector_for_each (wait, &holdings->held_back) {
        copy_holder(&wait->row.thread, &wait->row.stack, copier);
        wait->row.name = copy_row(copier, ROWS(strings), wait->row.name);
    }
}
