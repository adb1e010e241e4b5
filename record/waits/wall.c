#include "record/waits/wall.h"

#include "base/alloc.h"
#include "record/waits/corrections.h"
#include "record/waits/footprints.h"
#include "record/waits/holders.h"
#include "record/waits/places.h"
#include "source/live/lookout.h"
#include "source/system/snapshot.h"

/** How often a busy thread's time goes into the profile. */
#define WINDOW (50 * NS_PER_MS)
/** How often it does for threads that do nothing: less often, the more there are. */
#define SWEEP_INTERVAL_PER_THREAD (5 * NS_PER_MS)
#define LONGEST_SWEEP_INTERVAL (500 * NS_PER_MS)
/** The more threads are active, the longer a state has to be for a row of its own. */
#define GRAIN_PER_THREAD (250 * NS_PER_US)
#define COARSEST_GRAIN (10 * NS_PER_MS)
/** For how long after a thread blocks the source is asked to hurry. */
#define HURRY_TIME (100 * NS_PER_MS)
/** A younger wait of a thread that is watched is left to the looks. */
#define RIPE_WAIT (3 * NS_PER_MS)
/** After a thread has waited this long for a CPU, others may too, and for this long. */
#define LONG_QUEUE (20 * NS_PER_MS)
#define CONGESTION_TIME (2 * NS_PER_SECOND)
/** Waits that come less far apart, over all threads, are a flood once they have such a lead. */
#define FLOOD_GAP (50 * NS_PER_US)
#define FLOOD_LEAD (5 * NS_PER_MS)
#define FLOOD_MEMORY (200 * NS_PER_MS)

struct wall_thread {
    struct timesheet sheet;
    struct corrections corrections;
    /** Only of a thread that has been watched. */
    struct footprints footprints;
    /** When its time last went into the profile. */
    uint64_t flushed_at;
    /** It is in the list of active threads. */
    bool is_listed;
    /** We have no right to a snapshot. */
    bool was_refused;
    /** When the source was last asked to watch its waits. */
    uint64_t watched_at;

    /** The latest snapshot, if its time is not 0. */
    struct {
        uint64_t time;
        uint64_t turns;
        bool is_broken;
        /** The start of the wait that it was taken for. It may show a later one. */
        uint64_t meant_for;
    } seen;
};

struct wall {
    struct profile *profile;
    struct source *source;
    const struct timeline *timeline;
    const struct pauses *pauses;
    struct stacker *stacker;
    struct thread_table *threads;
    struct object_finder *objects;
    struct holders *holders;
    measure_id measure;
    struct timesheet_rules rules;
    /** The tids of the threads that have done something lately. */
    struct u32_vector active;
    uint64_t last_sweep;
    /** Where the latest waits would have ended, had each come FLOOD_GAP after the one before. */
    uint64_t waits_reach;
    uint64_t hurry_until;
    uint64_t congested_until;
    /** Unless 0, switches may have been lost up to this time, and the next sweep has to check. */
    uint64_t lost_until;
    /** By how much the samples of ended threads outweigh their time on a CPU. */
    uint64_t surplus_ns;
    struct snapshot snapshot;
    struct snapshot_finder finder;
};

struct wall *wall_create(struct stacker *stacker, struct object_finder *objects,
                         const struct pauses *pauses)
{
    struct wall *wall = xcalloc(1, sizeof *wall);
    wall->profile = stacker->profile;
    wall->source = stacker->source;
    wall->timeline = stacker->timeline;
    wall->pauses = pauses;
    wall->stacker = stacker;
    wall->threads = objects->threads;
    wall->objects = objects;
    wall->holders = holders_create(stacker, objects);
    wall->measure = profile_add_wall_time(wall->profile);
    uint64_t period = NS_PER_SECOND / wall->source->hz;
    wall->rules =
        (struct timesheet_rules){ period, (1 + wall->source->most_skips_a_sample) * period,
                                  wall->source->polls_states, GRAIN_PER_THREAD };
    wall->snapshot.wants_kernel_calls = true;
    snapshot_finder_init(&wall->finder, wall->source->reach, &wall->snapshot);
    return wall;
}

static void forget_thread(struct thread *owner)
{
    if (!owner->wall)
        return;
    timesheet_deinit(&owner->wall->sheet);
    footprints_deinit(&owner->wall->footprints);
    free(TAKE(owner->wall));
}

void wall_destroy(struct wall *wall)
{
    if (!wall)
        return;
    map_for_each (entry, &wall->threads->by_tid)
        forget_thread(entry->value);
    vector_deinit(&wall->active);
    holders_destroy(wall->holders);
    snapshot_finder_deinit(&wall->finder);
    free(wall);
}

static void add_row(struct wall *wall, struct thread *owner, const struct entry *entry)
{
    struct profile_sample row = row_of_entry(wall->stacker->frames, entry);
    row.time = timeline_time(wall->timeline, entry->time);
    row.thread = owner->id;
    row.measure = wall->measure;
    vector_push(&wall->profile->samples, row);
    if (entry->kind == ENTRY_BLOCKED)
        holders_add_rows(wall->holders, owner, entry, &row);
    struct profile_facts *facts = &wall->profile->facts;
    if (row.kind == STACK_KIND_GUESSED)
        facts->guessed_wait_ns += row.weight;
    else if (!entry->place.user_stack && !entry->place.call &&
             (entry->kind == ENTRY_BLOCKED || entry->kind == ENTRY_RUNNABLE))
        facts->stackless_wait_ns += row.weight;
}

/** A sample of a short thread stands also for others, which got none. */
static void share_surplus(struct wall *wall, struct timesheet *sheet)
{
    wall->surplus_ns += (uint64_t)MAX(-sheet->unsampled_ns, 0);
    vector_for_each (entry, &sheet->entries) {
        if (entry->kind != ENTRY_UNSAMPLED)
            continue;
        uint64_t covered = MIN(entry->weight, wall->surplus_ns);
        entry->weight -= covered;
        wall->surplus_ns -= covered;
    }
}

static void settle(struct wall *wall, struct thread *owner, uint64_t time, bool is_final)
{
    struct wall_thread *thread = owner->wall;
    timesheet_settle(&thread->sheet, &wall->rules, time, is_final);
    if (!wall->rules.is_polled)
        correct_wake_ups(&thread->corrections, thread_ids_of(owner), &thread->sheet);
    if (!wall->source->samples_kernel)
        correct_silences(&thread->corrections, thread_ids_of(owner), &thread->sheet);
}

static void add_rows(struct wall *wall, struct thread *owner)
{
    struct entries *entries = &owner->wall->sheet.entries;
    vector_for_each (entry, entries) {
        if (entry->kind == ENTRY_RUNNABLE && !entry->is_instant && entry->weight >= LONG_QUEUE)
            wall->congested_until = MAX(wall->congested_until, entry->time + CONGESTION_TIME);
        if (entry->weight && !wall->pauses->is_paused)
            add_row(wall, owner, entry);
    }
    entries->count = 0;
}

static void flush(struct wall *wall, struct thread *owner, uint64_t time, bool is_final)
{
    // One that was woken looks blocked until it gets a CPU, and only then is its delay counted.
    const struct timesheet *sheet = &owner->wall->sheet;
    bool is_queued = !is_final && time < wall->congested_until && sheet->state == THREAD_BLOCKED &&
                     procfs_state(thread_ids_of(owner)) == 'R';
    settle(wall, owner, is_queued ? sheet->since : time, is_final);
    add_rows(wall, owner);
    owner->wall->flushed_at = time;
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

static void begin(struct thread *owner, enum thread_state state, uint64_t time, bool is_newborn)
{
    struct wall_thread *thread = owner->wall;
    timesheet_begin(&thread->sheet, state, time);
    thread->flushed_at = time;
    if (!is_newborn)
        corrections_begin(&thread->corrections, thread_ids_of(owner), &thread->sheet);
}

static void change_state(struct wall *wall, struct thread *owner, enum thread_state state,
                         uint64_t time)
{
    struct timesheet *sheet = &owner->wall->sheet;
    bool ends_wait = sheet->state == THREAD_BLOCKED;
    uint64_t start = sheet->entered;
    timesheet_enter(sheet, &wall->rules, state, time);
    if (!ends_wait)
        return;
    wall->waits_reach = MIN(MAX(wall->waits_reach, time) + FLOOD_GAP, time + FLOOD_MEMORY);
    holders_note_wait(wall->holders, owner, start, time, &sheet->last_wait_place);
}

static void enter(struct wall *wall, struct thread *owner, enum thread_state state,
                  const struct event *event)
{
    struct timesheet *sheet = &list_as_active(wall, owner)->sheet;
    if (!sheet->since)
        begin(owner, state, event->time, event->type == EVENT_FORK);
    else if (state != sheet->state)
        change_state(wall, owner, state, event->time);
    if (state == THREAD_BLOCKED)
        wall->hurry_until = event->time + HURRY_TIME;
}

/** The stacker has just added its row, unless the recording is paused. */
static void add_sample(struct wall *wall, struct thread *owner, const struct event *event)
{
    const struct samples *rows = &wall->profile->samples;
    const struct profile_sample *row = rows->count ? &vector_last(rows) : NULL;
    bool has_row = row && row->thread == owner->id && row->measure == MAIN_MEASURE &&
                   row->time == timeline_time(wall->timeline, event->time);
    struct wait_place place =
        has_row ? place_of_sample(wall->profile, row) : (struct wait_place){ 0 };
    timesheet_add_sample(&owner->wall->sheet, &wall->rules, event->time, event->sample.weight,
                         place);
    if (has_row)
        holders_note_sample(wall->holders, owner, &event->sample, place.user_stack);
}

static struct wait_place find_place(struct wall *wall, struct thread *owner,
                                    const struct wait_site *site)
{
    struct footprints *prints = &owner->wall->footprints;
    if (site->is_awake)
        return footprints_find(prints, site);
    struct wait_place place = place_of_site(wall->stacker, owner->process, owner->tid, site);
    place.object = find_wait_object(wall->objects, owner, site, place.user_stack);
    if (owner->wall->watched_at)
        footprints_learn(prints, site, &wall->stacker->stack, wall->profile, place);
    return place;
}

static void add_look(struct wall *wall, struct thread *owner, const struct look_event *look)
{
    const struct wait_site *site = look->site;
    struct wait_place place = site ? find_place(wall, owner, site) : (struct wait_place){ 0 };
    if (site && !site->is_awake && walk_leaves_site(&wall->stacker->stack, site))
        place.kind = MAX(place.kind, STACK_KIND_GUESSED);
    timesheet_add_look(&owner->wall->sheet, look, place);
    if (site && !site->is_awake)
        holders_note_look(wall->holders, owner, &place.object, site, look->owner_site);
}

static void follow_state(struct wall *wall, const struct event *event)
{
    struct thread *owner = thread_table_find(wall->threads, event);
    if (owner->exited)
        return;
    if (event->type == EVENT_SWITCH)
        enter(wall, owner, event->state, event);
    else
        enter(wall, owner, event->type == EVENT_FORK ? THREAD_RUNNABLE : THREAD_RUNNING, event);
    if (event->type == EVENT_SAMPLE)
        add_sample(wall, owner, event);
}

/** NULL unless the thread is accounted for, and has not exited. */
static struct thread *find_followed(const struct wall *wall, uint32_t tid)
{
    struct thread *owner = map_get(&wall->threads->by_tid, tid);
    return owner && owner->wall && !owner->exited ? owner : NULL;
}

void wall_on_event(struct wall *wall, const struct event *event)
{
    const struct profile_facts *facts = &wall->profile->facts;
    struct thread *owner;
    switch (event->type) {
    case EVENT_SWITCH:
    case EVENT_SAMPLE:
        follow_state(wall, event);
        break;
    case EVENT_FORK:
    case EVENT_EXEC:
        if (facts->ready && timeline_time(wall->timeline, event->time) >= facts->ready_ns)
            follow_state(wall, event);
        break;
    case EVENT_LOOK:
        if ((owner = find_followed(wall, event->tid)))
            add_look(wall, owner, &event->look);
        break;
    case EVENT_BREAKPOINT:
        if ((owner = find_followed(wall, event->tid)))
            holders_note_hit(wall->holders, owner, event);
        break;
    case EVENT_CPU_TIME:
        if ((owner = find_followed(wall, event->tid)))
            timesheet_add_cpu_time(&owner->wall->sheet, &wall->rules, event->time, event->cpu_ns);
        break;
    case EVENT_LOST:
        // A ring that overflows drops switches among its samples.
        if (!wall->rules.is_polled)
            wall->lost_until = event->time;
        break;
    default:
        break;
    }
}

static bool needs_snapshot(const struct wall_thread *thread)
{
    uint64_t entered = thread->sheet.entered;
    // A snapshot is ahead of the events, so it may have met code whose mapping was yet to be told.
    bool came_early = thread->seen.is_broken && thread->seen.meant_for < entered;
    return thread->sheet.state == THREAD_BLOCKED && !thread->was_refused &&
           (thread->seen.time < entered || came_early);
}

static void take_snapshot(struct wall *wall, struct thread *owner)
{
    struct wall_thread *thread = owner->wall;
    const struct wait_site *site = &wall->snapshot.site;
    struct snapshot_files files = snapshot_files_of(thread_ids_of(owner));
    struct snapshot_history history = { .lowest_sp = footprints_lowest(&thread->footprints) };
    enum snapshot_result result = snapshot_take_next(&wall->snapshot, &files, &history);
    if (result == SNAPSHOT_REFUSED) {
        thread->was_refused = true;
        profile_note(wall->profile, NOTE_RECORDING, 0,
                     "sps may not look at where threads are blocked",
                     "Let sps start the program, or see 'sps doctor' on tracing.");
    }
    if (result != SNAPSHOT_TAKEN)
        return;

    struct wait_place place = find_place(wall, owner, site);
    // Polling tells of an exec late, so code that is not known yet may be the next program's.
    if (!place.call || (place.user_stack == STACK_BROKEN && wall->rules.is_polled))
        return;
    timesheet_add_snapshot(&thread->sheet, site, place);
    thread->seen.time = site->time;
    thread->seen.turns = wall->snapshot.turns;
    thread->seen.is_broken = place.kind == STACK_KIND_BROKEN;
    thread->seen.meant_for = thread->sheet.entered;
    holders_look_now(wall->holders, owner, &place.object);
}

static void catch_waits(struct wall *wall, struct thread *owner, uint64_t time)
{
    struct wall_thread *thread = owner->wall;
    const struct source_ops *ops = wall->source->ops;
    bool is_watched = thread->watched_at && time < thread->watched_at + LOOKOUT_PATIENCE;
    if (needs_snapshot(thread) && (!is_watched || time >= thread->sheet.entered + RIPE_WAIT))
        take_snapshot(wall, owner);
    if (ops->watch_waits && !thread->was_refused && thread->sheet.missed_at > thread->watched_at &&
        (!is_watched || time >= thread->watched_at + WINDOW)) {
        ops->watch_waits(wall->source, owner->process->pid, owner->tid);
        thread->watched_at = time;
    }
}

static void start_afresh(struct wall *wall, struct thread *owner, uint64_t time)
{
    list_as_active(wall, owner)->seen.time = 0;
    begin(owner, procfs_state(thread_ids_of(owner)) == 'R' ? THREAD_RUNNING : THREAD_BLOCKED, time,
          false);
}

/** With no switch since the loss, the thread's state may be one that it has left. */
static void check_state(struct wall *wall, struct thread *owner, uint64_t time)
{
    struct wall_thread *thread = owner->wall;
    struct timesheet *sheet = &thread->sheet;
    if (sheet->entered > wall->lost_until)
        return;
    bool is_blocked = sheet->state == THREAD_BLOCKED;
    if (is_blocked ? thread->seen.turns == procfs_run_counts(thread_ids_of(owner)).turns
                   : procfs_state(thread_ids_of(owner)) == 'R')
        return;
    timesheet_doubt_wait(sheet);
    flush(wall, owner, time, true);
    start_afresh(wall, owner, time);
}

static void sweep(struct wall *wall, uint64_t time)
{
    map_for_each (entry, &wall->threads->by_tid) {
        struct thread *owner = entry->value;
        if (!owner->wall || owner->exited)
            continue;
        if (wall->lost_until)
            check_state(wall, owner, time);
        if (!owner->wall->is_listed)
            flush(wall, owner, time, false);
    }
    wall->last_sweep = time;
    wall->lost_until = 0;
}

bool wall_end_batch(struct wall *wall, uint64_t time)
{
    wall->rules.grain = MIN(MAX(wall->active.count, 1) * GRAIN_PER_THREAD, COARSEST_GRAIN);
    uint64_t interval =
        MIN(wall->threads->by_tid.count * SWEEP_INTERVAL_PER_THREAD, LONGEST_SWEEP_INTERVAL);
    if (time >= wall->last_sweep + MAX(interval, WINDOW))
        sweep(wall, time);

    size_t kept = 0;
    vector_for_each (tid, &wall->active) {
        struct thread *owner = find_followed(wall, *tid);
        if (!owner || !owner->wall->is_listed)
            continue;
        struct wall_thread *thread = owner->wall;
        catch_waits(wall, owner, time);
        if (time >= thread->flushed_at + WINDOW) {
            flush(wall, owner, time, false);
            thread->is_listed = needs_snapshot(thread);
        }
        if (thread->is_listed)
            wall->active.items[kept++] = *tid;
    }
    wall->active.count = kept;
    holders_end_batch(wall->holders, time, time + FLOOD_LEAD < wall->waits_reach);
    return time < wall->hurry_until;
}

void wall_end_thread(struct wall *wall, struct thread *thread, uint64_t time)
{
    if (!thread->wall)
        return;
    settle(wall, thread, time, true);
    share_surplus(wall, &thread->wall->sheet);
    add_rows(wall, thread);
    forget_thread(thread);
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
    holders_flush(wall->holders);
}

void wall_copy_rows(struct wall *wall, struct copier *copier)
{
    holders_copy_rows(wall->holders, copier);
    map_for_each (entry, &wall->threads->by_tid) {
        struct wall_thread *thread = ((struct thread *)entry->value)->wall;
        if (!thread)
            continue;
        timesheet_each_place(&thread->sheet, place_copy_rows, copier);
        vector_for_each (print, &thread->footprints)
            place_copy_rows(&print->place, copier);
    }
}
