// The syntax of one line of folded stacks: "root;caller;leaf COUNT".
#pragma once

#include <stdbool.h>

#include "base/error.h"

/** Counts are less, and so is their sum. */
#define FOLDED_COUNT_LIMIT 0x1p63L

struct folded_line {
    /** For folded_next_name(). NULL for a line that says nothing. */
    char *names;
    /** Whole numbers are exact. */
    long double count;
    /** A second number stands before the count. It is left in the last name. */
    bool has_two_counts;
    /** A comment that would be a stack of several names without its '#'. */
    bool is_commented_out;
};

/** Cuts up `text`, which has no line end. */
MUST_CHECK struct error *folded_line_parse(char *text, struct folded_line *ret);

/**
 * Takes the next name off `names`; NULL at their end. A suffix such as "_[k]" is cut off, and
 * `kind_ret` gets its letter, or else 0.
 */
const char *folded_next_name(char **names, char *kind_ret);

/** Positive if a stack that starts so seems to start with its thread, negative if with a call. */
int folded_thread_vote(const char *first, const char *second);
