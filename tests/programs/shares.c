// Usage: shares PERIOD_NS SECONDS
// Spends 50, 30, 15 and 5% of each period in four functions. The periods follow the clock and never
// drift, which is the worst case for a sampler with a fixed rate.
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

#define PART(name)                                                                                 \
    __attribute__((noipa)) void name(int64_t end)                                                  \
    {                                                                                              \
        while (now() < end) {                                                                      \
        }                                                                                          \
    }

PART(takes_50)
PART(takes_30)
PART(takes_15)
PART(takes_5)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int64_t period = strtoll(argv[1], NULL, 10);
    int64_t start = now();
    for (int64_t end = start + strtoll(argv[2], NULL, 10) * 1000000000; start < end;
         start += period) {
        takes_50(start + period * 50 / 100);
        takes_30(start + period * 80 / 100);
        takes_15(start + period * 95 / 100);
        takes_5(start + period);
    }
    return 0;
}
