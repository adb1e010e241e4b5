// Threads that help their owner through a piece of work, and sleep in between.
#pragma once

#include <stddef.h>

struct crew;

/** Each call claims parts of the work until none is left. `member` is 0 for the owner. */
typedef void crew_work(void *context, size_t member);

/** It starts no thread until one is needed. */
struct crew *crew_create(void);
void crew_destroy(struct crew *crew);

/**
 * Calls `work` here, and on up to `helpers` more threads; returns when all calls have. A helper
 * that can't be started, or gets no CPU until the work is done, is left out.
 */
void crew_run(struct crew *crew, size_t helpers, crew_work *work, void *context);
