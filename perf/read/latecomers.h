// Gives events to targets that are found while the recording runs. drain.h says what each returns.
#pragma once

#include "perf/read/stream.h"

/** A target that keeps starting threads would keep us listing them. Those inherit their events. */
#define MAX_LISTINGS 4

MUST_CHECK int latecomers_adopt(struct stream *stream, pid_t pid);
bool latecomers_is_watched(struct stream *stream, pid_t tid);
bool latecomers_watch(struct stream *stream, struct thread_id thread);
