// Threads that help their owner through a piece of work, and sleep in between.
#pragma once

#include <stddef.h>

struct worker_pool;

/** Each call claims parts of the work until none is left. `member` is 0 for the owner. */
typedef void worker_pool_work(void *context, size_t member);

/** It starts no thread until one is needed. */
struct worker_pool *worker_pool_create(void);
void worker_pool_destroy(struct worker_pool *pool);

/**
 * Calls `work` here, and on up to `helpers` more threads; returns when all calls have. A helper
 * that can't be started, or gets no CPU until the work is done, is left out.
 */
void worker_pool_run(struct worker_pool *pool, size_t helpers, worker_pool_work *work,
                     void *context);
