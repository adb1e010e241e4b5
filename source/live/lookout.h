// A thread that takes snapshots at random instants, of threads whose waits are too short to be
// caught one by one. Its looks sample those waits as a timer samples CPU time.
#pragma once

#include "source/live/reach.h"
#include "source/queue.h"
#include "source/system/procfs.h"

/** A thread is watched for this long after it was last named. */
#define LOOKOUT_PATIENCE (500 * NS_PER_MS)

struct lookout;

/**
 * It pushes up to `hz` of EVENT_LOOK a second, over all threads that are watched. If its thread
 * can't be started it pushes none, and their short waits stay unknown.
 */
struct lookout *lookout_create(struct queue *queue, uint64_t hz, struct stack_reach *reach);
void lookout_destroy(struct lookout *lookout);

void lookout_watch(struct lookout *lookout, struct thread_id thread);
