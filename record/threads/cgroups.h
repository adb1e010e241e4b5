// The control group of each thread, in a recording of the whole machine.
#pragma once

#include "record/threads/thread_table.h"

/** Call after the thread table has seen the event. */
void cgroups_on_event(struct thread_table *threads, const struct event *event);

/** The path that tells most, of those in the text of /proc/PID/cgroup. It points into `text`. */
const char *cgroup_choose(char *text);
