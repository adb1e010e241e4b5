// Two threads work until the file "stop" appears; the second starts a third once "more" does.
// It prints the first one's tid when both run, and exits with status 7.
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

static pthread_barrier_t started;
static pid_t first_tid;
volatile long turns = TURNS / 100;

static void work_until(const char *path)
{
    while (access(path, F_OK) != 0 && access("stop", F_OK) != 0)
        burn(turns);
}

KEEP void *late_work(void *unused)
{
    pthread_setname_np(pthread_self(), "late");
    work_until("stop");
    return unused;
}

KEEP void *first_work(void *unused)
{
    pthread_setname_np(pthread_self(), "first");
    first_tid = gettid();
    pthread_barrier_wait(&started);
    work_until("stop");
    return unused;
}

KEEP void *second_work(void *unused)
{
    pthread_setname_np(pthread_self(), "second");
    pthread_barrier_wait(&started);
    work_until("more");
    pthread_t late;
    pthread_create(&late, NULL, late_work, NULL);
    pthread_join(late, NULL);
    return unused;
}

int main(void)
{
    pthread_barrier_init(&started, NULL, 3);
    pthread_t first;
    pthread_t second;
    pthread_create(&first, NULL, first_work, NULL);
    pthread_create(&second, NULL, second_work, NULL);
    pthread_barrier_wait(&started);
    printf("%d\n", first_tid);
    fflush(stdout);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    return 7;
}
