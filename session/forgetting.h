// Keeps a recording's memory flat while its file grows, by dropping rows that are stored and idle.
#pragma once

#include "profile/memory/copier.h"
#include "profile/memory/tally.h"
#include "session/session.h"

/** Start with a zeroed one. */
struct forgetting {
    struct table_meter meter;
    /** When it was last done, in the session's time. */
    uint64_t done_at;
    bool is_urgent;
};

/** Call it right before a flush. */
bool forgetting_is_due(struct forgetting *forgetting, struct session *session);
/** If it is due, call this right after that flush, while all rows are in the file. */
void forgetting_run(struct forgetting *forgetting, struct session *session, struct tally *tally);
