// Sorts out what CPU-wide perf events tell, which is everything on the machine.
//
// It passes on only what concerns the targets, if there are any. And it tells the threads and
// mappings that a process had at the start only once that process does something: most of a
// machine's processes sleep, and their files need not be opened.
#pragma once

#include "source/live/targets.h"

struct process_filter;

/** Reads /proc: call it once the events are open. What it passes on goes to `handle`. */
struct process_filter *process_filter_create(const struct targets *targets, event_handler *handle,
                                             void *context);
void process_filter_destroy(struct process_filter *filter);

/** Takes the events in order of time. Returns whether this one was passed on. */
bool process_filter_pass(struct process_filter *filter, const struct event *event);
/** Call it often, when all events up to `time` have been passed. */
void process_filter_tidy(struct process_filter *filter, uint64_t time);
/** Every process that it follows has exited. */
bool process_filter_is_empty(const struct process_filter *filter);
/** Whether processes outside our pid namespace can run, which events show as pid 0. */
bool is_in_inner_pid_namespace(void);
