// Turns a perf.data file into a profile, through the same recorder as a live session.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct import;

/** `path` and `event` are as for data_open(). */
MUST_CHECK struct error *import_open(const char *path, const char *event, bool no_inline,
                                     struct import **ret);
void import_destroy(struct import *import);
DEFINE_GUARD(import)

/** The import owns it. The caller may consume its logs between steps. */
struct profile *import_profile(struct import *import);
/** Adds the next part of the file to the profile. The last step completes it. */
MUST_CHECK struct error *import_step(struct import *import);
bool import_is_done(const struct import *import);
