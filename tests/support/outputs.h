// Reads the machine-readable outputs of sps, in a SCRATCH_TEST.
#pragma once

#include <yajl/yajl_tree.h>

#include "tests/support/chance.h"
#include "tests/support/shell.h"

/** `sps report --folded ARGUMENTS`; "" reads sps.data. */
const char *folded_report(const char *arguments);
/**
 * Waits until folded_report() of a growing profile has a count of `least` or more for `pattern`.
 * Fails if the recorder ends first.
 */
void await_samples(const struct job *recorder, const char *arguments, const char *pattern,
                   uint64_t least);
/** The sum of the counts of the lines whose stack matches `pattern`; "" matches all. */
uint64_t folded_count(const char *folded, const char *pattern);
/** The same, as a share of all. Fails if there are no samples. */
double folded_share(const char *folded, const char *pattern);

/** Fails, and shows the stacks, unless the share that matches is from `least` to `most`. */
#define assert_share(folded, pattern, least, most)                                                 \
    check_share(folded, pattern, least, most, __FILE__, __LINE__)
void check_share(const char *folded, const char *pattern, double least, double most,
                 const char *file, int line);

/** For a timer's samples: fails unless the share is likely, if the true one is within these. */
#define assert_likely_share(folded, pattern, least, most)                                          \
    check_likely_share(folded, pattern, least, most, __FILE__, __LINE__)
void check_likely_share(const char *folded, const char *pattern, double least, double most,
                        const char *file, int line);

/** Fails unless some samples match `place`, and all of those match `stack`. */
#define assert_stack_at(folded, place, stack)                                                      \
    check_stack_at(folded, place, stack, __FILE__, __LINE__)
void check_stack_at(const char *folded, const char *place, const char *stack, const char *file,
                    int line);

/** Fails unless `text` is JSON. The tree lasts until the test ends. */
yajl_val json_parse(const char *text);
/** `sps info --json ARGUMENTS`. */
yajl_val info_json(const char *arguments);
/** These take a path such as "stacks.complete", and fail if no such value is there. */
yajl_val json_get(yajl_val root, const char *path);
double json_number(yajl_val root, const char *path);
const char *json_string(yajl_val root, const char *path);
bool json_bool(yajl_val root, const char *path);

/** The samples whose stacks are of these kinds, such as "complete+joined". */
uint64_t kinds_count(yajl_val info, const char *kinds);
/** Like assert_likely_share(). */
#define assert_likely_kinds(info, kinds, least)                                                    \
    assert_hits(kinds_count(info, kinds), (uint64_t)json_number(info, "samples"), least, 1)
