// A launched program's terminal streams, kept off the screen until sps-top ends.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vector.h"

struct held_output {
    /** For session_options. */
    int streams[3];
    /** Readable when the program has written; -1 once it can write no more. */
    int fd;

    // Private.
    int null_fd;
    int write_fd;
    struct byte_vector tail;
    bool has_dropped;
};

#define HELD_OUTPUT_INIT                                                                           \
    {                                                                                              \
        .fd = -1, .null_fd = -1, .write_fd = -1                                                    \
    }

/** Streams that are not terminals stay the program's own. */
MUST_CHECK struct error *held_output_open(struct held_output *held);
/** Call it once the program has its copies of `streams`. */
void held_output_hand_over(struct held_output *held);
/** Takes what has been written, and keeps the end of it. */
void held_output_read(struct held_output *held);
/** Writes what it holds to standard output. */
void held_output_release(struct held_output *held);
void held_output_deinit(struct held_output *held);
