// One refresh of `sps-top --batch`.
#pragma once

#include <stdio.h>

#include "profile/live/history.h"

/** `query` has been run on `stretch`. */
void report_refresh(FILE *out, struct query *query, const struct history *history,
                    const struct stretch *stretch, double least_share, size_t row_limit);
