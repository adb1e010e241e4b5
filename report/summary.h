// The few lines that end a recording or an import.
#pragma once

#include <stdio.h>

#include "profile/live/tally.h"

/** `tally` has all of the profile's samples, and `path` is where it was written. */
void report_summary(FILE *out, struct profile *profile, const struct tally *tally,
                    const char *path);
