// The locks of glibc and musl, by the futex that a thread waits on and the memory around that.
#pragma once

#include <sys/types.h>

#include "source/event.h"

/** From the start of a lock, this many have its owner. */
#define LOCK_BYTES 28

// In CPython's struct _gil_runtime_state.
#define GIL_HOLDER_OFFSET 8
#define GIL_LOCKED_OFFSET 16

/** Enough of the address of a PyThreadState to tell it from the others. */
static inline uint32_t gil_owner(uint64_t state)
{
    return (uint32_t)(state >> 3);
}

/** In place of an owner: some thread has the lock, and will wake a waiter when it lets go. */
#define OWNER_WAKES UINT32_MAX
/** Likewise: the lock is free. */
#define OWNER_NOBODY (UINT32_MAX - 1)

static inline bool owner_is_named(uint32_t owner)
{
    return owner && owner < OWNER_NOBODY;
}

/** The word that is waited on, of a lock at `avma` that has no owner field. */
uint64_t lock_futex(enum lock_layout layout, uint64_t avma);

/** For a thread that is blocked in futex(), with these arguments. */
struct futex_sighting futex_sight(pid_t tid, const uint64_t arguments[6], uint8_t address_size);

/** The thread that a lock with these bytes names, or one of those above; 0 if unknown. */
uint32_t lock_owner(enum lock_layout layout, struct span bytes);
/** Likewise, as it is now in the process of `tid`. */
uint32_t lock_read_owner(pid_t tid, enum lock_layout layout, uint64_t avma);
