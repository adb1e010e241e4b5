// contention sleeper  Four workers share two locks, and a fifth thread sleeps with one. Prints the
//                     share of the wait for that lock during which the fifth had it.
// contention fast N   Two threads on one CPU hand locks to each other, and take N steps with each.
//                     Prints their waits a second, and the seconds that they took.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define WORKERS 4
#define HANDOVERS 50000

static pthread_mutex_t hot = PTHREAD_MUTEX_INITIALIZER, cold = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ring[3];
static atomic_long waited, blamed;
/** For how long the fifth has had the lock; while it has, less the time now, and so negative. */
static atomic_long napped;
static atomic_bool is_over;
static pthread_barrier_t ready;
static int steps;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long nap_time(void)
{
    long ns = napped;
    return ns < 0 ? ns + now() : ns;
}

static inline __attribute__((always_inline)) void work(unsigned *seed, int mean)
{
    for (volatile int i = rand_r(seed) % (2 * mean); i > 0; i--)
        continue;
}

NOINLINE static void update(unsigned *seed)
{
    long start = now(), naps = nap_time();
    pthread_mutex_lock(&hot);
    waited += now() - start;
    blamed += nap_time() - naps;
    work(seed, 200000);
    pthread_mutex_unlock(&hot);
}

NOINLINE static void tally(unsigned *seed)
{
    pthread_mutex_lock(&cold);
    work(seed, 20000);
    pthread_mutex_unlock(&cold);
}

static void *worker(void *number)
{
    for (unsigned seed = (unsigned)(long)number; !is_over; usleep(300)) {
        update(&seed);
        tally(&seed);
    }
    return NULL;
}

NOINLINE static void nap_with_lock(unsigned *seed)
{
    pthread_mutex_lock(&hot);
    napped -= now();
    usleep(1000 + (unsigned)rand_r(seed) % 4000);
    napped += now();
    pthread_mutex_unlock(&hot);
}

static void sleeper(void)
{
    pthread_t threads[WORKERS];
    for (long i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, worker, (void *)i);
    unsigned seed = WORKERS;
    for (long end = now() + 3000000000; now() < end; usleep(8000))
        nap_with_lock(&seed);
    is_over = true;
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", (double)blamed / (double)waited);
}

/** Each takes the next lock of three before it lets go of its own, and so waits for the other. */
static void *chase(void *first)
{
    long at = (long)first;
    pthread_mutex_lock(&ring[at]);
    pthread_barrier_wait(&ready);
    for (int i = 0; i < HANDOVERS; i++, at = (at + 1) % 3) {
        pthread_mutex_lock(&ring[(at + 1) % 3]);
        for (volatile int step = 0; step < steps; step++)
            continue;
        pthread_mutex_unlock(&ring[at]);
    }
    pthread_mutex_unlock(&ring[at]);
    return NULL;
}

static void fast(void)
{
    // Across two virtual CPUs, a wake-up alone takes too long for that many waits.
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t other;
    long start = now();
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&other, NULL, chase, (void *)1);
    chase(NULL);
    pthread_join(other, NULL);
    double seconds = (double)(now() - start) / 1e9;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %f\n", (double)usage.ru_nvcsw / seconds, seconds);
}

int main(int argc, char **argv)
{
    steps = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    (argc > 1 && !strcmp(argv[1], "fast") ? fast : sleeper)();
}
