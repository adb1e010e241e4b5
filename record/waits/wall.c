#include "record/waits/wall.h"

#include "base/alloc.h"
#include "record/stacks/stacker.h"
#include "source/system/snapshot.h"

/** How much of a busy thread's time is summed up before it goes into the profile. */
#define WINDOW (50 * NS_PER_MS)
/** No sum reaches across a state this long, so filters by time and by marker find it in place. */
#define LONG_STATE (10 * NS_PER_MS)
/** How often a window ends for threads that do nothing: less often, the more there are. */
#define SWEEP_INTERVAL_PER_THREAD (5 * NS_PER_MS)
#define LONGEST_SWEEP_INTERVAL (500 * NS_PER_MS)
/** Waits that were missed look this long for one that was caught. */
#define MISSED_PATIENCE (400 * NS_PER_MS)
/** For how long after a thread blocks the source is asked to hurry. */
#define HURRY_TIME (100 * NS_PER_MS)

struct wall {
    struct record_context *context;
    struct stacker *stacker;
    struct thread_table *thread_table;
    measure_id measure;
    /** The tids of the threads that have done something lately. */
    struct u32_vector active;
    uint64_t last_round;
    uint64_t last_sweep;
    uint64_t hurry_until;
    struct snapshot snapshot;
};

struct wall *wall_create(struct stacker *stacker, struct thread_table *thread_table)
{
    struct wall *wall = xcalloc(1, sizeof *wall);
    wall->context = stacker->module_table->context;
    wall->stacker = stacker;
    wall->thread_table = thread_table;
    wall->measure = profile_add_wall_time(wall->context->profile);
    return wall;
}

void wall_destroy(struct wall *wall)
{
    if (!wall)
        return;
    vector_deinit(&wall->active);
    free(wall);
}

static struct profile_sample labelled(struct wall *wall, stack_id stack, enum sample_state state,
                                      const char *label)
{
    frame_id frame = module_table_label(wall->stacker->module_table, label);
    return (struct profile_sample){ .stack =
                                        profile_intern_stack(wall->context->profile, stack, frame),
                                    .state = state,
                                    .measure = wall->measure };
}

static struct wall_share *add_to_stretch(struct wall_thread *thread, uint32_t stretch,
                                         struct profile_sample like, uint64_t start,
                                         uint64_t duration)
{
    vector_for_each (share, &thread->shares)
        if (share->sample.stack == like.stack && share->stretch == stretch) {
            share->sample.time = MIN(share->sample.time, start);
            share->sample.weight += duration;
            return share;
        }
    like.time = start;
    like.weight = duration;
    vector_push(&thread->shares, { .sample = like, .stretch = stretch });
    return &vector_last(&thread->shares);
}

static struct wall_share *add_share(struct wall_thread *thread, struct profile_sample like,
                                    uint64_t start, uint64_t duration)
{
    return add_to_stretch(thread, thread->stretch, like, start, duration);
}

static void add_missed(struct wall_thread *thread, uint64_t duration)
{
    if (!thread->missed.count || vector_last(&thread->missed).stretch != thread->stretch)
        vector_push(&thread->missed, { .since = thread->since, .stretch = thread->stretch });
    vector_last(&thread->missed).duration += duration;
}

static void add_runnable(struct wall *wall, struct wall_thread *thread, uint64_t start,
                         uint64_t duration)
{
    add_share(thread, labelled(wall, STACK_ROOT, SAMPLE_RUNNABLE, "[runnable]"), start, duration);
    thread->runnable_total += duration;
}

/** Accounts for the time up to `until`. `leaves`: the thread's state ends then. */
static void advance(struct wall *wall, struct wall_thread *thread, uint64_t until, bool leaves)
{
    if (until <= thread->since)
        return;
    uint64_t duration = until - thread->since;
    bool is_long = until - thread->entered >= LONG_STATE;
    thread->stretch += is_long;
    if (thread->state != THREAD_BLOCKED && wall->context->source->polls_states) {
        thread->awake += (int64_t)duration;
    } else if (thread->state == THREAD_RUNNING) {
        thread->unseen += (int64_t)duration;
    } else if (thread->state == THREAD_RUNNABLE) {
        add_runnable(wall, thread, thread->since, duration);
    } else if (thread->seen_at >= thread->entered && thread->seen_at <= until) {
        // Of the waits as long as this, the share that is missed is 1 - length / gap.
        struct wall_share *share = add_share(thread, thread->seen, thread->since, duration);
        uint64_t length = until - thread->entered;
        share->claim += leaves && length < thread->seen_gap ? thread->seen_gap - length : 0;
    } else if (leaves || thread->seen_at < thread->entered) {
        add_missed(thread, duration);
    } else {
        return; // later events will tell whether the snapshot is of this wait
    }
    thread->since = until;
    thread->stretch += is_long;
}

/** The time that the thread has waited for a CPU in its whole life; 0 if unknown. */
static uint64_t scheduler_delay(const struct thread *thread)
{
    struct thread_id id = { (pid_t)thread->process->pid, (pid_t)thread->tid };
    return procfs_run_counts(id).delay_ns;
}

static uint64_t portion(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((__uint128_t)amount * part / whole) : 0;
}

static void give_to_claims(struct wall_thread *thread, struct missed_waits *missed)
{
    uint64_t claims = 0;
    vector_for_each (share, &thread->shares)
        claims += share->claim;
    for (size_t i = 0; claims; i++) {
        struct wall_share share = thread->shares.items[i];
        uint64_t given = portion(missed->duration, share.claim, claims);
        if (given)
            add_to_stretch(thread, missed->stretch, share.sample, missed->since, given);
        missed->duration -= given;
        claims -= share.claim;
    }
}

static void spread_missed(struct wall *wall, struct wall_thread *thread, bool is_final)
{
    size_t kept = 0;
    vector_for_each (missed, &thread->missed) {
        give_to_claims(thread, missed);
        if (missed->duration && (is_final || thread->since > missed->since + MISSED_PATIENCE))
            add_to_stretch(thread, missed->stretch,
                           labelled(wall, STACK_ROOT, SAMPLE_BLOCKED, "[blocked: unknown]"),
                           missed->since, missed->duration);
        else if (missed->duration)
            thread->missed.items[kept++] = *missed;
    }
    thread->missed.count = kept;
}

static uint64_t blocked_time(const struct wall_thread *thread)
{
    uint64_t blocked = 0;
    vector_for_each (share, &thread->shares)
        blocked += share->sample.state == SAMPLE_BLOCKED ? share->sample.weight : 0;
    return blocked;
}

/** Shortens all waits alike, by at most `amount` in all. Returns by how much. */
static uint64_t shorten_waits(struct wall_thread *thread, uint64_t amount)
{
    uint64_t blocked = blocked_time(thread);
    uint64_t total = 0;
    vector_for_each (share, &thread->shares) {
        if (share->sample.state != SAMPLE_BLOCKED)
            continue;
        uint64_t taken = portion(MIN(amount, blocked), share->sample.weight, blocked);
        share->sample.weight -= taken;
        total += taken;
    }
    return total;
}

/** Awake and not running, a thread was runnable. If it ran for longer, that was between looks. */
static void settle_awake(struct wall *wall, struct wall_thread *thread)
{
    if (thread->awake > 0) {
        add_runnable(wall, thread, thread->opened, (uint64_t)thread->awake);
        thread->awake = 0;
    } else if (thread->awake < 0) {
        thread->awake += (int64_t)shorten_waits(thread, (uint64_t)-thread->awake);
    }
}

/** No event tells of a wake-up, so the wait for a CPU that follows one has passed as blocked. */
static void move_wakeup_delay(struct wall *wall, struct thread *owner)
{
    struct wall_thread *thread = &owner->wall;
    if (!thread->has_woken || !blocked_time(thread))
        return;
    thread->has_woken = false;
    uint64_t delay = scheduler_delay(owner);
    uint64_t moved = shorten_waits(thread, delay - MIN(delay, thread->runnable_total));
    add_runnable(wall, thread, thread->since - moved, moved);
}

static void add_unseen(struct wall *wall, struct wall_thread *thread, bool is_final)
{
    // Some of it belongs to the sample that is yet to come.
    const struct source *source = wall->context->source;
    uint64_t reach = (1 + source->most_skips_a_sample) * (NS_PER_SECOND / source->hz);
    int64_t unseen = thread->unseen - (is_final ? 0 : (int64_t)reach);
    if (unseen <= 0)
        return;
    const char *label = source->samples_kernel ? "[unsampled]" : KERNEL_NAME;
    add_share(thread, labelled(wall, STACK_ROOT, SAMPLE_UNSEEN, label), thread->opened,
              (uint64_t)unseen);
    thread->unseen -= unseen;
}

static void flush(struct wall *wall, struct thread *owner, uint64_t time, bool is_final)
{
    struct wall_thread *thread = &owner->wall;
    advance(wall, thread, time, is_final);
    spread_missed(wall, thread, is_final);
    settle_awake(wall, thread);
    move_wakeup_delay(wall, owner);
    add_unseen(wall, thread, is_final);
    vector_for_each (share, &thread->shares) {
        share->sample.time = context_time(wall->context, share->sample.time);
        share->sample.thread = owner->id;
        if (share->sample.weight && !wall->context->pauses.is_paused)
            vector_push(&wall->context->profile->samples, share->sample);
    }
    thread->shares.count = 0;
    thread->opened = time;
}

static void list_as_active(struct wall *wall, struct thread *owner)
{
    if (!owner->wall.is_listed)
        vector_push(&wall->active, owner->tid);
    owner->wall.is_listed = true;
}

static void enter(struct wall *wall, struct thread *owner, enum thread_state state,
                  const struct event *event)
{
    struct wall_thread *thread = &owner->wall;
    list_as_active(wall, owner);
    if (!thread->since) {
        thread->since = thread->opened = event->time;
        thread->runnable_total = event->type == EVENT_FORK ? 0 : scheduler_delay(owner);
    } else if (state == thread->state) {
        return;
    }
    advance(wall, thread, event->time, true);
    thread->has_woken |= thread->state == THREAD_BLOCKED;
    thread->state = state;
    thread->entered = event->time;

    if (state == THREAD_BLOCKED)
        wall->hurry_until = event->time + HURRY_TIME;
}

static void count_cpu_time(struct wall *wall, const struct event *event)
{
    struct thread *owner = map_get(&wall->thread_table->threads, event->tid);
    if (!owner || !owner->wall.since)
        return;
    owner->wall.unseen += (int64_t)event->cpu_ns;
    owner->wall.awake -= (int64_t)event->cpu_ns;
}

void wall_on_event(struct wall *wall, const struct event *event)
{
    if (event->type == EVENT_CPU_TIME)
        count_cpu_time(wall, event);
    const struct profile_facts *facts = &wall->context->profile->facts;
    bool is_sampling = facts->ready && context_time(wall->context, event->time) >= facts->ready_ns;
    bool tells_state = event->type == EVENT_SWITCH || event->type == EVENT_SAMPLE ||
                       (is_sampling && (event->type == EVENT_FORK || event->type == EVENT_EXEC));
    struct thread *thread = tells_state ? thread_table_find(wall->thread_table, event) : NULL;
    if (!thread || thread->exited)
        return;
    if (event->type == EVENT_SWITCH)
        enter(wall, thread, event->state, event);
    else
        enter(wall, thread, event->type == EVENT_FORK ? THREAD_RUNNABLE : THREAD_RUNNING, event);
    if (event->type == EVENT_SAMPLE)
        thread->wall.unseen -= (int64_t)event->sample.weight;
}

static bool needs_snapshot(const struct thread *owner)
{
    const struct wall_thread *thread = &owner->wall;
    // A snapshot is ahead of the events, so it may have met code whose mapping was yet to be told.
    bool came_early = thread->seen.kind == STACK_KIND_BROKEN && thread->seen_for < thread->entered;
    return !owner->exited && thread->state == THREAD_BLOCKED && !thread->was_refused &&
           (thread->seen_at < thread->entered || came_early);
}

static void take_snapshot(struct wall *wall, struct thread *owner, uint64_t time)
{
    struct wall_thread *thread = &owner->wall;
    struct snapshot *snapshot = &wall->snapshot;
    enum snapshot_result result = snapshot_take(
        snapshot, (struct thread_id){ (pid_t)owner->process->pid, (pid_t)owner->tid });
    if (result == SNAPSHOT_REFUSED) {
        thread->was_refused = true;
        profile_note(wall->context->profile, NOTE_RECORDING, 0,
                     "sps may not look at where threads are blocked",
                     "Let sps start the program, or see 'sps doctor' on tracing.");
    }
    if (result != SNAPSHOT_TAKEN)
        return;

    const char *call = snapshot->syscall;
    enum stack_kind kind;
    stack_id stack = stacker_still_stack(wall->stacker, owner, &snapshot->event, &kind);
    SCOPED(free_guard) char *label = xasprintf("[blocked: %s]", *call ? call : "no system call");
    thread->seen = labelled(wall, stack, SAMPLE_BLOCKED, label);
    thread->seen.kind = kind;
    thread->seen_at = snapshot->event.time;
    thread->seen_gap = time - wall->last_round;
    thread->seen_for = thread->entered;
}

bool wall_end_batch(struct wall *wall, uint64_t time)
{
    size_t kept = 0;
    vector_for_each (tid, &wall->active) {
        struct thread *owner = map_get(&wall->thread_table->threads, *tid);
        if (!owner || !owner->wall.is_listed || owner->exited)
            continue;
        struct wall_thread *thread = &owner->wall;
        if (needs_snapshot(owner))
            take_snapshot(wall, owner, time);
        if (time >= thread->opened + WINDOW) {
            flush(wall, owner, time, false);
            thread->is_listed = needs_snapshot(owner);
        }
        if (thread->is_listed)
            wall->active.items[kept++] = *tid;
    }
    wall->active.count = kept;
    wall->last_round = time;

    uint64_t interval =
        MIN(wall->thread_table->threads.count * SWEEP_INTERVAL_PER_THREAD, LONGEST_SWEEP_INTERVAL);
    if (time >= wall->last_sweep + MAX(interval, WINDOW)) {
        wall->last_sweep = time;
        map_for_each (entry, &wall->thread_table->threads) {
            struct thread *owner = entry->value;
            if (owner->wall.since && !owner->wall.is_listed && !owner->exited)
                flush(wall, owner, time, false);
        }
    }
    return time < wall->hurry_until;
}

void wall_end_thread(struct wall *wall, struct thread *thread, uint64_t time)
{
    if (thread->wall.since)
        flush(wall, thread, time, true);
}

static void start_afresh(struct wall *wall, struct thread *owner, uint64_t time)
{
    struct wall_thread *thread = &owner->wall;
    char state = procfs_state((struct thread_id){ (pid_t)owner->process->pid, (pid_t)owner->tid });
    thread->state = state == 'R' ? THREAD_RUNNING : THREAD_BLOCKED;
    thread->since = thread->opened = thread->entered = time;
    thread->unseen = thread->awake = 0;
    thread->runnable_total = scheduler_delay(owner);
    list_as_active(wall, owner);
}

void wall_cut(struct wall *wall, uint64_t time, bool was_deaf)
{
    map_for_each (entry, &wall->thread_table->threads) {
        struct thread *owner = entry->value;
        wall_end_thread(wall, owner, owner->exited ?: time);
        if (was_deaf && !owner->exited)
            start_afresh(wall, owner, time);
    }
}

void wall_thread_copy_rows(struct wall_thread *thread, struct copier *copier)
{
    thread->seen.stack = copy_stack(copier, thread->seen.stack);
    vector_for_each (share, &thread->shares)
        share->sample.stack = copy_stack(copier, share->sample.stack);
}
