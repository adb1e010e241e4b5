#include "record/stacks/worker_pool.h"

#include <stdbool.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "base/vector.h"

struct worker_pool {
    VECTOR(pthread_t) threads;

    pthread_mutex_t lock;
    pthread_cond_t called;
    pthread_cond_t finished;
    worker_pool_work *work;
    void *context;
    /** Helpers that may still join in, and those that are at work. */
    size_t vacancies;
    size_t working;
    bool is_dismissed;
};

struct worker_pool *worker_pool_create(void)
{
    struct worker_pool *pool = xmalloc(sizeof *pool);
    *pool = (struct worker_pool){ .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .called = PTHREAD_COND_INITIALIZER,
                                  .finished = PTHREAD_COND_INITIALIZER };
    return pool;
}

void worker_pool_destroy(struct worker_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_dismissed = true;
    pthread_cond_broadcast(&pool->called);
    pthread_mutex_unlock(&pool->lock);
    vector_for_each (thread, &pool->threads)
        pthread_join(*thread, NULL);
    vector_deinit(&pool->threads);
    free(pool);
}

static void *help(void *argument)
{
    struct worker_pool *pool = argument;
    LOCK_SCOPE(&pool->lock);
    while (!pool->is_dismissed) {
        if (!pool->vacancies) {
            pthread_cond_wait(&pool->called, &pool->lock);
            continue;
        }
        size_t member = pool->vacancies--;
        pool->working++;
        pthread_mutex_unlock(&pool->lock);
        pool->work(pool->context, member);
        pthread_mutex_lock(&pool->lock);
        if (--pool->working == 0)
            pthread_cond_signal(&pool->finished);
    }
    return NULL;
}

static void grow(struct worker_pool *pool, size_t size)
{
    while (pool->threads.count < size) {
        pthread_t thread;
        SCOPED(error_guard) struct error *error = thread_start("sps-worker", help, pool, &thread);
        if (error)
            return;
        vector_push(&pool->threads, thread);
    }
}

void worker_pool_run(struct worker_pool *pool, size_t helpers, worker_pool_work *work,
                     void *context)
{
    grow(pool, helpers);
    pthread_mutex_lock(&pool->lock);
    pool->work = work;
    pool->context = context;
    pool->vacancies = helpers;
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < helpers; i++)
        pthread_cond_signal(&pool->called);

    work(context, 0);

    LOCK_SCOPE(&pool->lock);
    pool->vacancies = 0;
    while (pool->working)
        pthread_cond_wait(&pool->finished, &pool->lock);
}
