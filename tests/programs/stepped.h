// For programs that tests/unwind/stepper.h runs.
#pragma once

#include <signal.h>
#include <unistd.h>

/** The code between two of these runs at full speed, unwatched. */
#define TOGGLE_STEPPING() __asm__ volatile("int3" ::: "memory")
/** Keeps a result from being optimised away. */
#define USE(value) __asm__ volatile("" ::"g"(value) : "memory")

static void on_interruption(int number)
{
    USE(getppid() + number);
}

static inline void accept_interruptions(void)
{
    signal(SIGURG, on_interruption);
}
