// Prints the nanoseconds that each part of libsps adds to a call: the median of many bursts, with
// rests in between so that a recorder keeps up, and every marker counts.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../../libsps/sps.h"

#define BURSTS 101
#define CALLS 5000

static const char *volatile text = "fibonacci";

#define MEASURED(name, statement)                                                                  \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        statement;                                                                                 \
        __asm__ volatile("" ::: "memory");                                                         \
    }

MEASURED(nothing, (void)0)
MEASURED(label, SPS_LABEL("parse"))
MEASURED(label_text, SPS_LABEL_TEXT("eval", text))
MEASURED(mark, sps_mark("miss", text))
MEASURED(span, SPS_SPAN("request"))

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline __attribute__((always_inline)) double measure(void (*function)(void))
{
    double costs[BURSTS];
    for (int burst = 0; burst < BURSTS; burst++) {
        nanosleep(&(struct timespec){ .tv_nsec = 2000000 }, NULL);
        double start = now();
        for (int i = 0; i < CALLS; i++)
            function();
        costs[burst] = (now() - start) / CALLS;
    }
    qsort(costs, BURSTS, sizeof *costs, compare);
    return costs[BURSTS / 2];
}

int main(void)
{
    double call = measure(nothing);
    printf("label %f\n", measure(label) - call);
    printf("label_text %f\n", measure(label_text) - call);
    printf("mark %f\n", measure(mark) - call);
    printf("span %f\n", measure(span) - call);
    return 0;
}
