// The memory that `sps trace` shares with every process that it traces: a header, a slot for each
// thread, and a ring of events for each slot. To sps, all of it is untrusted.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/macros.h"

/** It holds the path by which to open the memory. */
#define TRACE_VARIABLE "SPS_TRACE"
/** Where this link leads for sps. Elsewhere, that path means nothing. */
#define TRACE_NAMESPACE_VARIABLE "SPS_TRACE_NAMESPACE"
#define TRACE_NAMESPACE_LINK "/proc/self/ns/pid"
/** The probes come with their sps, so any change to this file just takes a new number. */
#define TRACE_MAGIC UINT64_C(0x3430656361727473)

// The first threads get large rings. Memory is used only as far as it has been written.
#define TRACE_SLOTS 4096
#define TRACE_LARGE_SLOTS 32
#define TRACE_LARGE_WORDS (4 * MIB / 8)
#define TRACE_SMALL_WORDS (128 * KIB / 8)
/** An event is never split. At the end of a ring it runs on into these words. */
#define TRACE_OVERHANG (CACHE_LINE / 8)

/**
 * An event is two to four words. The first has its kind, 12 bits of the return address of its
 * frame, and 48 bits of the clock. A position is the low 32 bits of an address on the stack / 8.
 */
enum trace_event {
    // The second word has a position in its high half.
    TRACE_EXIT,     // and the low half of the function's address
    TRACE_ALTSTACK, // and the size / 8 of the stack for signal handlers that starts there
    // The second word is as told.
    TRACE_PAUSE,      // the new value of `pause`. While paused, entries and exits have no clock.
    TRACE_GAP,        // the clock from which on the thread worked for sps
    TRACE_WAIT,       // likewise, but it waited for sps
    TRACE_FORK,       // the serial by which the child will refer to this moment
    TRACE_SUSPEND,    // likewise for a fiber, whose stack the thread leaves
    TRACE_RESUME,     // that serial, or 0 for a stack that is not known
    TRACE_RENAME,     // half of the name that it gives up; a second such event has the rest
    TRACE_THREAD_END, // nothing
    TRACE_STILL_HERE, // nothing
    // The second word has the position and, signed, the function's distance from the probe. The
    // third has 16 bits of (frame pointer - stack pointer) / 8, and 48 of the probe's address.
    TRACE_ENTER,
    TRACE_CATCH, // a frame catches an exception
    TRACE_JUMP,  // longjmp() goes back to a frame
    // Likewise, but the function is too far, and has a fourth word.
    TRACE_ENTER_FAR,
};

#define TRACE_KIND_BITS 4
#define TRACE_CALLER_BITS 12
#define TRACE_CLOCK_SHIFT (TRACE_KIND_BITS + TRACE_CALLER_BITS)
#define TRACE_ADDRESS_BITS 48
#define TRACE_NO_FRAME_POINTER UINT16_MAX

static inline unsigned trace_event_words(enum trace_event kind)
{
    return 2 + (kind >= TRACE_ENTER) + (kind == TRACE_ENTER_FAR);
}

/** An event's words are XORed with this, so that none repeats what the last lap left there. */
static inline uint64_t trace_salt(uint64_t index)
{
    return index * UINT64_C(0x9e3779b97f4a7c15);
}

/** A robust mutex that its owner never unlocks. The kernel marks it at death and at exec. */
union trace_life {
    pthread_mutex_t mutex;
    struct {
#ifndef __GLIBC__
        int type; // musl
#endif
        _Atomic uint32_t futex;
    };
};

static inline void trace_life_begin(union trace_life *life)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (pthread_mutex_init(&life->mutex, &attributes) == 0)
        pthread_mutex_lock(&life->mutex);
}

static inline bool trace_life_is_over(const union trace_life *life)
{
    return life->futex & FUTEX_OWNER_DIED;
}

enum trace_slot_state {
    TRACE_SLOT_FREE,
    TRACE_SLOT_CLAIMED, // a thread fills it in
    TRACE_SLOT_LIVE,    // until sps has seen the thread's end
};

#define OWN_CACHE_LINE _Alignas(2 * CACHE_LINE)

struct trace_slot {
    _Atomic uint32_t state;
    uint32_t pid;
    uint32_t tid;
    /** Serials: the thread's, that of its address space, and that of its TRACE_FORK or 0. */
    uint32_t serial;
    uint32_t image;
    uint32_t fork;
    /** The clock and `pause` at its start. */
    uint64_t start;
    uint64_t pause;
    char name[16];
    union trace_life life;

    /** Words written, ever. */
    OWN_CACHE_LINE uint64_t head;

    /** Words read, ever. */
    OWN_CACHE_LINE _Atomic uint64_t tail;
    /** An address of code that is new to the process. sps looks at it, answers, and sets 0. */
    _Atomic uint64_t question;
    struct address_range answer;
    /** A futex that sps raises after a change to these. */
    _Atomic uint32_t progress;
    _Atomic uint32_t is_waiting;
};

#define TRACE_TIMED_CALLS 64

struct trace_memory {
    uint64_t magic;
    /** The clock is sps_ticks(), rather than CLOCK_MONOTONIC. */
    uint32_t uses_ticks;
    _Atomic uint32_t is_closed;
    union trace_life recorder;
    /**
     * Running: twice the length of all pauses so far. Paused: one plus twice the clock at which
     * this pause began, less that length.
     */
    _Atomic uint64_t pause;
    _Atomic uint64_t last_resumed;

    /** A futex that threads raise when sps has work. */
    OWN_CACHE_LINE _Atomic uint32_t doorbell;
    _Atomic uint32_t recorder_sleeps;
    _Atomic uint32_t last_serial;
    /** No slot from here on was ever claimed. */
    _Atomic uint32_t slots_used;
    _Atomic uint32_t refused_threads;
    /** On the clock: what the probes of TRACE_TIMED_CALLS calls took. */
    _Atomic uint64_t probe_cost;

    struct trace_slot slots[TRACE_SLOTS];
    uint64_t large_rings[TRACE_LARGE_SLOTS][TRACE_LARGE_WORDS + TRACE_OVERHANG];
    uint64_t small_rings[TRACE_SLOTS - TRACE_LARGE_SLOTS][TRACE_SMALL_WORDS + TRACE_OVERHANG];
};

struct trace_ring {
    uint64_t *words;
    /** Its size in words, less one. */
    uint64_t mask;
};

static inline struct trace_ring trace_ring_of(struct trace_memory *memory, size_t slot)
{
    if (slot < TRACE_LARGE_SLOTS)
        return (struct trace_ring){ memory->large_rings[slot], TRACE_LARGE_WORDS - 1 };
    return (struct trace_ring){ memory->small_rings[slot - TRACE_LARGE_SLOTS],
                                TRACE_SMALL_WORDS - 1 };
}

/** The words of the event that starts at `index`. */
static inline uint64_t *trace_event_at(struct trace_ring ring, uint64_t index)
{
    return &ring.words[index & ring.mask];
}

static inline bool trace_is_paused(uint64_t pause)
{
    return pause & 1;
}

static inline void trace_set_paused(struct trace_memory *memory, bool paused, uint64_t clock)
{
    uint64_t old = memory->pause;
    if (trace_is_paused(old) == paused)
        return;
    if (!paused)
        memory->last_resumed = clock;
    // If this fails, another thread has just made the same change.
    atomic_compare_exchange_strong(&memory->pause, &old, 2 * (clock - old / 2) + paused);
}

/** Sleeps while `futex` holds `seen`, but for `ns` at most. */
static inline void trace_sleep(_Atomic uint32_t *futex, uint32_t seen, uint64_t ns)
{
    struct timespec timeout = timespec_from_ns(ns);
    syscall(SYS_futex, futex, FUTEX_WAIT, seen, &timeout);
}

/** Raises `futex`, and wakes its sleeper if `sleeps` says that there is one. */
static inline void trace_wake(_Atomic uint32_t *futex, const _Atomic uint32_t *sleeps)
{
    ++*futex;
    if (*sleeps)
        syscall(SYS_futex, futex, FUTEX_WAKE, 1);
}
