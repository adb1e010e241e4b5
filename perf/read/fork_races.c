#include "perf/read/fork_races.h"

#include "base/clock.h"

/** How long a fork can take. */
#define FORK_DOUBT_NS (250 * NS_PER_MS)
/** Enabling very many events again leaves this many times as long for the rings. */
#define ENABLE_REST_FACTOR 10

void fork_races_init(struct fork_races *races, struct perf_events *perf, bool attached)
{
    *races = (struct fork_races){
        .perf = perf,
        .attach_doubt_until = attached ? clock_now() + FORK_DOUBT_NS : 0,
    };
}

void fork_races_deinit(struct fork_races *races)
{
    map_deinit(&races->forkers);
}

void fork_races_note_attach(struct fork_races *races)
{
    if (clock_now() >= races->attach_doubt_until)
        map_deinit(&races->forkers);
    races->attach_doubt_until = clock_now() + FORK_DOUBT_NS;
}

void fork_races_note_resume(struct fork_races *races)
{
    races->resume_doubt_until = clock_now() + FORK_DOUBT_NS;
}

/**
 * A child inherits events early in a fork, and shows in /proc late. One that was in between during
 * the attach has none. That can only be a watched thread's first fork, so watch that child as well.
 */
static void watch_first_child(struct fork_races *races, const struct event *fork)
{
    struct watched_thread *parent = map_get(&races->perf->threads_by_tid, fork->fork.parent_tid);
    if (!parent || map_get(&races->forkers, fork->fork.parent_tid) ||
        map_get(&races->perf->threads_by_tid, fork->tid))
        return;
    map_put(&races->forkers, fork->fork.parent_tid, parent);
    map_put(&races->forkers, fork->tid, parent); // or each generation would cast doubt on the next
    struct thread_id child = { (pid_t)fork->pid, (pid_t)fork->tid };
    // Nearly always it has inherited its events, so a failure is not worth the recording.
    (void)!perf_events_add(races->perf, child, parent->sampled);
}

void fork_races_note_fork(struct fork_races *races, const struct event *fork)
{
    if (fork->time < races->attach_doubt_until)
        watch_first_child(races, fork);
    races->child_may_be_off |= fork->time < races->resume_doubt_until;
}

// A fork copies an event's state before it links the copy to the event, so a resume in between
// leaves the copy off. A context switch can then hand that copy to the parent, and so to all later
// children.
void fork_races_enable_children(struct fork_races *races)
{
    uint64_t start = clock_now();
    if (!races->child_may_be_off || start < races->next_enable_at)
        return;
    races->child_may_be_off = false;
    perf_events_set_sampling(races->perf, true);
    uint64_t end = clock_now();
    races->next_enable_at = end + ENABLE_REST_FACTOR * (end - start);
}
