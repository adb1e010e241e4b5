// Writes a profile to a file while it grows. What was flushed survives the writer's death.
#pragma once

#include "base/error.h"
#include "profile/file/output.h"
#include "profile/renumbering.h"

struct profile_original;
struct profile_writer;

/**
 * Finds out that `path` can be written, and leaves what is there alone until the commit. "-" is
 * standard output. A new file has mode 0600.
 */
MUST_CHECK struct error *profile_writer_create(const char *path, struct profile_writer **ret);
/** Likewise, for profile_writer_revise(). The file gets the version of the original. */
MUST_CHECK struct error *profile_writer_create_to_revise(const char *path,
                                                         const struct profile_original *original,
                                                         struct profile_writer **ret);
/** Without a commit, no file is left. */
void profile_writer_destroy(struct profile_writer *writer);
DEFINE_GUARD(profile_writer)

/** Puts the file in its place, as output_commit() does. An earlier one becomes PATH.old. */
MUST_CHECK struct error *profile_writer_commit(struct profile_writer *writer);
/** For the other ways to commit, and for the path that the file got. */
struct output *profile_writer_output(struct profile_writer *writer);

/**
 * Appends what is new, before the commit or after it; then call profile_clear_logs(). Set
 * `facts.finished` for the last flush only. After a failure, what was flushed earlier stays
 * readable, and every later flush fails.
 */
MUST_CHECK struct error *profile_writer_flush(struct profile_writer *writer,
                                              const struct profile *profile);
/** The profile was compacted right after a flush. A row that it needs again is stored again. */
void profile_writer_follow(struct profile_writer *writer, const struct renumbering *renumbering);
/**
 * In place of all flushes: copies the chunks of the file that `profile` was read from, and appends
 * the names that it has got since, and the notes that were added or withdrawn.
 */
MUST_CHECK struct error *profile_writer_revise(struct profile_writer *writer,
                                               const struct profile_original *original,
                                               const struct profile *profile);
/** The bytes written so far. */
uint64_t profile_writer_size(const struct profile_writer *writer);

/** Writes a whole profile, which replaces the file at `path` in one step or not at all. */
MUST_CHECK struct error *profile_save(const struct profile *profile, const char *path);
