// Which event of a perf.data to show, and what its program was.
#pragma once

#include "perf/data/data_header.h"
#include "perf/open/event_kind.h"

/**
 * Sets `is_chosen` on the event named `name`, and on its twins for other kinds of CPU. With NULL,
 * it takes the best of those that have had samples, or else of all. `ret` is one of the chosen.
 */
MUST_CHECK struct error *data_choose_event(struct data_header *header, const char *name,
                                           const struct data_event **ret);
/** Whether an event that was not chosen may have samples. */
bool data_has_rival_event(const struct data_header *header);

/** The index of the launched program among perf's arguments; 0 if that can't be told. */
size_t data_command_start(const struct data_header *header, const char *first_exec_name);

bool data_event_has_stacks(const struct data_event *event);

/** NULL for one that sps doesn't know. */
const struct event_kind *data_event_kind(const struct data_event *event);
/** Without the kind of CPU that perf may have put in. The caller frees it. */
char *data_event_common_name(const struct data_event *event);

/** Whether its samples have the counts of its whole group, as after perf record -e '{A,B}:S'. */
bool data_event_reads_group(const struct data_event *event);
/**
 * Sets `further` on the events that were not chosen, as far as there is room, the best first.
 * Returns how many numbers it has used.
 */
size_t data_number_further_events(struct data_header *header,
                                  const struct data_event *ret[MAX_FURTHER_EVENTS]);
