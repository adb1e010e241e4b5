// For programs that tests/unwind/stepper.h runs.
#pragma once

#include <signal.h>
#include <unistd.h>

/** The code between two of these runs at full speed, unwatched. */
#ifdef __aarch64__
#define TOGGLE_STEPPING() __asm__ volatile("brk #0" ::: "memory")
#else
#define TOGGLE_STEPPING() __asm__ volatile("int3" ::: "memory")
#endif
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
