// Until SIGUSR1: bursts of requests that each wait for microseconds, and a long sleep after each.
// Both threads are on one CPU. It prints how long it has slept.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "burn.h"
#include "own_time.h"

static int requests[2], replies[2];
static volatile sig_atomic_t has_ended;

static void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "server");
    // Then no request preempts the client, which always has to wait for its reply.
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
    for (char byte; read(requests[0], &byte, 1) > 0 && write(replies[1], &byte, 1) > 0;)
        burn(1000);
    return unused;
}

KEEP void asks(void)
{
    if (write(requests[1], "", 1) < 0 || read(replies[0], &(char){ 0 }, 1) < 0)
        abort();
}

KEEP void sleeps(void)
{
    usleep(20000);
    NO_TAIL_CALL();
}

static void end(int number)
{
    has_ended = number;
}

int main(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    signal(SIGUSR1, end);
    if (pipe(requests) || pipe(replies) || pthread_create(&(pthread_t){ 0 }, NULL, serve, NULL))
        return 1;
    long slept = 0;
    while (!has_ended) {
        for (int i = 0; i < 2000; i++)
            asks();
        slept -= microseconds(CLOCK_MONOTONIC);
        sleeps();
        slept += microseconds(CLOCK_MONOTONIC);
    }
    printf("slept %ld\n", slept);
    return 0;
}
