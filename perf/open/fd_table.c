#include "perf/open/fd_table.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "source/pace.h"
#include "source/system/procfs.h"

struct fd_table {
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
    struct fd_table *table = argument;
    pace_ask_for_slices(SHORT_SLICE_NS); // the drain waits for it
    for (wait_for(&table->asked); table->work; wait_for(&table->asked)) {
        table->work(table->argument);
        sem_post(&table->answered);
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

int fd_table_create(const struct u32_vector *shared, struct fd_table **ret)
{
    struct fd_table *table = xcalloc(1, sizeof *table);
    sem_init(&table->asked, 0, 0);
    sem_init(&table->answered, 0, 0);
    SCOPED(error_guard)
    struct error *error = thread_start("sps-fd-table", serve, table, &table->thread);
    if (error) {
        free(table);
        return EAGAIN;
    }
    struct separation separation = { shared, 0 };
    fd_table_call(table, separate_table, &separation);
    if (separation.number)
        fd_table_destroy(table);
    else
        *ret = table;
    return separation.number;
}

void fd_table_destroy(struct fd_table *table)
{
    if (!table)
        return;
    table->work = NULL;
    sem_post(&table->asked);
    pthread_join(table->thread, NULL);
    sem_destroy(&table->asked);
    sem_destroy(&table->answered);
    free(table);
}

void fd_table_call(struct fd_table *table, void (*work)(void *argument), void *argument)
{
    if (!table) {
        work(argument);
        return;
    }
    table->work = work;
    table->argument = argument;
    sem_post(&table->asked);
    wait_for(&table->answered);
}
