// The source that reads what `perf record` wrote, to a file or to a pipe.
#pragma once

#include "base/vector.h"
#include "perf/data/data_input.h"
#include "source/source.h"

/** All of it comes from the file: print it as plain text. */
struct data_facts {
    /** The arguments of the recorded program; those of perf itself if it launched none. */
    VECTOR(char *) command;
    /** NULL if unknown. */
    const char *host;
    /** The time of the first event, and what Unix time that was (0 if unknown). */
    uint64_t start_time;
    uint64_t start_unix_ns;

    /** False if the recording was cut off, damaged, or never finished. */
    bool is_whole;
    /** For the user, a line each: damage, events that were skipped, stacks that are missing. */
    VECTOR(char *) notes;
};

/**
 * `path` is "-" for standard input. Of several events, the source gives the samples of the one
 * named `event`; with NULL, of the one that best stands for time, among those that have any.
 */
MUST_CHECK struct error *data_open(const char *path, const char *event, struct source **ret);
/** Likewise, but takes over `input`, which is left empty. Errors don't name the file. */
MUST_CHECK struct error *data_take(struct data_input *input, const char *event,
                                   struct source **ret);

/** `start_time` is known from the first event on, and the rest once the source has ended. */
const struct data_facts *data_facts(struct source *source);
