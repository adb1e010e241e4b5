// A live recording: launch or attach, and grow a profile from the events of its sources. loop.h
// drives it.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/memory/retention.h"
#include "session/options.h"
#include "session/wakeups.h"

struct session;

/**
 * For a launch, see launch_save_inheritance(). On failure, `status_ret` is the exit status to
 * report: 126 or 127 if the program can't be run, else 0.
 */
MUST_CHECK struct error *session_start(const struct session_options *options, struct session **ret,
                                       int *status_ret);
/** Detaches. The target runs on. */
void session_destroy(struct session *session);
DEFINE_GUARD(session)

/** The session owns it. The caller consumes its logs, and empties them. */
struct profile *session_profile(struct session *session);
/** A line for the user where samples are not taken the usual way; else NULL. */
const char *session_notice(const struct session *session);
/** The first. */
const struct source *session_source(const struct session *session);
/** The launched program's pid, or 0. */
pid_t session_child(const struct session *session);

/** The time now, as the profile counts it. */
uint64_t session_time(const struct session *session);

/** Marks work that sps began at `start`, and has now done. */
void session_mark(struct session *session, const char *name, uint64_t start);

/** Leaves out what happens from now on, or no longer does. The program can change this too. */
void session_set_paused(struct session *session, bool paused);
bool session_is_paused(const struct session *session);
/** Switches the sources off or on, whatever the pauses are. Nothing accounts for the gap. */
void session_set_idle(struct session *session, bool idle);

/** Waits until session_step() has work, or for one of `wakeups`. */
void session_await(struct session *session, struct wakeups *wakeups);
/** Adds what has happened to the profile, and updates its facts. Never waits for the target. */
MUST_CHECK struct error *session_step(struct session *session);
/** Call it before the profile is written: adds what is only summed up as it happens. */
void session_settle(struct session *session);
/** The target has exited, or the duration is over: time for session_finish(). */
bool session_is_over(const struct session *session);
/** Stops sampling, and adds the last samples. Names may still be on their way. */
MUST_CHECK struct error *session_stop(struct session *session);
/** Likewise, unless that is done, and waits for all names. */
MUST_CHECK struct error *session_finish(struct session *session);

/** The number of the run that is under way, from 1. */
unsigned session_run(const struct session *session);
bool session_has_runs_left(const struct session *session);
/** Launches the program again. The last one must have ended, and the session be finished. */
MUST_CHECK struct error *session_run_again(struct session *session);

/**
 * Whether the launched program has ended; then `ret` is its status as from waitpid(). If that is 0,
 * it is the status of the last run that failed, if any.
 */
bool session_child_status(struct session *session, int *ret);

/** Whether that process is being followed, as of the last step. */
bool session_has_process(const struct session *session, uint32_t pid);

// For excerpts of the profile. Times are the profile's.

/** Has all that is under way at `time` go into the profile; at once, if that time has come. */
void session_prepare_excerpt(struct session *session, uint64_t time);
/** Has the sources deliver the events up to `time` at once, if that has come. */
void session_catch_up(struct session *session, uint64_t time);
bool session_has_events_until(const struct session *session, uint64_t time);
/** Waits a few milliseconds at most. Returns whether every frame has got the name it will get. */
bool session_await_names(struct session *session);
/** Appends the program's open spans to the markers. Take them off again before the next step. */
void session_add_open_spans(struct session *session);
/** The CPU time that is in no sample and no pause, as of the last count; and when that was. */
int64_t session_unsampled_ns(const struct session *session, uint64_t *time_ret);

/**
 * Says how the profile is to stay small. Call it once, and add each output that holds ids to the
 * result.
 */
struct retention *session_retain(struct session *session, struct retention_policy policy);
/** Drops rows as that says. Call it after the outputs have seen each step. */
void session_bound_memory(struct session *session);
