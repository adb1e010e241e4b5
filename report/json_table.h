// A table or a tree as JSON: the measure, its unit and its total, and then a row on each line.
#pragma once

#include "profile/query/code/homes.h"
#include "report/json.h"
#include "report/report.h"

struct json_table {
    const struct report *report;
    /** For the keys of the row that has begun. */
    yajl_gen json;

    // Private.
    bool has_rows;
    struct function_home *homes;
};

/** Prints all that comes before the rows. */
void json_table_init(struct json_table *table, const struct report *report);
/** Prints all that comes after them. */
void json_table_deinit(struct json_table *table);
/** Ends the rows, and begins a further list of them. */
void json_table_add_list(struct json_table *table, const char *key);

void json_row_begin(struct json_table *table);
void json_row_end(struct json_table *table);
/** In place of json_row_end(): the rows until json_children_end() are this one's children. */
void json_children_begin(struct json_table *table);
void json_children_end(struct json_table *table);

/** The keys "measure" and "unit". */
void json_put_measure(yajl_gen json, const struct query *query);
/** An amount of the measure. */
void json_put_weight(struct json_table *table, const char *key, uint64_t weight);
/** "self" and "total"; where calls are counted, those too. */
void json_put_figures(struct json_table *table, struct figures figures);
/** "function", "module", "file" and "path". Where `file` is 0, it is the function's own. */
void json_put_function(struct json_table *table, name_id id, string_id file);
