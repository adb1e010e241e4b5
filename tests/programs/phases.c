// Busy in first_phase() until SIGUSR1, then in second_phase(). With an argument, it does that many
// rounds of work and ends. -DFIXED takes the slow line out.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static volatile sig_atomic_t is_second;
static volatile unsigned long sink = 1;

static inline __attribute__((always_inline)) void spin(unsigned long turns)
{
    while (turns--)
        sink += turns; // the inlined line
}

NOINLINE void steady_work(void)
{
    spin((unsigned long)random() % 60000); // so that no round is in step with the sampling timer
}

NOINLINE void first_phase(void)
{
    unsigned long sum = sink;
#ifndef FIXED
    // clang-format off
    for (unsigned long i = 1; i < 60000; i++) sum = (sum + 7) * i % (i + 3); // the slow line
#endif
    // clang-format on
    sink = sum;
}

NOINLINE void second_phase(void)
{
    for (unsigned long i = 1; i < 60000; i++)
        sink = sink * i % (i + 5);
}

NOINLINE void one_round(void)
{
    if (is_second)
        second_phase();
    else
        first_phase();
    steady_work();
    sink++;
}

static void change_phase(int number)
{
    is_second = number;
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, change_phase);
    puts("started");
    fflush(stdout);
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : -1; left; left -= left > 0)
        one_round();
    return 3;
}
