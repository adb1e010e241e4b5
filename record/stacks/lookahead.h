// Spreads the unwinding of a backlog over threads.
//
// Before the backlog is handled, each of its samples is walked as far as the unwinder's cached
// steps lead. That changes nothing, so any number of threads can do it at once. The samples are
// then handled in order as ever, and each walk goes on from its lead, unless the process's code has
// changed in between. So the stacks are the same with any number of threads.
#pragma once

#include "record/mappings/process.h"

struct lookahead;

struct lookahead *lookahead_create(const struct timeline *timeline);
void lookahead_destroy(struct lookahead *lookahead);

/** The threads that a backlog is worth, besides the caller's. */
size_t lookahead_helpers(size_t backlog_bytes, size_t cpus);

/** `processes` has a struct process for each pid. */
void lookahead_run(struct lookahead *lookahead, const struct backlog *backlog,
                   const struct map *processes, const struct unwinder *unwinder);
/** Call it in the order of the backlog. The lead is empty if there is none that still holds. */
struct unwind_lead lookahead_take(struct lookahead *lookahead, const struct event *sample,
                                  const struct process *process);
/** Call it when the backlog has been handled. */
void lookahead_forget(struct lookahead *lookahead);
