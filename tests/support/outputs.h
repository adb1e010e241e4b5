// Reads the machine-readable outputs of sps, in a SCRATCH_TEST.
#pragma once

#include <yajl/yajl_tree.h>

#include "tests/support/shell.h"

/** `sps report --folded ARGUMENTS`; "" reads sps.data. */
const char *folded_report(const char *arguments);
/** The sum of the counts of the lines whose stack matches `pattern`; "" matches all. */
uint64_t folded_count(const char *folded, const char *pattern);
/** The same, as a share of all. Fails if there are no samples. */
double folded_share(const char *folded, const char *pattern);

/** Fails, and shows the stacks, unless the share that matches is from `least` to `most`. */
#define assert_share(folded, pattern, least, most)                                                 \
    check_share(folded, pattern, least, most, __FILE__, __LINE__)
void check_share(const char *folded, const char *pattern, double least, double most,
                 const char *file, int line);

/** Fails unless `text` is JSON. The tree lasts until the test ends. */
yajl_val json_parse(const char *text);
/** `sps info --json ARGUMENTS`. */
yajl_val info_json(const char *arguments);
/** These take a path such as "stacks.complete", and fail if no such value is there. */
yajl_val json_get(yajl_val root, const char *path);
double json_number(yajl_val root, const char *path);
const char *json_string(yajl_val root, const char *path);
bool json_bool(yajl_val root, const char *path);

/** The share of all samples whose stacks are of these kinds, such as "complete+joined". */
double kinds_share(yajl_val info, const char *kinds);
