// What was recorded, and how far to trust it.
#pragma once

#include <stdio.h>

#include "profile/query/sample_counts.h"
#include "report/json.h"

struct info_line {
    /** "" where it continues the line before. */
    const char *heading;
    char *text;
};

struct info_lines {
    VECTOR_FIELDS(struct info_line);
};

void info_lines_init(struct info_lines *lines, const struct profile *profile,
                     const struct sample_counts *counts);
void info_lines_deinit(struct info_lines *lines);

void report_info(FILE *out, const struct profile *profile, unsigned format_version);
/** Scripts rely on its keys. */
void report_info_json(FILE *out, const struct profile *profile, unsigned format_version);

/** The key "endings", and how each launched program ended. */
void json_put_endings(yajl_gen json, const struct profile *profile);
