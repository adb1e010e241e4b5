// What `sps export` does, for the commands that build on it.
#pragma once

#include "cli/filters.h"
#include "report/export/export.h"

/** Reads `inputs` as one profile, and writes what passes `filters` to `output`. */
MUST_CHECK struct error *export_profile(const struct text_vector *inputs, const char *output,
                                        const struct export_format *format,
                                        struct filter_settings *filters, bool with_arguments);
