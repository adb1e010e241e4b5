#include "record/waits/holders.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "profile/waits.h"
#include "record/waits/places.h"
#include "source/system/futex.h"
#include "source/system/snapshot.h"

/** A wait that goes on gets a row at least twice in this time. */
#define MEMORY (1200 * NS_PER_MS)
/** Where its holders run is kept for longer: a short hold seldom gets a sample. */
#define LONG_MEMORY (30 * NS_PER_SECOND)
#define MOST_RESTING 64
#define RANKING_INTERVAL (100 * NS_PER_MS)
/** Only the locks with the most waiting are read after a batch, and not more often than this. */
#define MOST_POLLED 8
#define POLL_INTERVAL (2 * NS_PER_MS)
/** A wait is divided among holders in up to so many slices, which are at least this long. */
#define MOST_SLICES 16
#define SHORTEST_SLICE NS_PER_MS
/** The snapshot of a wait that is told as an instant is no further from it. */
#define INSTANT_REACH (10 * NS_PER_MS)

struct holding {
    uint64_t time;
    /** NO_THREAD if the lock was free, or its owner is not known. */
    thread_id holder;
    /** STACK_ROOT if unknown. */
    stack_id stack;
};

struct lock {
    struct wait_object object;
    uint32_t pid;
    /** A thread that has waited for it. */
    uint32_t waiter;
    uint64_t waited_at;
    /** Time waited for it, which fades. */
    uint64_t heat;
    /** In order of time. */
    VECTOR(struct holding) history;
    /** For each thread: where it last ran with the lock held. */
    VECTOR(struct holding) runs;
};

struct holders {
    struct stacker *stacker;
    struct object_finder *objects;
    struct map by_address;
    /** The hottest first, as of the last ranking. */
    VECTOR(struct lock *) locks;
    /** Those that have been waited for lately come before the others. */
    size_t active_count;
    uint64_t next_ranking;
    uint64_t next_poll;
    struct snapshot snapshot;
    struct snapshot_finder finder;
};

struct holders *holders_create(struct stacker *stacker, struct object_finder *objects)
{
    struct holders *holders = xcalloc(1, sizeof *holders);
    holders->stacker = stacker;
    holders->objects = objects;
    snapshot_finder_init(&holders->finder, stacker->source->reach, &holders->snapshot);
    return holders;
}

static void destroy_lock(struct lock *lock)
{
    vector_deinit(&lock->history);
    vector_deinit(&lock->runs);
    free(lock);
}

void holders_destroy(struct holders *holders)
{
    vector_for_each (lock, &holders->locks)
        destroy_lock(*lock);
    vector_deinit(&holders->locks);
    map_deinit(&holders->by_address);
    snapshot_finder_deinit(&holders->finder);
    free(holders);
}

/** NULL for an object that tells no owner. */
static struct lock *find_lock(struct holders *holders, const struct thread *waiter,
                              const struct wait_object *object, uint64_t time)
{
    if (!object->layout)
        return NULL;
    uint64_t key = hash_combine(waiter->process->pid, object->avma);
    struct lock *lock = map_get(&holders->by_address, key);
    if (!lock) {
        map_put(&holders->by_address, key, lock = xcalloc(1, sizeof *lock));
        lock->pid = waiter->process->pid;
        vector_push(&holders->locks, lock);
    }
    if (lock->waited_at + MEMORY <= time && holders->active_count < MOST_POLLED)
        holders->next_ranking = 0;
    lock->object = *object;
    lock->waiter = waiter->tid;
    lock->waited_at = MAX(lock->waited_at, time);
    return lock;
}

static struct holding *run_of(struct lock *lock, thread_id holder)
{
    vector_for_each (run, &lock->runs)
        if (run->holder == holder)
            return run;
    vector_push(&lock->runs, { .holder = holder });
    return &vector_last(&lock->runs);
}

static void insert_holding(struct lock *lock, struct holding holding)
{
    size_t position = vector_count_up_to(&lock->history, time, holding.time);
    vector_replace(&lock->history, position, 0, &holding, 1);
}

/** `site` is NULL unless the holder, which may be NULL too, was blocked. */
static void add_holding(struct holders *holders, struct lock *lock, uint64_t time,
                        const struct thread *holder, const struct wait_site *site)
{
    struct holding holding = { time, holder ? holder->id : NO_THREAD, STACK_ROOT };
    if (holder) {
        struct holding *run = run_of(lock, holder->id);
        run->time = time;
        holding.stack = run->stack;
        if (site) {
            struct wait_place place =
                place_of_site(holders->stacker, holder->process, holder->tid, site);
            holding.stack =
                profile_intern_stack(holders->stacker->profile, place.user_stack, place.call);
            // One that does little but sleep with the lock may never give a sample.
            run->stack = run->stack ?: place.user_stack;
        }
    }
    insert_holding(lock, holding);
}

void holders_note_look(struct holders *holders, struct thread *waiter,
                       const struct wait_object *object, const struct wait_site *site,
                       const struct wait_site *owner_site)
{
    struct lock *lock = find_lock(holders, waiter, object, site->time);
    if (!lock)
        return;
    const struct thread *holder = find_holder(holders->objects, waiter, object, object->owner);
    // The source knows neither pid namespaces nor the GIL. Whether such a holder runs is left to
    // polls.
    if (!holder || holder->tid == site->futex.owner)
        add_holding(holders, lock, site->time, holder, owner_site);
    else if (lock->history.count && vector_last(&lock->history).holder == holder->id)
        insert_holding(
            lock, (struct holding){ site->time, holder->id, vector_last(&lock->history).stack });
    else
        add_holding(holders, lock, site->time, holder, NULL);
}

static void poll_lock(struct holders *holders, struct lock *lock)
{
    struct thread *waiter = map_get(&holders->objects->threads->by_tid, lock->waiter);
    if (!waiter || waiter->exited || waiter->process->pid != lock->pid)
        return;
    struct futex_sighting now = { lock->object.avma, .layout = lock->object.layout };
    uint64_t time = system_now();
    now.owner = lock_read_owner((pid_t)waiter->tid, now.layout, now.avma);
    const struct thread *holder = find_holder(holders->objects, waiter, &lock->object, now.owner);
    struct snapshot_files files = snapshot_files_of(thread_ids_of(holder ?: waiter));
    add_holding(holders, lock, time, holder,
                holder ? snapshot_take_owner(&holders->snapshot, &files, &now, (pid_t)waiter->tid)
                       : NULL);
}

void holders_look_now(struct holders *holders, struct thread *waiter,
                      const struct wait_object *object)
{
    struct lock *lock = object->layout ? find_lock(holders, waiter, object, system_now()) : NULL;
    if (lock)
        poll_lock(holders, lock);
}

void holders_note_sample(struct holders *holders, struct thread *thread,
                         const struct sample_event *sample, stack_id stack)
{
    for (size_t i = 0; sample->pieces.size && i < MIN(holders->active_count, REACH_WATCHED); i++) {
        struct lock *lock = holders->locks.items[i];
        uint32_t owner =
            lock_owner(lock->object.layout, sample_piece_at(sample, lock->object.avma, LOCK_BYTES));
        if (lock->pid == thread->process->pid &&
            find_holder(holders->objects, thread, &lock->object, owner) == thread)
            *run_of(lock, thread->id) = (struct holding){ lock->waited_at, thread->id, stack };
    }
}

static int compare_heat(const void *left, const void *right)
{
    const struct lock *a = *(struct lock *const *)left, *b = *(struct lock *const *)right;
    return COMPARE(b->heat, a->heat) ?: COMPARE(b->waited_at, a->waited_at);
}

static void age(struct lock *lock, uint64_t time)
{
    vector_erase(&lock->history, 0,
                 vector_count_up_to(&lock->history, time, time - MIN(time, MEMORY)));
    size_t kept = 0;
    vector_for_each (run, &lock->runs)
        if (run->time + LONG_MEMORY > time)
            lock->runs.items[kept++] = *run;
    lock->runs.count = kept;
    lock->heat = lock->waited_at + MEMORY > time ? MAX(lock->heat - lock->heat / 8, 1) : 0;
}

static void rank(struct holders *holders, uint64_t time)
{
    holders->active_count = 0;
    vector_for_each (lock, &holders->locks) {
        age(*lock, time);
        holders->active_count += (*lock)->heat > 0;
    }
    vector_sort(&holders->locks, compare_heat);
    for (; holders->locks.count > holders->active_count; holders->locks.count--) {
        const struct lock *last = vector_last(&holders->locks);
        if (last->runs.count && holders->locks.count <= holders->active_count + MOST_RESTING)
            break;
        destroy_lock(map_remove(&holders->by_address, hash_combine(last->pid, last->object.avma)));
    }

    struct watched_memory watched[REACH_WATCHED] = { 0 };
    for (size_t i = 0; i < MIN(holders->active_count, REACH_WATCHED); i++) {
        const struct lock *lock = holders->locks.items[i];
        watched[i] =
            (struct watched_memory){ lock->pid,
                                     { lock->object.avma, lock->object.avma + LOCK_BYTES } };
    }
    if (holders->stacker->source->reach)
        reach_tell_watched(holders->stacker->source->reach, watched);
}

void holders_end_batch(struct holders *holders, uint64_t time)
{
    if (holders->locks.count && time >= holders->next_ranking) {
        holders->next_ranking = time + RANKING_INTERVAL;
        rank(holders, time);
    }
    if (time < holders->next_poll)
        return;
    holders->next_poll = time + POLL_INTERVAL;
    for (size_t i = 0; i < MIN(holders->active_count, MOST_POLLED); i++)
        poll_lock(holders, holders->locks.items[i]);
}

/** The one that is nearest to `time`, of those from `start` to `end`; or NULL. */
static const struct holding *find_nearest(const struct lock *lock, uint64_t time, uint64_t start,
                                          uint64_t end)
{
    size_t count = vector_count_up_to(&lock->history, time, time);
    const struct holding *all = lock->history.items;
    const struct holding *before = count && all[count - 1].time >= start ? &all[count - 1] : NULL;
    const struct holding *after =
        count < lock->history.count && all[count].time <= end ? &all[count] : NULL;
    return before && (!after || time - before->time <= after->time - time) ? before : after;
}

/** Who had the lock at that time within the entry. */
static struct holding find_holding(struct lock *lock, const struct entry *entry, uint64_t time)
{
    const struct holding *found = NULL;
    uint64_t start = entry->time, end = entry->time + entry->weight;
    if (lock && !entry->place.is_recalled && !entry->is_instant)
        found = find_nearest(lock, time, start, end);
    // It is one part of a longer wait, or one instant.
    if (lock && !entry->place.is_recalled && !found)
        found =
            find_nearest(lock, time, time - MIN(time, entry->is_instant ? INSTANT_REACH : MEMORY),
                         end + INSTANT_REACH);
    struct holding holding = found ? *found : (struct holding){ .holder = NO_THREAD };
    if (holding.holder != NO_THREAD && !holding.stack)
        holding.stack = run_of(lock, holding.holder)->stack;
    return holding;
}

void holders_add_rows(struct holders *holders, struct thread *waiter, const struct entry *entry,
                      const struct profile_sample *row)
{
    const struct wait_object *object = &entry->place.object;
    if (!wait_is_for_lock(object->kind) && object->kind != WAIT_CONDITION)
        return;
    struct lock *lock =
        find_lock(holders, waiter, object, entry->time + (entry->is_instant ? 0 : entry->weight));
    if (lock)
        lock->heat += entry->weight;
    struct profile_waits *waits = &holders->stacker->profile->waits;
    uint64_t slices =
        lock && !entry->is_instant ? MIN(entry->weight / SHORTEST_SLICE + 1, MOST_SLICES) : 1;
    for (uint64_t i = 0; i < slices; i++) {
        uint64_t from = portion(entry->weight, i, slices),
                 to = portion(entry->weight, i + 1, slices);
        struct holding holding =
            find_holding(lock, entry, entry->time + (entry->is_instant ? 0 : (from + to) / 2));
        // It took the lock just after the end of its wait.
        if (holding.holder == waiter->id && entry->wait_ns)
            holding = (struct holding){ .holder = NO_THREAD };
        if (i && vector_last(waits).holder == holding.holder &&
            vector_last(waits).holder_stack == holding.stack)
            vector_last(waits).weight += to - from;
        else
            vector_push(waits, { row->time + from, to - from, row->stack, row->thread,
                                 entry->is_instant, object->kind, object->avma, object->name,
                                 holding.holder, holding.stack });
    }
}

static void copy_holding(struct holding *holding, struct copier *copier)
{
    holding->holder = copy_thread(copier, holding->holder);
    holding->stack = copy_stack(copier, holding->stack);
}

void holders_copy_rows(struct holders *holders, struct copier *copier)
{
    vector_for_each (lock, &holders->locks) {
        vector_for_each (holding, &(*lock)->history)
            copy_holding(holding, copier);
        vector_for_each (holding, &(*lock)->runs)
            copy_holding(holding, copier);
    }
}
