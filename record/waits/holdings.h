// Who has been seen to hold one lock, and so whom each wait for it was for.
#pragma once

#include "profile/memory/copier.h"

/** A wait that goes on gets a row at least twice in this time. */
#define HOLDINGS_MEMORY (1200 * NS_PER_MS)

struct holding {
    uint64_t time;
    /** NO_THREAD if the lock was free, or its owner is not known. */
    thread_id holder;
    /** As `holder_stack` in the profile. */
    stack_id stack;
    /** It had no owner field, and waiters. So its holder is the next thread to wake one of them. */
    bool awaits_waker;
};

/** A wait of a thread that may turn out to be that waker. */
struct nap {
    uint64_t start;
    uint64_t end;
    thread_id thread;
    /** STACK_ROOT if unknown. */
    stack_id stack;
};

/** A thread that has let go of the lock. */
struct waker {
    uint64_t time;
    /** No waker has been missed from then on. */
    uint64_t since;
    thread_id thread;
    /** Where it did so. That stands in for where it ran; the next for where it was blocked. */
    stack_id stack;
    stack_id blocked_stack;
};

/** Where the latest waker with a known nap let go, and that nap. It stands in for unknown ones. */
struct habit {
    stack_id wakes_in;
    stack_id naps_in;
};

/** A row of `waits` that has yet to be divided among holders. */
struct lock_wait {
    struct profile_wait row;
    /** On the source's clock. */
    uint64_t time;
    /** The place is that of an earlier wait, which may have been for another lock. */
    bool is_recalled;
    bool has_ended;
};

/** A zeroed one is empty. */
struct holdings {
    /** In order of time. */
    VECTOR(struct holding) history;
    /** For each thread: where it last ran with the lock held. */
    VECTOR(struct holding) runs;

    /** The time of the first holding that awaits a waker, or 0; and that of the last waker. */
    uint64_t awaits_since;
    uint64_t woken_at;
    /** None has come for long, so no more rows wait for one. */
    bool has_given_up;
    VECTOR(struct nap) naps;
    struct habit habit;
    VECTOR(struct lock_wait) held_back;
};

void holdings_deinit(struct holdings *holdings);

void holdings_add(struct holdings *holdings, struct holding holding);
struct holding *holdings_run_of(struct holdings *holdings, thread_id holder);

void holdings_add_nap(struct holdings *holdings, struct nap nap);
void holdings_add_waker(struct holdings *holdings, const struct waker *waker);
/** Those that await a waker stay unknown. */
void holdings_expect_no_waker(struct holdings *holdings);

/** Appends its rows to `waits`, or holds it back for a waker. */
void holdings_divide(struct holdings *holdings, const struct lock_wait *wait,
                     struct profile_waits *waits);
/** Appends the rows of those that no longer have to be held back, or of all. */
void holdings_release(struct holdings *holdings, bool all, struct profile_waits *waits);

/** Forgets what is old by `time`. */
void holdings_age(struct holdings *holdings, uint64_t time);
void holdings_copy_rows(struct holdings *holdings, struct copier *copier);
