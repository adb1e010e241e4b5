// Imports a file into a stored profile. Nothing is waited for, and nothing is kept of a failure, so
// it has no use for the loop of a recording.
#pragma once

#include "session/import/import.h"

/** Unless `quiet`, it ends with a summary. From now on, Ctrl-C ends only the reading of a file. */
MUST_CHECK struct error *import_convert(const char *input, const char *output, bool quiet,
                                        const struct import_options *options);
