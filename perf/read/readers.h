// A thread for each CPU, which moves samples from its ring to its inbox.
//
// While no sample needs more than the kernel's copy, a reader wakes for several samples at once,
// wherever there is room for it. Else the readers are eager: each is bound to its CPU and woken by
// every sample, so that it can read the thread before that runs on (instant.h).
//
// On a CPU that has other threads waiting, a reader must wait its turn now and then. So two readers
// work shifts there, and each does its waiting while the other is on duty (pace_save_up()).
#pragma once

#include "perf/read/inbox.h"

struct readers;

/** `inboxes` are those of `perf`'s channels. A reader writes to `drain_fd` when that is needed. */
struct readers *readers_create(struct perf_events *perf, struct inbox *inboxes, int drain_fd);
void readers_destroy(struct readers *readers);

// For the drain.

/** Starts the readers, makes them eager or calm, and finds them events to wait on. */
void readers_steer(struct readers *readers, uint64_t now);
/** Makes them eager for a while, which slows a program that makes samples too fast. */
void readers_brake(struct readers *readers, uint64_t now);
bool readers_are_eager(const struct readers *readers);
/** Some reader could not be started, which leaves its ring to the drain. */
bool readers_are_short(const struct readers *readers);
