// After a quiet second, writes 500,000 spans a second for three more, each with a new detail.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "../../libsps/sps.h"

#define SPANS 1500000
#define INTERVAL_NS 2000

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
    sleep(1);
    long long start = now();
    for (long long i = 0; i < SPANS; i++) {
        while (now() < start + i * INTERVAL_NS)
            continue;
        char detail[32];
        snprintf(detail, sizeof detail, "GET /orders/%lld", i);
        SPS_SPAN_TEXT("request", detail);
    }
    return 0;
}
