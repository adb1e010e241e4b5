#include "perf/open/annex.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "source/pace.h"
#include "source/system/procfs.h"

struct annex {
    pthread_t thread;
    sem_t asked;
    sem_t answered;
    /** NULL asks the thread to end. */
    void (*work)(void *argument);
    void *argument;
};

struct separation {
    const struct u32_vector *shared;
    int number;
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) && errno == EINTR)
        continue;
}

static void *serve(void *argument)
{
    struct annex *annex = argument;
    pace_ask_for_short_slices(); // the drain waits for it
    for (wait_for(&annex->asked); annex->work; wait_for(&annex->asked)) {
        annex->work(annex->argument);
        sem_post(&annex->answered);
    }
    return NULL;
}

/** The new table is a copy of the old, and would keep its pipes from ever ending. */
static void separate_table(void *argument)
{
    struct separation *separation = argument;
    if (unshare(CLONE_FILES)) {
        separation->number = errno;
        return;
    }
    SCOPED(vector_guard) VECTOR(bool) is_shared = { 0 };
    vector_for_each (fd, separation->shared) {
        vector_extend_to(&is_shared, *fd + 1);
        is_shared.items[*fd] = true;
    }
    SCOPED(vector_guard) struct u32_vector copies = { 0 };
    procfs_list_descriptors(&copies);
    vector_for_each (fd, &copies)
        if (*fd > STDERR_FILENO && !(*fd < is_shared.count && is_shared.items[*fd]))
            close((int)*fd);
}

int annex_create(const struct u32_vector *shared, struct annex **ret)
{
    struct annex *annex = xcalloc(1, sizeof *annex);
    sem_init(&annex->asked, 0, 0);
    sem_init(&annex->answered, 0, 0);
    SCOPED(error_guard)
    struct error *error = thread_start("sps-annex", serve, annex, &annex->thread);
    if (error) {
        free(annex);
        return EAGAIN;
    }
    struct separation separation = { shared, 0 };
    annex_call(annex, separate_table, &separation);
    if (separation.number)
        annex_destroy(annex);
    else
        *ret = annex;
    return separation.number;
}

void annex_destroy(struct annex *annex)
{
    if (!annex)
        return;
    annex->work = NULL;
    sem_post(&annex->asked);
    pthread_join(annex->thread, NULL);
    sem_destroy(&annex->asked);
    sem_destroy(&annex->answered);
    free(annex);
}

void annex_call(struct annex *annex, void (*work)(void *argument), void *argument)
{
    if (!annex) {
        work(argument);
        return;
    }
    annex->work = work;
    annex->argument = argument;
    sem_post(&annex->asked);
    wait_for(&annex->answered);
}
