// Where an export goes: a file that appears whole or not at all, or a stream.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <zlib.h>

#include "profile/file/output.h"

/** Start with a zeroed one. There is one at a time. */
struct export_file {
    /** What to write to. */
    FILE *stream;

    /** Of what has been written, before gzip. */
    uint64_t size;

    // Private.
    struct output output;
    gzFile gzip;
    /** The errno of the first write that failed. */
    int failure;
};

/** Refuses a `path` that is the file `input`. "-" is standard output, or input. */
MUST_CHECK struct error *export_check_input(const char *path, const char *input);

MUST_CHECK struct error *export_file_open(struct export_file *file, const char *path, bool gzipped);
/** Closes the stream, and gives the file its name if every write went well. */
MUST_CHECK struct error *export_file_commit(struct export_file *file);
/** Removes a file that was not committed, as does a signal that ends the program. */
void export_file_deinit(struct export_file *file);
