// Background threads.
#pragma once

#include <pthread.h>

#include "base/error.h"

/** Starts a thread that takes no signal but its own faults. `name` has at most 15 bytes. */
MUST_CHECK struct error *thread_start(const char *name, void *(*run)(void *), void *argument,
                                      pthread_t *ret);

static inline void unlock_guard(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/** Holds `mutex` until the scope ends. */
#define LOCK_SCOPE(mutex)                                                                          \
    SCOPED(unlock_guard) pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))
