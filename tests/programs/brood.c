// Usage: brood thread|fork PARENT_US CHILD_US MS
// The first thread works for a while, starts a child that does so too, and waits for it. Lengths
// are random around those means. After MS of such work it prints the milliseconds of each part.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

static double *used_ms;
static long child_turns;

static double cpu_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

__attribute__((noipa)) void in_parent(long turns)
{
    TURN(turns);
}

__attribute__((noipa)) void in_child(long turns)
{
    TURN(turns);
}

static double timed(void (*part)(long), long turns)
{
    double start = cpu_ms();
    part(turns);
    return cpu_ms() - start;
}

static void *child(void *unused)
{
    used_ms[1] += timed(in_child, child_turns);
    return unused;
}

int main(int argc, char **argv)
{
    used_ms = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc != 5 || used_ms == MAP_FAILED)
        return 2;
    used_ms[0] = timed(in_parent, 5000000);
    double turns_a_us = 5000 / used_ms[0];
    while (used_ms[0] + used_ms[1] < strtod(argv[4], NULL)) {
        used_ms[0] += timed(in_parent, (long)(2 * drand48() * strtod(argv[2], NULL) * turns_a_us));
        child_turns = (long)(2 * drand48() * strtod(argv[3], NULL) * turns_a_us);
        pthread_t thread;
        if (argv[1][0] == 't') {
            if (pthread_create(&thread, NULL, child, NULL) || pthread_join(thread, NULL))
                return 1;
        } else if (fork() == 0) {
            _exit(child(NULL) != NULL);
        } else {
            wait(NULL);
        }
    }
    printf("%f %f\n", used_ms[0], used_ms[1]);
    return 0;
}
