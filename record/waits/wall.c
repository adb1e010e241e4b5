#include "record/waits/wall.h"

#include "base/alloc.h"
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

/** Time in one state and stack that is not in the profile yet. */
struct wall_share {
    /** Its weight is the time. */
    struct profile_sample sample;
    /** Its claim to the time of the waits that were missed. */
    uint64_t claim;
    uint32_t stretch;
};

/** Time blocked with no snapshot. */
struct missed_waits {
    uint64_t since;
    uint64_t duration;
    uint32_t stretch;
};

struct wall_thread {
    /** The time up to which it is accounted for, and its state since. */
    uint64_t since;
    enum thread_state state;
    /** When that state began. */
    uint64_t entered;
    /** It is in the list of active threads. */
    bool is_listed;
    /** We have no right to a snapshot. */
    bool was_refused;

    /** The latest snapshot: its time (else 0), what it showed, and the time since the last. */
    uint64_t seen_at;
    struct profile_sample seen;
    uint64_t seen_gap;
    /** The start of the wait that it was taken for. It may show a later one. */
    uint64_t seen_for;

    VECTOR(struct wall_share) shares;
    /** When the first of the shares began. */
    uint64_t opened;
    /** Time is summed up only within a stretch: one long state, or the short ones between two. */
    uint32_t stretch;
    VECTOR(struct missed_waits) missed;
    /** Time on a CPU less the weight of the samples. */
    int64_t unseen;
    /** Where states are polled: the time that it was not blocked, less its CPU time. */
    int64_t awake;
    /** Time that is known to have been spent waiting for a CPU, by the scheduler's own count. */
    uint64_t runnable_total;
    bool has_woken;
};

struct wall {
    struct profile *profile;
    const struct source *source;
    const struct timeline *timeline;
    const struct pauses *pauses;
    struct frame_table *frames;
    struct stacker *stacker;
    struct thread_table *threads;
    measure_id measure;
    /** The tids of the threads that have done something lately. */
    struct u32_vector active;
    uint64_t last_round;
    uint64_t last_sweep;
    uint64_t hurry_until;
    struct snapshot snapshot;
};

struct wall *wall_create(struct stacker *stacker, struct thread_table *threads,
                         const struct pauses *pauses)
{
    struct wall *wall = xcalloc(1, sizeof *wall);
    wall->profile = stacker->profile;
    wall->source = stacker->source;
    wall->timeline = stacker->timeline;
    wall->pauses = pauses;
    wall->frames = stacker->frames;
    wall->stacker = stacker;
    wall->threads = threads;
    wall->measure = profile_add_wall_time(wall->profile);
    return wall;
}

static void forget_thread(struct thread *owner)
{
    if (!owner->wall)
        return;
    vector_deinit(&owner->wall->shares);
    vector_deinit(&owner->wall->missed);
    free(TAKE(owner->wall));
}

void wall_destroy(struct wall *wall)
{
    if (!wall)
        return;
    map_for_each (entry, &wall->threads->by_tid)
        forget_thread(entry->value);
    vector_deinit(&wall->active);
    free(wall);
}

/** A sample whose stack ends in a frame that names its state. */
static struct profile_sample in_state(struct wall *wall, stack_id stack, enum sample_state state,
                                      const char *name)
{
    frame_id frame = frame_stand_in(wall->frames, name);
    return (struct profile_sample){ .stack = profile_intern_stack(wall->profile, stack, frame),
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
    add_share(thread, in_state(wall, STACK_ROOT, SAMPLE_RUNNABLE, "[runnable]"), start, duration);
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
    if (thread->state != THREAD_BLOCKED && wall->source->polls_states) {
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
                           in_state(wall, STACK_ROOT, SAMPLE_BLOCKED, "[blocked: unknown]"),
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
    struct wall_thread *thread = owner->wall;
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
    const struct source *source = wall->source;
    uint64_t reach = (1 + source->most_skips_a_sample) * (NS_PER_SECOND / source->hz);
    int64_t unseen = thread->unseen - (is_final ? 0 : (int64_t)reach);
    if (unseen <= 0)
        return;
    const char *name = source->samples_kernel ? "[unsampled]" : KERNEL_NAME;
    add_share(thread, in_state(wall, STACK_ROOT, SAMPLE_UNSEEN, name), thread->opened,
              (uint64_t)unseen);
    thread->unseen -= unseen;
}

static void flush(struct wall *wall, struct thread *owner, uint64_t time, bool is_final)
{
    struct wall_thread *thread = owner->wall;
    advance(wall, thread, time, is_final);
    spread_missed(wall, thread, is_final);
    settle_awake(wall, thread);
    move_wakeup_delay(wall, owner);
    add_unseen(wall, thread, is_final);
    vector_for_each (share, &thread->shares) {
        share->sample.time = timeline_time(wall->timeline, share->sample.time);
        share->sample.thread = owner->id;
        if (share->sample.weight && !wall->pauses->is_paused)
            vector_push(&wall->profile->samples, share->sample);
    }
    thread->shares.count = 0;
    thread->opened = time;
}

/** From here on, the thread is accounted for. */
static struct wall_thread *list_as_active(struct wall *wall, struct thread *owner)
{
    if (!owner->wall)
        owner->wall = xcalloc(1, sizeof *owner->wall);
    if (!owner->wall->is_listed)
        vector_push(&wall->active, owner->tid);
    owner->wall->is_listed = true;
    return owner->wall;
}

static void enter(struct wall *wall, struct thread *owner, enum thread_state state,
                  const struct event *event)
{
    struct wall_thread *thread = list_as_active(wall, owner);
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
    struct thread *owner = map_get(&wall->threads->by_tid, event->tid);
    if (!owner || !owner->wall)
        return;
    owner->wall->unseen += (int64_t)event->cpu_ns;
    owner->wall->awake -= (int64_t)event->cpu_ns;
}

void wall_on_event(struct wall *wall, const struct event *event)
{
    if (event->type == EVENT_CPU_TIME)
        count_cpu_time(wall, event);
    const struct profile_facts *facts = &wall->profile->facts;
    bool is_sampling =
        facts->ready && timeline_time(wall->timeline, event->time) >= facts->ready_ns;
    bool tells_state = event->type == EVENT_SWITCH || event->type == EVENT_SAMPLE ||
                       (is_sampling && (event->type == EVENT_FORK || event->type == EVENT_EXEC));
    struct thread *thread = tells_state ? thread_table_find(wall->threads, event) : NULL;
    if (!thread || thread->exited)
        return;
    if (event->type == EVENT_SWITCH)
        enter(wall, thread, event->state, event);
    else
        enter(wall, thread, event->type == EVENT_FORK ? THREAD_RUNNABLE : THREAD_RUNNING, event);
    if (event->type == EVENT_SAMPLE)
        thread->wall->unseen -= (int64_t)event->sample.weight;
}

static bool needs_snapshot(const struct thread *owner)
{
    const struct wall_thread *thread = owner->wall;
    // A snapshot is ahead of the events, so it may have met code whose mapping was yet to be told.
    bool came_early = thread->seen.kind == STACK_KIND_BROKEN && thread->seen_for < thread->entered;
    return !owner->exited && thread->state == THREAD_BLOCKED && !thread->was_refused &&
           (thread->seen_at < thread->entered || came_early);
}

static void take_snapshot(struct wall *wall, struct thread *owner, uint64_t time)
{
    struct wall_thread *thread = owner->wall;
    struct snapshot *snapshot = &wall->snapshot;
    enum snapshot_result result = snapshot_take(
        snapshot, (struct thread_id){ (pid_t)owner->process->pid, (pid_t)owner->tid });
    if (result == SNAPSHOT_REFUSED) {
        thread->was_refused = true;
        profile_note(wall->profile, NOTE_RECORDING, 0,
                     "sps may not look at where threads are blocked",
                     "Let sps start the program, or see 'sps doctor' on tracing.");
    }
    if (result != SNAPSHOT_TAKEN)
        return;

    const char *call = snapshot->syscall;
    enum stack_kind kind;
    stack_id stack = stacker_still_stack(wall->stacker, owner->process, &snapshot->event, &kind);
    // Polling tells of an exec late, so code that is not known yet may be the next program's.
    if (stack == STACK_BROKEN && wall->source->polls_states)
        return;
    SCOPED(free_guard) char *name = xasprintf("[blocked: %s]", *call ? call : "no system call");
    thread->seen = in_state(wall, stack, SAMPLE_BLOCKED, name);
    thread->seen.kind = kind;
    thread->seen_at = snapshot->event.time;
    thread->seen_gap = time - wall->last_round;
    thread->seen_for = thread->entered;
}

bool wall_end_batch(struct wall *wall, uint64_t time)
{
    size_t kept = 0;
    vector_for_each (tid, &wall->active) {
        struct thread *owner = map_get(&wall->threads->by_tid, *tid);
        if (!owner || !owner->wall || !owner->wall->is_listed || owner->exited)
            continue;
        struct wall_thread *thread = owner->wall;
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
        MIN(wall->threads->by_tid.count * SWEEP_INTERVAL_PER_THREAD, LONGEST_SWEEP_INTERVAL);
    if (time >= wall->last_sweep + MAX(interval, WINDOW)) {
        wall->last_sweep = time;
        map_for_each (entry, &wall->threads->by_tid) {
            struct thread *owner = entry->value;
            if (owner->wall && !owner->wall->is_listed && !owner->exited)
                flush(wall, owner, time, false);
        }
    }
    return time < wall->hurry_until;
}

void wall_end_thread(struct wall *wall, struct thread *thread, uint64_t time)
{
    if (thread->wall)
        flush(wall, thread, time, true);
    forget_thread(thread);
}

static void start_afresh(struct wall *wall, struct thread *owner, uint64_t time)
{
    struct wall_thread *thread = list_as_active(wall, owner);
    char state = procfs_state((struct thread_id){ (pid_t)owner->process->pid, (pid_t)owner->tid });
    thread->state = state == 'R' ? THREAD_RUNNING : THREAD_BLOCKED;
    thread->since = thread->opened = thread->entered = time;
    thread->unseen = thread->awake = 0;
    thread->runnable_total = scheduler_delay(owner);
}

void wall_flush(struct wall *wall, uint64_t time, bool was_deaf)
{
    map_for_each (entry, &wall->threads->by_tid) {
        struct thread *owner = entry->value;
        if (owner->wall)
            flush(wall, owner, owner->exited ?: time, true);
        if (was_deaf && !owner->exited)
            start_afresh(wall, owner, time);
    }
}

void wall_copy_rows(struct wall *wall, struct copier *copier)
{
    map_for_each (entry, &wall->threads->by_tid) {
        struct wall_thread *thread = ((struct thread *)entry->value)->wall;
        if (!thread)
            continue;
        thread->seen.stack = copy_stack(copier, thread->seen.stack);
        vector_for_each (share, &thread->shares)
            share->sample.stack = copy_stack(copier, share->sample.stack);
    }
}
