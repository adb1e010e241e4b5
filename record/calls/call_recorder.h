// The part of a recorder that turns the probes' events into calls.
#pragma once

#include "profile/memory/holder.h"
#include "record/calls/call_stack.h"
#include "record/time/pauses.h"

struct call_recorder;

/** Borrows all. It tells `pauses` of those that the probes have kept. */
struct call_recorder *call_recorder_create(const struct timeline *timeline,
                                           const struct trace_limits *limits,
                                           struct module_table *modules, struct frame_table *frames,
                                           struct pauses *pauses);
void call_recorder_destroy(struct call_recorder *recorder);

/** One round over all threads: reads what they have written, and answers their questions. */
void call_recorder_read(struct call_recorder *recorder, struct calls_event batch);
/** Brings the sums of calls and the names of threads up to date. */
void call_recorder_settle(struct call_recorder *recorder);
/** After the last batch: ends the open calls, and the pause. */
void call_recorder_finish(struct call_recorder *recorder);

/** It needs RETENTION_OF_TRACE. */
extern const struct id_holder_ops call_recorder_holder;
