// Turns a perf.data file into a profile, through the same recorder as a live session; or folded
// stacks, if that is what the file holds.
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "session/import/folded_import.h"

struct debug_search;
struct import;

struct import_options {
    /** As for data_open(). */
    const char *event;
    bool no_inline;
    /** For binaries that are no longer where they were. Borrowed; may be NULL. */
    const struct debug_search *copies;
    /** For folded stacks. */
    enum first_name first_name;
};

/** Borrows `path`, which is "-" for standard input. */
MUST_CHECK struct error *import_open(const char *path, const struct import_options *options,
                                     struct import **ret);
void import_destroy(struct import *import);
DEFINE_GUARD(import)

/** The import owns it. The caller may consume its logs between steps. */
struct profile *import_profile(struct import *import);
/** Adds the next part of the file to the profile. The last step completes it. */
MUST_CHECK struct error *import_step(struct import *import);
bool import_is_done(const struct import *import);
