// The files of `sps record --keep-last` and `--rotate`: FILE.1, FILE.2 and so on.
#pragma once

#include "base/map.h"
#include "profile/file/writer.h"
#include "session/outputs/kept_files.h"

struct excerpt_files {
    const char *path;
    bool quiet;
    /** Set only its `keep`. */
    struct kept_files kept;

    // Private.
    /** That of the last file. */
    unsigned number;
    /** For profile_checksum_sources_again(). */
    struct map sources;
    /** FILE as it was at the start. */
    struct file_stamp earlier;
    /** FILE.N.part, which has the period under way; or NULL. */
    struct profile_writer *draft;
    /** Its period has been written whole, but it may have the start of the next one too. */
    bool draft_is_spent;
    /** It could not be written, and is not tried again in this period. */
    bool draft_has_failed;
};

/** Finds out that such files can be written. Their numbers go on after those that are there. */
MUST_CHECK struct error *excerpt_files_open(struct excerpt_files *files);
void excerpt_files_deinit(struct excerpt_files *files);

/** Writes the next one. If that fails, it tells the user and returns false. */
bool excerpt_files_add(struct excerpt_files *files, struct profile *profile);
/** Writes FILE itself, and prints its summary. */
MUST_CHECK struct error *excerpt_files_write_last(const struct excerpt_files *files,
                                                  struct profile *profile);

/** Appends to the file of the period under way, or with `is_new` replaces it. Empties the logs. */
void excerpt_files_flush_draft(struct excerpt_files *files, struct profile *draft, bool is_new);
/** Removes that file if its period has been written since. */
void excerpt_files_drop_spent_draft(struct excerpt_files *files);
