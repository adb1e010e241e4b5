// Usage: relay [COUNT [LEGS]]
// Starts that many threads, prints a line, and has them work one after another: by default,
// for ever.
#define _GNU_SOURCE 1
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

enum {
    MAX_RUNNERS = 1000
};

static sem_t batons[MAX_RUNNERS];
static long count;
static long legs_left;
static pthread_barrier_t all_started;
volatile long turns = TURNS / 200;

KEEP void run_a_leg(void)
{
    spin(turns);
}

KEEP void *runner(void *baton)
{
    long number = (sem_t *)baton - batons;
    char name[32];
    snprintf(name, sizeof name, "runner_%ld", number);
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&all_started);
    while (sem_wait(baton) == 0) {
        run_a_leg();
        if (--legs_left == 0)
            _exit(0);
        sem_post(&batons[(number + 1) % count]);
    }
    abort();
}

int main(int argc, char **argv)
{
    count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    legs_left = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MAX_RUNNERS)
        return 2;
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        if (sem_init(&batons[i], 0, 0) || pthread_create(&thread, NULL, runner, &batons[i]))
            return 1;
    }
    pthread_barrier_wait(&all_started);
    puts("running");
    fflush(stdout);
    sem_post(&batons[0]);
    pause();
    return 0;
}
