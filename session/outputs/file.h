// The output that writes a whole recording to one file, as it grows.
#pragma once

#include "base/clock.h"
#include "session/output.h"

/** A recorder that is killed loses at most this. */
#define FLUSH_INTERVAL (500 * NS_PER_MS)

/** Finds out that `path` can be written. Unless `quiet`, it ends with a summary of what there is.
 */
MUST_CHECK struct error *file_output_create(const char *path, bool quiet,
                                            struct session_output **ret);

/** Whether the session's time has reached `*next_flush`. If so, it sets the next time. */
bool take_turn_to_flush(const struct session *session, uint64_t *next_flush);
