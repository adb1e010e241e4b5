// Gets the work of the readers and the drain done among a crowd of busy threads.
//
// The scheduler gives each thread an equal share, and an ordinary user can't ask for more. Among
// 500 for each CPU, that is too little to empty a ring. But where the kernel groups tasks by their
// session, as it does outside of cgroups, a process with a session of its own gets as much as the
// whole crowd. So one such process comes first. In case that gains nothing, threads take turns.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct relief;

/**
 * Does what is overdue, and never waits for a lock. Returns whether the crowd is busy. `is_first`
 * is for the process, which shares all memory but must leave the rest alone.
 */
typedef bool relief_work(void *context, bool is_first);

struct relief *relief_create(relief_work *work, void *context);
void relief_destroy(struct relief *relief);

/** Starts what such a crowd calls for, before it gets busy. */
void relief_prepare(struct relief *relief, size_t threads, size_t cpus);
/** Whether that many can keep a reader from its work. */
bool is_crowd(size_t threads, size_t cpus);
