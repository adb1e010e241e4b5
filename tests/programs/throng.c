// Usage: throng THREADS MILLION_TURNS
// All threads start at once, and share that much work. Each does three quarters of its own in
// first(), and then the rest in second().
#include <pthread.h>
#include <stdlib.h>

#include "burn.h"

enum {
    MAX_THREADS = 4096
};

static pthread_barrier_t start;
static long turns;

__attribute__((noipa)) void first(void)
{
    TURN(3 * turns);
}

__attribute__((noipa)) void second(void)
{
    TURN(turns);
}

static void *run(void *unused)
{
    pthread_barrier_wait(&start);
    first();
    second();
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    turns = strtol(argv[2], NULL, 10) * 250000 / count;
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run, NULL))
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
