// The stacks of waits: from snapshots and samples, and into the profile's rows.
#pragma once

#include "record/stacks/stacker.h"
#include "record/waits/entry.h"

/** The walk stays in the stacker. */
struct wait_place place_of_site(struct stacker *stacker, struct process *process, uint32_t tid,
                                const struct wait_site *site);
/** Whether it has read the live process, which may have moved on since the site's time. */
bool walk_leaves_site(const struct unwind_stack *walk, const struct wait_site *site);
struct wait_place place_of_sample(const struct profile *profile,
                                  const struct profile_sample *sample);

/** Its stack ends in the frame of its state. It has yet to get a time, a thread and a measure. */
struct profile_sample row_of_entry(struct frame_table *frames, const struct entry *entry);

/** For timesheet_each_place(). */
void place_copy_rows(struct wait_place *place, void *copier);
