// What Grafana Pyroscope takes at /ingest.
#pragma once

#include "base/text.h"
#include "profile/profile.h"
#include "session/push/http.h"

// These say why the server would refuse what the user typed.
MUST_CHECK struct error *pyroscope_check_service(const char *name);
/** `tag` is KEY=VALUE. */
MUST_CHECK struct error *pyroscope_check_tag(const struct text_vector *earlier, const char *tag);

/** "service{key=value,...}". A character that a service can't have becomes '_'. The caller frees
 * it. */
char *pyroscope_series(const char *service, const struct text_vector *tags);

/** A profile, as the bodies of one or more requests that are each within the server's limits. */
struct parcel {
    uint64_t start_unix_ns;
    uint64_t length_ns;
    VECTOR(struct byte_vector) bodies;
    size_t size;
};

void parcel_init(struct parcel *parcel, struct profile *profile);
void parcel_deinit(struct parcel *parcel);
/** The server takes no profile that is older than an hour. */
bool parcel_is_too_old(const struct parcel *parcel);

/** With `in_ms`, times go in milliseconds, for periods that seconds could not tell apart. */
void pyroscope_post(struct http *http, const char *series, const struct parcel *parcel, size_t body,
                    bool in_ms);

enum verdict {
    VERDICT_STORED,
    VERDICT_REFUSED, // another try would fare no better
    VERDICT_LATER,   // the server takes nothing just now
    VERDICT_UNCLEAR, // likely the same, but the fault may lie in this profile
};

enum verdict pyroscope_verdict(const struct http_answer *answer);
