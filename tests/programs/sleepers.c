// Usage: sleepers COUNT
// Starts that many threads that never wake, prints a line, and waits for a signal to end it.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

static pthread_barrier_t all_started;

KEEP void hibernates(void)
{
    pause();
    NO_TAIL_CALL();
}

KEEP void *sleeper(void *unused)
{
    pthread_barrier_wait(&all_started);
    hibernates();
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (pthread_t thread; count--;)
        if (pthread_create(&thread, NULL, sleeper, NULL))
            return 1;
    pthread_barrier_wait(&all_started);
    puts("asleep");
    fflush(stdout);
    hibernates();
    return 0;
}
