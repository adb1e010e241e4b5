// After a quiet second, writes 500,000 spans a second for three more, each with a new detail.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "../../libsps/sps.h"

#define SPANS 1500000
#define INTERVAL_NS 2000
/** To make up for a longer time off its CPU, it would have to write far faster. */
#define LONGEST_DELAY_NS 2000000

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
    sleep(1);
    long long due = now();
    for (long long i = 0; i < SPANS; i++, due += INTERVAL_NS) {
        long long time = now();
        if (time > due + LONGEST_DELAY_NS)
            due = time;
        while (time < due)
            time = now();
        char detail[32];
        snprintf(detail, sizeof detail, "GET /orders/%lld", i);
        SPS_SPAN_TEXT("request", detail);
    }
    return 0;
}
