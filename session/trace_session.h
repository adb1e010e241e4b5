// A trace: launch a program with the probes preloaded, and grow a profile from their events.
#pragma once

#include "profile/memory/retention.h"
#include "record/calls/call_stack.h"
#include "session/relay.h"

struct trace_options {
    /** The program to launch, ending in NULL. */
    char *const *command;
    /** Descriptors for the program's standard streams; NULL leaves it ours. */
    const int *streams;
    /** One to start for the program. */
    struct relay *relay;
    struct trace_limits limits;
    bool paused;
    /** Read CLOCK_MONOTONIC in each probe, even where the processor's own clock would do. */
    bool system_clock;
};

struct trace_session;

/** Borrows `options`. For `status_ret`, and what to call first, see session_start(). */
MUST_CHECK struct error *trace_session_start(const struct trace_options *options,
                                             struct trace_session **ret, int *status_ret);
/** The program runs on. */
void trace_session_destroy(struct trace_session *session);
DEFINE_GUARD(trace_session)

/** The session owns it. The caller consumes its logs, and empties them. */
struct profile *trace_session_profile(struct trace_session *session);
/** Whether the program has ended; then `ret` is its status as from waitpid(). */
bool trace_session_child_status(struct trace_session *session, int *ret);

/** Waits for a few milliseconds at most, and adds what has happened to the profile. */
void trace_session_step(struct trace_session *session);
void trace_session_toggle_pause(struct trace_session *session);

/** Brings the sums of calls and the facts up to date. */
void trace_session_settle(struct trace_session *session);
/** Like session_retain(). */
struct retention *trace_session_retain(struct trace_session *session);

/** Ends the open calls, and adds the last ones. Names may still be on their way. */
void trace_session_stop(struct trace_session *session);
/** Waits a few milliseconds at most. Returns whether every frame has got the name it will get. */
bool trace_session_await_names(struct trace_session *session);
