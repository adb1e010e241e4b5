#include "base/crew.h"

#include <stdbool.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "base/vector.h"

struct crew {
    VECTOR(pthread_t) threads;

    pthread_mutex_t lock;
    pthread_cond_t called;
    pthread_cond_t finished;
    crew_work *work;
    void *context;
    /** Helpers that may still join in, and those that are at work. */
    size_t vacancies;
    size_t working;
    bool is_dismissed;
};

struct crew *crew_create(void)
{
    struct crew *crew = xmalloc(sizeof *crew);
    *crew = (struct crew){ .lock = PTHREAD_MUTEX_INITIALIZER,
                           .called = PTHREAD_COND_INITIALIZER,
                           .finished = PTHREAD_COND_INITIALIZER };
    return crew;
}

void crew_destroy(struct crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->is_dismissed = true;
    pthread_cond_broadcast(&crew->called);
    pthread_mutex_unlock(&crew->lock);
    vector_for_each (thread, &crew->threads)
        pthread_join(*thread, NULL);
    vector_deinit(&crew->threads);
    free(crew);
}

static void *help(void *argument)
{
    struct crew *crew = argument;
    LOCK_SCOPE(&crew->lock);
    while (!crew->is_dismissed) {
        if (!crew->vacancies) {
            pthread_cond_wait(&crew->called, &crew->lock);
            continue;
        }
        size_t member = crew->vacancies--;
        crew->working++;
        pthread_mutex_unlock(&crew->lock);
        crew->work(crew->context, member);
        pthread_mutex_lock(&crew->lock);
        if (--crew->working == 0)
            pthread_cond_signal(&crew->finished);
    }
    return NULL;
}

static void grow(struct crew *crew, size_t size)
{
    while (crew->threads.count < size) {
        pthread_t thread;
        SCOPED(error_guard) struct error *error = thread_start("sps-crew", help, crew, &thread);
        if (error)
            return;
        vector_push(&crew->threads, thread);
    }
}

void crew_run(struct crew *crew, size_t helpers, crew_work *work, void *context)
{
    grow(crew, helpers);
    pthread_mutex_lock(&crew->lock);
    crew->work = work;
    crew->context = context;
    crew->vacancies = helpers;
    pthread_mutex_unlock(&crew->lock);
    for (size_t i = 0; i < helpers; i++)
        pthread_cond_signal(&crew->called);

    work(context, 0);

    LOCK_SCOPE(&crew->lock);
    crew->vacancies = 0;
    while (crew->working)
        pthread_cond_wait(&crew->finished, &crew->lock);
}
