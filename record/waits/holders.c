#include "record/waits/holders.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "profile/waits.h"
#include "record/waits/holdings.h"
#include "record/waits/places.h"
#include "record/waits/wakers.h"
#include "source/machine.h"
#include "source/system/futex.h"
#include "source/system/snapshot.h"

#define MOST_RESTING 64
#define RANKING_INTERVAL (100 * NS_PER_MS)
/** After a batch, so many of the hottest locks are read, and one of the others in turn. */
#define MOST_POLLED 8
#define POLL_INTERVAL (2 * NS_PER_MS)
/** In a flood, polls are so many times rarer, and samples read locks in one of so many intervals.
 */
#define THRIFT 8

struct lock {
    struct wait_object object;
    uint32_t pid;
    /** A thread that has waited for it. */
    uint32_t waiter;
    uint64_t waited_at;
    /** Time waited for it, which fades. */
    uint64_t heat;
    /** At its first, a flood may be too young to tell. */
    uint64_t rankings;
    struct holdings holdings;
    /** Where its waiters are woken, once that has been looked for; and whether that is watched. */
    struct breakpoint_wish wake_calls;
    bool knows_wake_calls;
    bool hears_wakers;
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
    uint64_t rankings;
    uint64_t polls;
    bool hears_wakers;
    /** Of several calls that might, the one that has been seen to wake. */
    uint64_t wake_avma;
    struct snapshot snapshot;
    struct snapshot_finder finder;
};

#define for_each_polled(at, holders)                                                               \
    for (struct lock **at = (holders)->locks.items;                                                \
         (at) && (at) < (holders)->locks.items + MIN((holders)->active_count, MOST_POLLED);        \
         (at)++)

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
    holdings_deinit(&lock->holdings);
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
    if (lock->waited_at + HOLDINGS_MEMORY <= time && holders->active_count < MOST_POLLED)
        holders->next_ranking = 0;
    lock->object = *object;
    lock->waiter = waiter->tid;
    lock->waited_at = MAX(lock->waited_at, time);
    return lock;
}

/** NULL if it has ended. */
static struct thread *waiter_of(const struct holders *holders, const struct lock *lock)
{
    struct thread *waiter = map_get(&holders->objects->threads->by_tid, lock->waiter);
    return waiter && !waiter->exited && waiter->process->pid == lock->pid ? waiter : NULL;
}

// Sightings.

/** Under ptrace, a thread that is blocked in no call has mostly been stopped for a sample. */
static bool is_really_blocked(const struct holders *holders, const struct wait_site *site)
{
    return site && (*site->syscall || !holders->stacker->source->polls_states);
}

/** `site` is NULL unless the holder was blocked. */
static void add_holding(struct holders *holders, struct lock *lock, uint64_t time,
                        const struct thread *holder, const struct wait_site *site)
{
    struct holding *run = holdings_run_of(&lock->holdings, holder->id);
    run->time = time;
    struct holding holding = { time, holder->id, .stack = run->stack };
    if (site) {
        struct wait_place place =
            place_of_site(holders->stacker, holder->process, holder->tid, site);
        holding.stack =
            is_really_blocked(holders, site)
                ? profile_intern_stack(holders->stacker->profile, place.user_stack, place.call)
                : place.user_stack;
        // One that does little but sleep with the lock may never give a sample.
        run->stack = run->stack ?: place.user_stack;
    }
    holdings_add(&lock->holdings, holding);
}

static void add_unknown_holding(struct holders *holders, struct lock *lock, uint64_t time,
                                uint32_t owner)
{
    const struct stacker *stacker = holders->stacker;
    struct holding holding = { time, NO_THREAD,
                               .awaits_waker = lock->hears_wakers && owner == OWNER_WAKES };
    if (owner == OWNER_NOBODY)
        holding.stack = profile_intern_stack(stacker->profile, STACK_ROOT,
                                             frame_stand_in(stacker->frames, FREE_LOCK_NAME));
    holdings_add(&lock->holdings, holding);
}

void holders_note_look(struct holders *holders, struct thread *waiter,
                       const struct wait_object *object, const struct wait_site *site,
                       const struct wait_site *owner_site)
{
    struct lock *lock = find_lock(holders, waiter, object, site->time);
    if (!lock)
        return;
    const struct thread *holder = find_holder(holders->objects, waiter, object, object->owner);
    const struct holding *last =
        lock->holdings.history.count ? &vector_last(&lock->holdings.history) : NULL;
    // The source knows neither pid namespaces nor the GIL. Whether such a holder runs is left to
    // polls.
    if (!holder)
        add_unknown_holding(holders, lock, site->time, object->owner);
    else if (holder->tid == site->futex.owner)
        add_holding(holders, lock, site->time, holder, owner_site);
    else if (last && last->holder == holder->id)
        holdings_add(&lock->holdings,
                     (struct holding){ site->time, holder->id, .stack = last->stack });
    else
        add_holding(holders, lock, site->time, holder, NULL);
}

static void poll_lock(struct holders *holders, struct lock *lock)
{
    struct thread *waiter = waiter_of(holders, lock);
    if (!waiter)
        return;
    struct futex_sighting now = { lock->object.avma, .layout = lock->object.layout };
    uint64_t time = system_now();
    now.owner = lock_read_owner((pid_t)waiter->tid, now.layout, now.avma);
    const struct thread *holder = find_holder(holders->objects, waiter, &lock->object, now.owner);
    if (!holder) {
        add_unknown_holding(holders, lock, time, now.owner);
        return;
    }
    struct snapshot_files files = snapshot_files_of(thread_ids_of(holder));
    add_holding(holders, lock, time, holder,
                snapshot_take_owner(&holders->snapshot, &files, &now, (pid_t)waiter->tid));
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
    if (!sample->pieces.size)
        return;
    for_each_polled (at, holders) {
        struct lock *lock = *at;
        uint32_t owner =
            lock_owner(lock->object.layout, sample_piece_at(sample, lock->object.avma, LOCK_BYTES));
        if (lock->pid == thread->process->pid &&
            find_holder(holders->objects, thread, &lock->object, owner) == thread)
            *holdings_run_of(&lock->holdings, thread->id) =
                (struct holding){ lock->waited_at, thread->id, .stack = stack };
    }
}

// Wakers.

void holders_note_wait(struct holders *holders, const struct thread *thread, uint64_t start,
                       uint64_t end, const struct wait_place *place)
{
    if (!holders->hears_wakers)
        return;
    for_each_polled (lock, holders) {
        if (!(*lock)->holdings.awaits_since || (*lock)->pid != thread->process->pid)
            continue;
        stack_id stack = place->call ? profile_intern_stack(holders->stacker->profile,
                                                            place->user_stack, place->call)
                                     : STACK_ROOT;
        holdings_add_nap(&(*lock)->holdings, (struct nap){ start, end, thread->id, stack });
    }
}

void holders_note_hit(struct holders *holders, struct thread *thread, const struct event *hit)
{
    struct stacker *stacker = holders->stacker;
    uint64_t futex = futex_woken_by(&hit->sample);
    for_each_polled (at, holders) {
        struct lock *lock = *at;
        if (!lock->hears_wakers || lock->pid != hit->pid ||
            lock_futex(lock->object.layout, lock->object.avma) != futex)
            continue;
        sample_register(&hit->sample, REGISTER_IP, &holders->wake_avma);
        uint64_t awaits_since = lock->holdings.awaits_since;
        struct waker waker = { hit->time, hit->time - hit->sample.weight, .thread = thread->id };
        if (awaits_since && awaits_since <= hit->time) {
            waker.stack =
                stacker_copied_stack(stacker, thread->process, hit, &(enum stack_kind){ 0 });
            waker.blocked_stack = profile_intern_stack(
                stacker->profile, waker.stack, frame_stand_in(stacker->frames, UNKNOWN_WAIT_NAME));
        }
        holdings_add_waker(&lock->holdings, &waker);
    }
}

static const struct breakpoint_wish *wake_calls_of(struct holders *holders, struct lock *lock)
{
    const struct wait_object *object = &lock->object;
    const struct thread *waiter = waiter_of(holders, lock);
    if (!lock->knows_wake_calls && object->wake_function && waiter) {
        lock->wake_calls = find_wake_calls(waiter->process, (pid_t)waiter->tid, object->wait_avma,
                                           object->wake_function);
        lock->knows_wake_calls = true;
    }
    return &lock->wake_calls;
}

/** Breakpoints are few, so they go to the hottest lock that needs them, and serve its like. */
static void watch_wakers(struct holders *holders, bool rests)
{
    struct source *source = holders->stacker->source;
    if (!source->ops->set_breakpoints)
        return;
    struct breakpoint_wish wish = { 0 };
    for_each_polled (lock, holders)
        if (!wish.count && !rests && (*lock)->rankings > 1)
            wish = *wake_calls_of(holders, *lock);
    struct breakpoint_wish least = wish;
    for (size_t i = 0; i < wish.count; i++)
        if (wish.avmas[i] == holders->wake_avma)
            least = (struct breakpoint_wish){ wish.pid, 1, { holders->wake_avma } };
    if (wish.count || holders->hears_wakers)
        holders->hears_wakers = source->ops->set_breakpoints(source, &least);
    for (size_t i = 0; i < holders->locks.count; i++) {
        struct lock *lock = holders->locks.items[i];
        lock->hears_wakers = holders->hears_wakers && i < MIN(holders->active_count, MOST_POLLED) &&
                             !memcmp(wake_calls_of(holders, lock), &wish, sizeof wish);
        if (!lock->hears_wakers)
            holdings_expect_no_waker(&lock->holdings);
    }
}

// Ranking.

static int compare_heat(const void *left, const void *right)
{
    const struct lock *a = *(struct lock *const *)left, *b = *(struct lock *const *)right;
    return COMPARE(b->heat, a->heat) ?: COMPARE(b->waited_at, a->waited_at);
}

static void rank(struct holders *holders, uint64_t time)
{
    holders->active_count = 0;
    vector_for_each (at, &holders->locks) {
        struct lock *lock = *at;
        lock->rankings++;
        holdings_age(&lock->holdings, time);
        bool is_active = lock->waited_at + HOLDINGS_MEMORY > time;
        lock->heat = is_active ? MAX(lock->heat - lock->heat / 8, 1) : 0;
        holders->active_count += is_active;
        holdings_release(&lock->holdings, !is_active, &holders->stacker->profile->waits);
    }
    vector_sort(&holders->locks, compare_heat);
    for (; holders->locks.count > holders->active_count; holders->locks.count--) {
        const struct lock *last = vector_last(&holders->locks);
        if (last->holdings.runs.count &&
            holders->locks.count <= holders->active_count + MOST_RESTING)
            break;
        destroy_lock(map_remove(&holders->by_address, hash_combine(last->pid, last->object.avma)));
    }
}

/** Has the source read the hottest locks with each sample. */
static void watch_owners(struct holders *holders, bool rests)
{
    struct watched_memory watched[REACH_WATCHED] = { 0 };
    size_t count = 0;
    for_each_polled (lock, holders) {
        const struct wait_object *object = &(*lock)->object;
        // The GIL's samples are read anyway.
        if (count < REACH_WATCHED && !object->wake_function && (!rests || object->kind == WAIT_GIL))
            watched[count++] =
                (struct watched_memory){ (*lock)->pid,
                                         { object->avma, object->avma + LOCK_BYTES } };
    }
    if (holders->stacker->source->reach)
        reach_tell_watched(holders->stacker->source->reach, watched);
}

void holders_end_batch(struct holders *holders, uint64_t time, bool is_flood)
{
    if (holders->locks.count && time >= holders->next_ranking) {
        holders->next_ranking = time + RANKING_INTERVAL;
        rank(holders, time);
        watch_owners(holders, holders->rankings++ % THRIFT && is_flood);
        // Once threads have had events of their own, a switch between them costs more for good.
        watch_wakers(holders, is_flood);
    }
    if (time < holders->next_poll)
        return;
    holders->next_poll = time + POLL_INTERVAL * (is_flood ? THRIFT : 1);
    for_each_polled (lock, holders)
        poll_lock(holders, *lock);
    if (holders->active_count > MOST_POLLED) {
        size_t turn = holders->polls++ % (holders->active_count - MOST_POLLED);
        poll_lock(holders, holders->locks.items[MOST_POLLED + turn]);
    }
}

// Rows.

void holders_add_rows(struct holders *holders, struct thread *waiter, const struct entry *entry,
                      const struct profile_sample *row)
{
    const struct wait_object *object = &entry->place.object;
    if (!wait_is_for_lock(object->kind) && object->kind != WAIT_CONDITION)
        return;
    struct profile_waits *waits = &holders->stacker->profile->waits;
    struct lock_wait wait = { { row->time, entry->weight, row->stack, row->thread,
                                entry->is_instant, object->kind, object->avma, object->name,
                                NO_THREAD, STACK_ROOT },
                              entry->time,
                              entry->place.is_recalled,
                              entry->wait_ns };
    struct lock *lock =
        find_lock(holders, waiter, object, entry->time + (entry->is_instant ? 0 : entry->weight));
    if (lock) {
        lock->heat += entry->weight;
        holdings_divide(&lock->holdings, &wait, waits);
    } else {
        vector_push(waits, wait.row);
    }
}

void holders_flush(struct holders *holders)
{
    vector_for_each (lock, &holders->locks)
        holdings_release(&(*lock)->holdings, true, &holders->stacker->profile->waits);
}

void holders_copy_rows(struct holders *holders, struct copier *copier)
{
    vector_for_each (lock, &holders->locks)
        holdings_copy_rows(&(*lock)->holdings, copier);
}
