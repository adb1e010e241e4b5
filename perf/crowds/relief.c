#include "perf/crowds/relief.h"

#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "source/pace.h"

#define NAME "sps-relief"
/** Sampling takes about 1% of the time that the crowd gets, and short turns take more. */
#define CROWD_FOR_A_CPU 64
#define CROWD_FOR_A_THREAD 24
#define MAX_THREADS 64
/** Between two turns of the process, and likewise of any of the threads. */
#define BUSY_TURN_NS (2 * NS_PER_MS)
#define IDLE_TURN_NS (16 * NS_PER_MS)
#define PROCESS_STACK_BYTES (256 * KIB)

struct relief {
    relief_work *work;
    void *context;
    pid_t pid;
    /** Posted once for each thread. */
    sem_t dismissal;
    _Atomic size_t count;
    bool is_at_limit;
    pthread_t threads[MAX_THREADS];
};

struct relief *relief_create(relief_work *work, void *context)
{
    struct relief *relief = xmalloc(sizeof *relief);
    *relief = (struct relief){ work, context, .pid = getpid() };
    sem_init(&relief->dismissal, 0, 0);
    return relief;
}

void relief_destroy(struct relief *relief)
{
    if (!relief)
        return;
    for (size_t i = 0; i < relief->count; i++)
        sem_post(&relief->dismissal);
    for (size_t i = 0; i < relief->count; i++)
        pthread_join(relief->threads[i], NULL);
    sem_destroy(&relief->dismissal);
    free(relief);
}

static void take_turns(struct relief *relief, bool is_first)
{
    pace_ask_for_slices(SHORTEST_SLICE_NS);
    pace_ask_for_priority();
    uint64_t seed = clock_now();
    for (bool is_busy = false;; is_busy = relief->work(relief->context, is_first)) {
        uint64_t rest_ns =
            (is_busy ? BUSY_TURN_NS : IDLE_TURN_NS) * (is_first ? 1 : MAX(relief->count, 1));
        struct timespec next =
            timespec_from_ns(clock_now() + pace_jitter(&seed, rest_ns, rest_ns / 2));
        if (!sem_clockwait(&relief->dismissal, CLOCK_MONOTONIC, &next))
            return;
    }
}

static void *run_thread(void *relief)
{
    take_turns(relief, false);
    return NULL;
}

static int run_process(void *argument)
{
    struct relief *relief = argument;
    if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == relief->pid && setsid() > 0)
        take_turns(relief, true);
    return 0;
}

/** The process borrows this thread's local storage. It has no exit signal, so only we see it end.
 */
static void *lend_to_process(void *relief)
{
#ifdef __SANITIZE_THREAD__ // which can't follow such a process
    return run_thread(relief);
#endif
    SCOPED(free_guard) uint8_t *stack = xmalloc(PROCESS_STACK_BYTES);
    prctl(PR_SET_NAME, NAME);
    pid_t pid = clone(run_process, stack + PROCESS_STACK_BYTES, CLONE_VM | CLONE_FILES, relief);
    if (pid > 0)
        syscall(SYS_wait4, pid, NULL, __WCLONE, NULL);
    return NULL;
}

bool is_crowd(size_t threads, size_t cpus)
{
    return threads >= CROWD_FOR_A_CPU * cpus;
}

void relief_prepare(struct relief *relief, size_t threads, size_t cpus)
{
    size_t wanted = is_crowd(threads, cpus) ? MIN(threads / CROWD_FOR_A_THREAD, MAX_THREADS) : 0;
    while (relief->count < wanted && !relief->is_at_limit) {
        SCOPED(error_guard)
        struct error *error = thread_start(NAME, relief->count ? run_thread : lend_to_process,
                                           relief, &relief->threads[relief->count]);
        relief->is_at_limit = error;
        relief->count += !error;
    }
}
