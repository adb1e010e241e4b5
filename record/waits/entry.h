// Time of one thread that is on its way into the profile. Times are on the source's clock.
#pragma once

#include "profile/rows.h"
#include "source/event.h"

#define UNKNOWN_WAIT_NAME "[blocked: unknown]"

/** What a thread waits for. A zeroed one is unknown. */
struct wait_object {
    enum wait_kind kind;
    /** Its symbol, path or peer, or 0. */
    string_id name;
    /** Of a lock or a condition. */
    uint64_t avma;
    enum lock_layout layout : 8;
    /** Other processes may use the lock, or have the other end too. */
    bool is_shared;
    /** What the lock said when the wait was seen. */
    uint32_t owner;
    /** The thread that is joined, or the process at the other end of a descriptor; else 0. */
    uint32_t peer;
    /** Of a lock with no owner field: the function that wakes its waiters, and where one waits. */
    const char *wake_function;
    uint64_t wait_avma;
};

/** Where a thread waited. A zeroed one is unknown. */
struct wait_place {
    stack_id user_stack;
    /** The user stack, and on it the kernel's frames, if those are known. */
    stack_id whole_stack;
    /** The frame "[blocked: SYSCALL]", or 0. */
    frame_id call;
    enum stack_kind kind;
    struct wait_object object;
    /** It is that of an earlier wait with the same callers, which may have had another object. */
    bool is_recalled;
};

enum entry_kind {
    ENTRY_BLOCKED,
    ENTRY_RUNNABLE,
    ENTRY_UNSAMPLED, // on a CPU, in time that no sample stands for
    ENTRY_SILENT,    // likewise, but a sample was due and did not come
    ENTRY_KERNEL,    // likewise, and the kernel's own count says why
};

struct entry {
    enum entry_kind kind;
    /** It is one moment of a short state, and stands for others too. Else it lasts its weight. */
    bool is_instant;
    uint64_t time;
    uint64_t weight;
    struct wait_place place;
    /** Of a wait that has ended: its length, and how much of that came after it was last seen. */
    uint64_t wait_ns;
    uint64_t unseen_ns;
    /** Of a preemption: the CPU time since `place` was sampled. A nearer sample replaces that. */
    uint64_t place_age;
};

struct entries {
    VECTOR_FIELDS(struct entry);
};

static inline uint64_t portion(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((__uint128_t)amount * part / whole) : 0;
}

static inline uint64_t entries_weight(const struct entries *entries, enum entry_kind kind)
{
    uint64_t sum = 0;
    vector_for_each (entry, entries)
        sum += entry->kind == kind ? entry->weight : 0;
    return sum;
}
