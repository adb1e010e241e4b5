// What ends a wait: descriptors, and a deadline.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

/** Start with a zeroed one. */
struct wakeups {
    VECTOR(struct pollfd) watched;
    /** On CLOCK_MONOTONIC. */
    uint64_t deadline;
    /** Optional, in place of ppoll(): for an output that has signals and keys to wait for. */
    void (*wait)(struct pollfd *watched, size_t count, uint64_t deadline);
};

void wakeups_deinit(struct wakeups *wakeups);

/** Drops the descriptors, and puts the deadline `longest_ns` from now. */
void wakeups_reset(struct wakeups *wakeups, uint64_t longest_ns);
/** Wake once `fd` is readable. It may be -1. */
void wakeups_add(struct wakeups *wakeups, int fd);

static inline void wakeups_by(struct wakeups *wakeups, uint64_t deadline)
{
    wakeups->deadline = MIN(wakeups->deadline, deadline);
}

void wakeups_await(struct wakeups *wakeups);
/** Whether `fd` was readable at the end of the wait. */
bool wakeups_has(const struct wakeups *wakeups, int fd);
