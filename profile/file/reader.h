// Reads a stored profile.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define DEFAULT_PROFILE_PATH "sps.data"

/**
 * Reads a file or a pipe; "-" is standard input. Every id in the result is valid, and every frame
 * has places. A file that is cut short or damaged gives the chunks before the fault, with
 * `facts.finished` unset and a NOTE_RECORDING that says so. `version_ret`, which may be NULL, gets
 * the version of the file's format.
 */
MUST_CHECK struct error *profile_load(const char *path, struct profile **ret,
                                      unsigned *version_ret);
