// What was recorded, and how far to trust it.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void report_info(FILE *out, const struct profile *profile, unsigned format_version);
/** Scripts rely on its keys. */
void report_info_json(FILE *out, const struct profile *profile, unsigned format_version);
