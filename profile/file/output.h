// Where a profile goes. A file is written under another name until it is committed, so that a
// recording that never starts costs no earlier profile.
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "base/error.h"
#include "base/shelf.h"

struct output {
    /** A commit may change it. */
    char *path;
    int folder;
    /** In `folder`. NULL for a stream, and once committed. */
    char *temporary_name;
    bool keep_old;
    /** The only file that a commit may put aside: at first, the one that was at `path`. */
    struct file_stamp earlier;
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

// Each of these gives the file its name. It stays open.

/** With `keep_old`, if another recording has taken PATH or still writes it, this becomes PATH.N. */
MUST_CHECK struct error *output_commit(struct output *output);
/** As STEM.N and `ending`, in the folder of PATH, for the first free N from `*number` on. */
MUST_CHECK struct error *output_commit_numbered(struct output *output, const char *stem,
                                                const char *ending, unsigned *number);
/** Replaces `earlier`. Any other file at PATH becomes PATH.N. */
MUST_CHECK struct error *output_commit_as_newest(struct output *output);
/** Replaces `earlier`, and fails if PATH is another file by now. */
MUST_CHECK struct error *output_commit_in_place(struct output *output);

/** Removes a file that was committed, unless another has its name by now. */
void output_remove(const struct output *output);

/** For a program that ends with no time to destroy its outputs. It allocates nothing. */
void output_remove_temporaries(void);
