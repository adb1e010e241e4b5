// Where a profile goes. A file is written under another name until it is committed, so that a
// recording that never starts costs no earlier profile.
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "base/error.h"

struct output {
    char *path;
    int folder;
    /** In `folder`. NULL for a stream, and once committed. */
    char *temporary_name;
    bool keep_old;
    int fd;
    /** It is a pipe or a socket, whose other end can hold it up for ever. */
    bool has_reader;
    LIST_ENTRY(output) link;
};

/**
 * "-", a FIFO or a character device is a stream, and is written in place. Anything else will be
 * replaced, and with `keep_old` renamed to PATH.old. Call output_deinit() after a failure too.
 */
MUST_CHECK struct error *output_init(struct output *output, const char *path, bool keep_old);
/** Removes a file that was not committed. */
void output_deinit(struct output *output);

MUST_CHECK struct error *output_write(struct output *output, const void *bytes, size_t size);
/** Gives the file its name. It stays open. */
MUST_CHECK struct error *output_commit(struct output *output);

/** For a program that ends with no time to destroy its outputs. It allocates nothing. */
void output_remove_temporaries(void);
