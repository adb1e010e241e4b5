// The data of the page of a diff. Its types are in web/comparison.js.
#include "report/page/comparison.h"

#include "base/alloc.h"
#include "base/text.h"
#include "report/diff.h"
#include "report/page/data.h"
#include "report/page/diff_widths.h"
#include "report/page/flame.h"
#include "report/page/html.h"
#include "report/page/numbering.h"
#include "report/page/overview.h"

static void add_counts(yajl_gen json, struct call_stats stats)
{
    yajl_gen_map_open(json);
    json_put_count(json, "calls", stats.calls);
    json_put_count(json, "duration", stats.duration);
    json_put_count(json, "longest", stats.longest);
    yajl_gen_map_close(json);
}

static void add_row(yajl_gen json, const struct diff *diff, const struct change *change,
                    struct numbering *names)
{
    SCOPED(free_guard) char *label = describe_changed_function(diff, change);
    yajl_gen_map_open(json);
    json_put_count(json, "name", number_of(names, change->id));
    json_put_name(json, "label", label);
    json_put_count(json, "old", change->old_weight);
    json_put_count(json, "new", change->new_weight);
    json_put_count(json, "margin", change->margin);
    json_put_text(json, "verdict", verdict_names[change->verdict]);
    if (query_has_call_counts(diff->new)) {
        json_put_array(json, "counts");
        add_counts(json, change->old_calls);
        add_counts(json, change->new_calls);
        yajl_gen_array_close(json);
    }
    yajl_gen_map_close(json);
}

static void put_table(yajl_gen json, const struct comparison *comparison, struct numbering *names)
{
    struct diff *diff = comparison->diff;
    SCOPED(vector_guard) struct changes changes = { 0 };
    diff_functions(diff, comparison->by_total, &changes);
    json_put_bool(json, "byTotal", comparison->by_total);
    json_put_array(json, "rows");
    unsigned room = comparison->row_limit ?: UINT32_MAX;
    vector_for_each (change, &changes) {
        if (room && change_share(diff, change) >= comparison->least_share) {
            add_row(json, diff, change, names);
            room--;
        }
    }
    yajl_gen_array_close(json);

    SCOPED(diff_remarks_deinit) struct diff_remarks remarks;
    diff_remarks_init(&remarks, diff, &changes);
    json_put_each(json, "remarks", remark, &remarks, json_name(json, *remark));
}

static void put_path_changes(yajl_gen json, struct diff *diff, const double *widths,
                             const struct u32_vector *paths)
{
    SCOPED(vector_guard) struct changes all = { 0 };
    vector_for_each (path, paths)
        vector_push(&all, diff_path(diff, *path));
    json_put_map(json, "paths");
    json_put_each(json, "old", change, &all, json_decimal(json, change->old_weight, 0));
    json_put_each(json, "new", change, &all, json_decimal(json, change->new_weight, 0));
    json_put_each(json, "margin", change, &all, json_decimal(json, change->margin, 0));
    json_put_each(json, "verdict", change, &all, json_word(json, verdict_names[change->verdict]));
    json_put_each(json, "width", path, paths,
                  json_integer(json, (int64_t)whole_width(widths[*path])));
    yajl_gen_map_close(json);
}

static void put_heading(yajl_gen json, const struct comparison *comparison)
{
    SCOPED(free_guard) char *headline = describe_total_change(comparison->diff);
    SCOPED(free_guard) char *endings = describe_endings(comparison->diff);
    json_put_name(json, "headline", headline);
    json_put_name(json, "endings", endings);
    json_word(json, "scale");
    yajl_gen_double(json, comparison->diff->scale);
    json_put_array(json, "files");
    json_name(json, comparison->old_path);
    json_name(json, comparison->new_path);
    yajl_gen_array_close(json);
    json_put_map(json, "old");
    put_recording(json, comparison->diff->old);
    yajl_gen_map_close(json);
}

void comparison_write_page(const struct comparison *comparison, FILE *out)
{
    struct query *query = comparison->diff->new;
    SCOPED(diff_widths_deinit) struct diff_widths widths;
    diff_widths_init(&widths, comparison->diff);
    SCOPED(free_guard) bool *used = xcalloc(query->paths.count, sizeof *used);
    for (path_id path = 0; path < query->paths.count; path++)
        used[path] = widths.whole[path] > 0;

    struct packer packer;
    packer_init(&packer);
    yajl_gen json = packer.json;
    SCOPED(numbering_deinit) struct numbering paths = { 0 };
    SCOPED(numbering_deinit) struct numbering names = { 0 };
    put_overview(json, query, comparison->least_share);
    put_paths(json, &query->paths, used, &paths, &names);
    json_put_map(json, "comparison");
    put_heading(json, comparison);
    put_table(json, comparison, &names);
    put_path_changes(json, comparison->diff, widths.own, &paths.ids);
    yajl_gen_map_close(json);
    put_names(json, query, &names.ids);

    SCOPED(free_guard)
    char *title = xasprintf("%s -> %s", comparison->old_path, comparison->new_path);
    write_page(out, title, &packer);
}
