// Prints the milliseconds that its first sps_start() takes, and then a later start and stop.
#include <stdio.h>
#include <time.h>

#include "../../libsps/sps.h"

enum {
    ROUNDS = 200
};

static double milliseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(void)
{
    double start = milliseconds();
    int failed = sps_start(NULL);
    printf("%f\n", milliseconds() - start);
    failed |= sps_stop();
    start = milliseconds();
    for (int i = 0; i < ROUNDS; i++) {
        failed |= sps_start(NULL);
        failed |= sps_stop();
    }
    printf("%f\n", (milliseconds() - start) / ROUNDS);
    return failed != 0;
}
