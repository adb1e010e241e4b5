#include "perf/data/data_pager.h"

#include <sys/mman.h>

#include "base/alloc.h"
#include "base/thread.h"

#define STEP_BYTES (16 * MIB)
/** A fault maps this much around it. That takes half the time of MADV_POPULATE_READ. */
#define FAULT_AROUND_BYTES (64 * KIB)
#define STEPS_AHEAD 2
/** Records wait for their turn in the order of time. */
#define STEPS_BEHIND 2

struct data_pager {
    struct span file;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t moved;
    /** Only the reader writes these. */
    size_t reader_step;
    bool quit;
};

static struct span bytes_of_step(struct span file, size_t step)
{
    size_t start = MIN(step * STEP_BYTES, file.size);
    return (struct span){ file.data + start, MIN(STEP_BYTES, file.size - start) };
}

static void map_pages(struct span bytes)
{
    for (size_t offset = 0; offset < bytes.size; offset += FAULT_AROUND_BYTES)
        (void)*(const volatile uint8_t *)(bytes.data + offset);
}

static void unmap_pages(struct span bytes)
{
    madvise((void *)bytes.data, bytes.size, MADV_DONTNEED);
}

/** Returns false when it is time to quit. */
static bool wait_until_due(struct data_pager *pager, size_t step, size_t *reader_step_ret)
{
    LOCK_SCOPE(&pager->lock);
    while (!pager->quit && step > pager->reader_step + STEPS_AHEAD)
        pthread_cond_wait(&pager->moved, &pager->lock);
    *reader_step_ret = pager->reader_step;
    return !pager->quit;
}

static void *run(void *argument)
{
    struct data_pager *pager = argument;
    size_t reader_step;
    for (size_t step = 0; wait_until_due(pager, step, &reader_step); step++) {
        if (step > reader_step)
            map_pages(bytes_of_step(pager->file, step));
        if (step >= STEPS_AHEAD + STEPS_BEHIND)
            unmap_pages(bytes_of_step(pager->file, step - STEPS_AHEAD - STEPS_BEHIND));
    }
    return NULL;
}

struct data_pager *data_pager_create(struct span file)
{
    if (file.size <= STEP_BYTES)
        return NULL;
    SCOPED(free_guard) struct data_pager *pager = xmalloc(sizeof *pager);
    *pager = (struct data_pager){ file, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .moved = PTHREAD_COND_INITIALIZER };
    SCOPED(error_guard) struct error *error = thread_start("sps:pages", run, pager, &pager->thread);
    return error ? NULL : TAKE(pager);
}

static void tell(struct data_pager *pager, size_t reader_step, bool quit)
{
    LOCK_SCOPE(&pager->lock);
    pager->reader_step = reader_step;
    pager->quit = quit;
    pthread_cond_signal(&pager->moved);
}

void data_pager_destroy(struct data_pager *pager)
{
    if (!pager)
        return;
    tell(pager, pager->reader_step, true);
    pthread_join(pager->thread, NULL);
    free(pager);
}

void data_pager_follow(struct data_pager *pager, const uint8_t *position)
{
    size_t step = (size_t)(position - pager->file.data) / STEP_BYTES;
    if (step != pager->reader_step)
        tell(pager, step, false);
}
