// The files of `sps record --keep-last` and `--rotate`: FILE.1, FILE.2 and so on.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct cut_files {
    const char *path;
    bool quiet;
    /** That of the last file. */
    unsigned number;
    /** A file could not be written, and the user has been told. */
    bool has_failed;
};

/** Finds out that such files can be written. */
MUST_CHECK struct error *cut_files_check(const struct cut_files *files);
/** Has the numbers go on after those of the files that are there. */
void cut_files_skip_existing(struct cut_files *files);

/** Writes the next one. A failure is reported, but is no reason to stop recording. */
void cut_files_add(struct cut_files *files, struct profile *profile);
/** Writes FILE itself, and prints its summary. */
MUST_CHECK struct error *cut_files_write_last(const struct cut_files *files,
                                              struct profile *profile);
