// Reads the clock for two seconds, and prints the percentage that went by between readings that
// were far apart. Unlike a run time, that doesn't change with the speed of a shared machine.
#include <stdio.h>
#include <time.h>

#define SECONDS 2.0
#define SHORTEST_GAP 5e-6

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(void)
{
    double stolen = 0;
    double last = now();
    double end = last + SECONDS;
    while (last < end) {
        double next = now();
        if (next - last > SHORTEST_GAP)
            stolen += next - last;
        last = next;
    }
    printf("%f\n", 100 * stolen / SECONDS);
    return 0;
}
