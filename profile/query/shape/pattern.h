// Names and regular expressions that the user gives.
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/vector.h"

struct pattern {
    char *text;
    /** NULL where `text` is a whole name. */
    regex_t *regex;
    /** Drop the samples with such a function on their stack, rather than keep only those. */
    bool ignore;
};

struct patterns {
    VECTOR_FIELDS(struct pattern);
};

void patterns_deinit(struct patterns *patterns);
void patterns_add_name(struct patterns *patterns, const char *name);
/** `regex` is a POSIX extended regular expression, which may match any part of a name. */
MUST_CHECK struct error *patterns_add_regex(struct patterns *patterns, const char *regex);
void patterns_drop_last(struct patterns *patterns);

/** A regular expression is tried without the name's qualifier too: "^f$" matches "f (a.c)". */
bool pattern_matches(const struct pattern *pattern, const char *name);

/** A function's name as it is shown, "step (light.c)", and without its qualifier. */
struct spelling {
    const char *shown;
    const char *plain;
};

/** A regular expression may match either. */
bool pattern_matches_function(const struct pattern *pattern, struct spelling name);
bool any_pattern_matches(const struct patterns *patterns, struct spelling name);
