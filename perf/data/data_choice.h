// Which event of a perf.data to show, and what its program was.
#pragma once

#include "perf/data/data_header.h"

/**
 * Sets `is_chosen` on the event named `name` (NULL for the best), and on its twins for other kinds
 * of CPU. `ret` is the first of them.
 */
MUST_CHECK struct error *data_choose_event(struct data_header *header, const char *name,
                                           const struct data_event **ret);

/** The index of the launched program among perf's arguments; 0 if that can't be told. */
size_t data_command_start(const struct data_header *header, const char *first_exec_name);

bool data_event_has_stacks(const struct data_event *event);
