// Never has the same stack, thread, name or marker twice, until the file "stop" appears. Yet every
// true stack has one shape: round_of_work, a label, even_N and odd_N by turns, and burn.
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../libsps/sps.h"
#include "burn.h"

enum {
    DEPTH = 40,
    STACKS_A_THREAD = 200
};

typedef void step(int depth);
static step *const steps[2][4];
static unsigned seed = 1;
volatile long turns = TURNS / 10000;

#define STEP(name)                                                                                 \
    KEEP void name(int depth)                                                                      \
    {                                                                                              \
        if (depth == DEPTH)                                                                        \
            burn(turns);                                                                           \
        else                                                                                       \
            steps[(depth + 1) % 2][rand_r(&seed) % 4](depth + 1);                                  \
        __asm__ volatile("# " #name ::: "memory");                                                 \
    }
STEP(even_0)
STEP(even_1)
STEP(even_2)
STEP(even_3)
STEP(odd_0)
STEP(odd_1)
STEP(odd_2)
STEP(odd_3)

static step *const steps[2][4] = { { even_0, even_1, even_2, even_3 },
                                   { odd_0, odd_1, odd_2, odd_3 } };

KEEP void *round_of_work(void *unused)
{
    char text[16];
    snprintf(text, sizeof text, "t%u", seed);
    pthread_setname_np(pthread_self(), text);
    for (int i = 0; i < STACKS_A_THREAD; i++) {
        snprintf(text, sizeof text, "%u", seed);
        SPS_SPAN_TEXT("request", text);
        SPS_LABEL_TEXT("turn", text);
        even_0(0);
    }
    return unused;
}

int main(void)
{
    while (access("stop", F_OK) != 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, round_of_work, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
