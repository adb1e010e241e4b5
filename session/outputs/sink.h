// Where `sps record` and `sps import` put a profile as it grows.
#pragma once

#include "profile/file/writer.h"
#include "profile/live/tally.h"
#include "profile/memory/retention.h"

/** Start with a zeroed one. */
struct sink {
    const char *path;
    struct profile_writer *writer;
    /** What the summary needs of the samples, which are dropped once they are written. */
    struct tally tally;

    // Private.
    struct profile *live;
    bool is_short_of_memory;
};

/** Finds out that `path` can be written. Commit it once there is something to record. */
MUST_CHECK struct error *sink_open(struct sink *sink, const char *path);
/** The file is then free for a later recording to put aside. It may be called again. */
void sink_deinit(struct sink *sink);
/** If another recording has the path, it says so, and `path` becomes the one that the file got. */
MUST_CHECK struct error *sink_commit(struct sink *sink);

/** Writes what is new, and empties the profile's logs. */
MUST_CHECK struct error *sink_flush(struct sink *sink, struct profile *profile);
/** Lets the file go on across compactions. Each begins with a flush. */
void sink_hold_ids(struct sink *sink, struct retention *retention);
void sink_print_summary(struct sink *sink, struct profile *profile);
