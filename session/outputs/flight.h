// The flight recorder: keeps the newest part of a session in bounded memory, and hands out
// self-contained profiles of it, on request or one for each period.
#pragma once

#include "profile/live/excerpt.h"
#include "session/session.h"

/** The limit on memory where none is given. */
#define FLIGHT_DEFAULT_BYTES (256 * MIB)

/** How much to keep. Where both are set, both hold. */
struct keep {
    uint64_t ns;
    uint64_t bytes;
};

/** A request for a profile. */
struct excerpt_request {
    /** Where it ends, as the live profile counts time. */
    uint64_t to;
    /** 0, or the only process that it is to have. */
    uint32_t pid;
    /** For whoever asked. */
    void *purpose;
};

/** Takes over `profile`. */
typedef void excerpt_handler(void *context, const struct excerpt_request *request,
                             struct profile *profile);

struct flight_options {
    struct keep keep;
    /** Unless 0, all is divided into periods this long, and `keep` is unused. */
    uint64_t period_ns;
    excerpt_handler *on_excerpt;
    void *context;
};

struct flight {
    struct session *session;
    struct flight_options options;
    struct retention *retention;

    // Private.
    /** Those that wait for their samples and names, in order of time. */
    VECTOR(struct excerpt_request) requests;
    uint64_t last_period_end;
    struct excerpt_draft *draft;
    /** A period has been ended early, and the memory that it took is yet to be freed. */
    bool has_ended_early;
};

/** Borrows the session, whose logs nothing else may empty. */
void flight_init(struct flight *flight, struct session *session, struct flight_options options);
void flight_deinit(struct flight *flight);

/** Asks for what has been kept up to `request.to`. The handler gets it in a later update. */
void flight_ask(struct flight *flight, struct excerpt_request request);
/** Whether a request waits, so that updates should come often. */
bool flight_is_awaited(const struct flight *flight);
/** Call them in an output's `watch` and `update`. */
void flight_watch(const struct flight *flight, struct wakeups *wakeups);
void flight_update(struct flight *flight);
/** Call after session_finish(). Serves all requests, and hands out the last period. */
void flight_finish(struct flight *flight);
/** What is kept up to `to`, at once. It is whole if the session has finished. */
struct profile *flight_excerpt(const struct flight *flight, uint64_t to, uint32_t pid);

/**
 * The period under way, as excerpt_draft_update() gives it. With `is_new_ret` it is another profile
 * than last time, and has all of the period so far.
 */
struct profile *flight_draft(struct flight *flight, bool *is_new_ret);

/** "30s" or "64M". Of the two meanings of the letter, "m" is minutes and "M" is MiB. */
MUST_CHECK struct error *keep_parse(const char *text, struct keep *ret);
