// Lets a thread print how it spent a stretch of its life, by its own clocks and the scheduler's.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/** In microseconds. */
struct own_time {
    long wall;
    long running;
    long runnable;
    /** How often it has got a CPU. */
    long turns;
};

static inline long microseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

static inline struct own_time own_time(void)
{
    char text[64] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (read(fd, text, sizeof text - 1) <= 0)
        abort();
    close(fd);
    return (struct own_time){ microseconds(CLOCK_MONOTONIC), microseconds(CLOCK_THREAD_CPUTIME_ID),
                              (long)(strtoll(strchr(text, ' '), NULL, 10) / 1000),
                              strtol(strrchr(text, ' '), NULL, 10) };
}

/** In the form of folded stacks: "NAME;running 1200". */
static inline void print_time_since(const char *name, struct own_time start)
{
    struct own_time end = own_time();
    long running = end.running - start.running;
    long runnable = end.runnable - start.runnable;
    long blocked = end.wall - start.wall - running - runnable;
    printf("%s;running %ld\n%s;runnable %ld\n%s;blocked %ld\n", name, running, name, runnable, name,
           blocked > 0 ? blocked : 0);
}
