// Gathers the markers of programs that use libsps into a profile. It needs no source of events:
// only that the profile has each thread, with its tid, before that thread's markers are read.
#pragma once

#include <sys/types.h>

#include "profile/memory/copier.h"
#include "source/event.h"

struct marker_collector;

/** Borrows `profile`, whose time 0 is `epoch` on CLOCK_MONOTONIC. */
struct marker_collector *marker_collector_create(struct profile *profile, uint64_t epoch);
void marker_collector_destroy(struct marker_collector *collector);

/** Takes all markers of the programs that this process, or any descendant, starts from now on. */
void marker_collector_listen(struct marker_collector *collector, pid_t pid);

/** Whether a mapping is that by which libsps tells of its markers, rather than one of code. */
bool is_marker_beacon(const struct mapping_event *mapping);
/** Takes the markers from now on of the program that has this mapping. */
void marker_collector_follow(struct marker_collector *collector, const struct event *beacon);

bool marker_collector_has_programs(const struct marker_collector *collector);

typedef void pause_handler(void *context, uint64_t time, bool paused);
/**
 * Tells of each new call of sps_pause() and sps_resume() by a program whose process the profile
 * has. Times are on CLOCK_MONOTONIC.
 */
void marker_collector_read_pauses(struct marker_collector *collector, pause_handler *handle,
                                  void *context);

/**
 * Adds the markers up to the time `until`, by when the profile has all threads. Call it some 20
 * times a second, and every few milliseconds while it returns true.
 */
bool marker_collector_step(struct marker_collector *collector, uint64_t until);
/** Adds the spans that are open at `until`, as unfinished ones. They are added again as they end.
 */
void marker_collector_add_unfinished(struct marker_collector *collector, uint64_t until);
/** A last step, which adds the unfinished spans too, and lets the programs go. */
void marker_collector_finish(struct marker_collector *collector, uint64_t until);

/** It keeps no thread alive, so call it after all that do. */
void marker_collector_copy_rows(struct marker_collector *collector, struct copier *copier);
