// A lock with no owner field still tells who had it: the thread that lets go of it wakes a waiter.
// This finds the code that does so, for a breakpoint, and reads what a hit says.
#pragma once

#include "record/mappings/process.h"
#include "source/source.h"

/**
 * The system calls of the `function` that wakes, which is in the same module as the call at
 * `wait_avma`. Its count is 0 if there are none, or too many.
 */
struct breakpoint_wish find_wake_calls(const struct process *process, pid_t tid, uint64_t wait_avma,
                                       const char *function);

/** The futex whose waiters the thread is about to wake; 0 if it does something else. */
uint64_t futex_woken_by(const struct sample_event *hit);
