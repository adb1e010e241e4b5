// Profiles for compilers and optimisers. Unlike other exports, they need the recorded binaries.
#pragma once

#include "pgo/format.h"

/** Ends in NULL. */
extern const struct pgo_format *const pgo_formats[];

// These give NULL if there is none.
const struct pgo_format *pgo_format_named(const char *name);
const struct pgo_format *pgo_format_of_path(const char *path);

/** Unless the job names a binary, it takes the user's own. Only the heaviest has to succeed. */
MUST_CHECK struct error *pgo_write(const struct pgo_format *format, const struct pgo_job *job);
