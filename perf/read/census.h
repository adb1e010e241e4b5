// Sorts out what CPU-wide events tell, which is everything on the machine.
//
// It passes on only what concerns the targets, if there are any. And it tells the threads and
// mappings that a process had at the start only once that process does something: most of a
// machine's processes sleep, and their files need not be opened.
#pragma once

#include "source/live/targets.h"

struct census;

/** Reads /proc: call it once the events are open. What it passes on goes to `handle`. */
struct census *census_create(const struct targets *targets, event_handler *handle, void *context);
void census_destroy(struct census *census);

/** Takes the events in order of time. Returns whether this one was passed on. */
bool census_pass(struct census *census, const struct event *event);
/** Call it often, when all events up to `time` have been passed. */
void census_tidy(struct census *census, uint64_t time);
/** Every process that it follows has exited. */
bool census_is_empty(const struct census *census);
/** Whether processes outside our pid namespace can run, which events show as pid 0. */
bool census_is_confined(void);
