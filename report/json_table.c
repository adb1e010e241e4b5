// yajl nests no deeper than 128 levels. So it writes each row by itself, and not what joins them.
#include "report/json_table.h"

void json_put_weight(struct json_table *table, const char *key, uint64_t weight)
{
    json_put_count(table->json, key, whole_count(&table->report->query->measure, weight));
}

void json_put_measure(yajl_gen json, const struct query *query)
{
    const struct measure *measure = &query->measure;
    const char *name = *measure->name ? measure->name : measure->unit_name;
    json_put_text(json, "measure", query->filter->wall ? "wall" : name);
    json_put_text(json, "unit", measure->unit_name);
}

static void begin_list(struct json_table *table, const char *key)
{
    json_text(table->json, key);
    yajl_gen_array_open(table->json);
    table->has_rows = false;
}

void json_table_init(struct json_table *table, const struct report *report)
{
    const struct query *query = report->query;
    *table = (struct json_table){ report, json_create(report->out),
                                  .homes = find_function_homes(query->profile) };
    yajl_gen_config(table->json, yajl_gen_beautify, 0);
    yajl_gen_map_open(table->json);
    json_put_measure(table->json, query);
    json_put_weight(table, "total", query->weight);
    begin_list(table, "rows");
}

void json_table_deinit(struct json_table *table)
{
    fputs("\n]}\n", table->report->out);
    yajl_gen_free(table->json);
    free(table->homes);
}

void json_table_add_list(struct json_table *table, const char *key)
{
    fprintf(table->report->out, "\n],\"%s\":[", key);
    table->has_rows = false;
}

void json_row_begin(struct json_table *table)
{
    yajl_gen_reset(table->json, table->has_rows ? ",\n" : "\n");
    yajl_gen_map_open(table->json);
}

void json_row_end(struct json_table *table)
{
    yajl_gen_map_close(table->json);
    table->has_rows = true;
}

void json_children_begin(struct json_table *table)
{
    begin_list(table, "children");
}

void json_children_end(struct json_table *table)
{
    fputs("]}", table->report->out);
    table->has_rows = true;
}

void json_put_figures(struct json_table *table, struct figures figures)
{
    json_put_weight(table, "self", figures.weights.self);
    json_put_weight(table, "total", figures.weights.total);
    if (!query_has_call_counts(table->report->query))
        return;
    json_put_count(table->json, "calls", figures.calls.calls);
    json_put_count(table->json, "mean", call_mean(figures.calls));
    json_put_count(table->json, "longest", figures.calls.longest);
}

void json_put_function(struct json_table *table, name_id id, string_id file)
{
    const struct query *query = table->report->query;
    const struct name *name = &query->names.all.items[id];
    if (!file && name->is_function)
        file = table->homes[name->function].file;
    const char *path = profile_string(query->profile, file);
    json_put_text(table->json, "function", name->text);
    json_put_text(table->json, "module", name_module(&query->names, id));
    json_put_text(table->json, "file", basename(path));
    json_put_text(table->json, "path", path);
}
