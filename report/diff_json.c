#include "profile/runs.h"
#include "report/diff.h"
#include "report/info.h"
#include "report/json_table.h"
#include "report/table.h"

static void put_amount(yajl_gen json, const char *key, int64_t amount)
{
    json_text(json, key);
    yajl_gen_integer(json, amount);
}

/** Imported counts are rounded, and their bounds stay on the verdict's side of 0. */
static void put_change(yajl_gen json, const struct measure *measure, const struct change *change)
{
    int64_t scale = (int64_t)MAX(measure->weight_per_count, 1);
    int64_t low = (change->difference - (int64_t)change->margin) / scale;
    int64_t high = (change->difference + (int64_t)change->margin) / scale;
    json_put_count(json, "old", whole_count(measure, change->old_weight));
    json_put_count(json, "new", whole_count(measure, change->new_weight));
    put_amount(json, "low", change->verdict == VERDICT_MORE ? MAX(low, 1) : low);
    put_amount(json, "high", change->verdict == VERDICT_LESS ? MIN(high, -1) : high);
    json_put_text(json, "verdict", verdict_names[change->verdict]);
    unsigned runs = change->verdict == VERDICT_UNSURE ? change_runs_to_settle(change) : 0;
    if (runs)
        json_put_count(json, "runs_to_settle", runs);
}

static void put_side(yajl_gen json, const char *key, const struct observer *observer)
{
    json_text(json, key);
    yajl_gen_map_open(json);
    json_put_count(json, "runs", observer->runs.count);
    json_put_endings(json, observer->query->profile);
    yajl_gen_map_close(json);
}

static void put_row(yajl_gen json, const struct diff *diff, const struct change *change)
{
    const struct names *names = &diff->new->names;
    yajl_gen_map_open(json);
    json_put_text(json, "function", name_text(names, change->id));
    if (change->library)
        json_put_text(json, "with", name_text(names, change->library));
    put_change(json, &diff->new->measure, change);
    if (query_has_call_counts(diff->new)) {
        json_put_count(json, "old_calls", change->old_calls.calls);
        json_put_count(json, "new_calls", change->new_calls.calls);
    }
    yajl_gen_map_close(json);
}

void report_diff_json(const struct report *report, struct diff *diff)
{
    const struct measure *measure = &diff->new->measure;
    yajl_gen json = json_create(report->out);
    yajl_gen_map_open(json);
    json_put_measure(json, diff->new);
    put_side(json, "old", &diff->old_runs);
    put_side(json, "new", &diff->new_runs);
    json_put_bool(json, "fails_anew", profile_fails_anew(diff->old->profile, diff->new->profile));
    json_text(json, "total");
    yajl_gen_map_open(json);
    put_change(json, measure, &diff->total);
    yajl_gen_map_close(json);

    SCOPED(vector_guard) struct changes changes = { 0 };
    diff_functions(diff, report->order == BY_TOTAL, &changes);
    json_text(json, "rows");
    yajl_gen_array_open(json);
    size_t shown = 0;
    vector_for_each (change, &changes) {
        if (change_share(diff, change) < report->least_share || is_past_limit(report, shown))
            continue;
        put_row(json, diff, change);
        shown++;
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    yajl_gen_free(json);
}
