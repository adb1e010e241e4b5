// The tables that all threads of a Firefox profile share.
#pragma once

#include "report/export/compact_json.h"
#include "report/export/selection.h"

/** Indexes into the profile's list of categories. */
enum firefox_category {
    CATEGORY_OTHER,
    CATEGORY_USER,
    CATEGORY_KERNEL,
    CATEGORY_JIT,
    CATEGORY_LABEL,
    CATEGORY_RUNNABLE,
    CATEGORY_BLOCKED,
    CATEGORY_MARKER,
    CATEGORY_PROFILER,
    CATEGORY_COUNT,
};

struct firefox_strings {
    VECTOR_FIELDS(const char *);
    struct id_index index;
};

void firefox_strings_deinit(struct firefox_strings *strings);
/** Borrows `text`. */
uint32_t firefox_string(struct firefox_strings *strings, const char *text);

/** Writes "libs" and "shared", which ends with the strings: none may be added afterwards. */
void firefox_put_tables(yajl_gen json, const struct sites *sites, struct firefox_strings *strings);
void firefox_put_categories(yajl_gen json);

/** Starts a table, whose columns follow. */
void firefox_put_table(yajl_gen json, const char *key, size_t length);
