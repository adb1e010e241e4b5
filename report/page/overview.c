#include "report/page/overview.h"

#include "base/text.h"
#include "profile/query/quality.h"
#include "report/info.h"

static void put_facts(yajl_gen json, const struct profile *profile,
                      const struct sample_counts *counts)
{
    SCOPED(info_lines_deinit) struct info_lines facts;
    info_lines_init(&facts, profile, counts);
    json_put_array(json, "facts");
    vector_for_each (fact, &facts) {
        yajl_gen_array_open(json);
        json_name(json, fact->heading);
        json_name(json, fact->text);
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_quality(yajl_gen json, const struct query *query,
                        const struct sample_counts *counts)
{
    json_put_array(json, "stacks");

    for (int kind = 0; measure_is_unwound(&query->measure) && kind < STACK_KIND_COUNT; kind++) {
        yajl_gen_map_open(json);
        json_put_text(json, "name", stack_kind_names[kind]);
        json_put_count(json, "samples", counts->by_kind[kind]);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);

    SCOPED(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings, query->profile, counts);
    json_put_array(json, "warnings");
    vector_for_each (warning, &warnings) {
        yajl_gen_map_open(json);
        json_put_name(json, "cause", warning->cause);
        json_put_name(json, "advice", warning->advice);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

/** What follows the weight that the page shows. */
static const char *caption(const struct query *query)
{
    const struct measure *measure = &query->measure;
    if (query_has_call_counts(query))
        return "in functions";
    if (measure->is_cpu_time)
        return "of CPU time";
    return measure->unit == UNIT_EVENTS ? measure->unit_name : measure->title;
}

static void put_measure(yajl_gen json, const struct query *query)
{
    const struct measure *measure = &query->measure;
    json_put_map(json, "measure");
    json_put_name(json, "unit", measure->unit_name);
    json_put_name(json, "heading", measure->heading);
    json_put_name(json, "caption", caption(query));
    json_put_name(json, "noun", measure->noun);
    json_put_count(json, "weightPerCount", measure->weight_per_count);
    json_put_count(json, "period", measure->period_ns);
    yajl_gen_map_close(json);
}

void put_recording(yajl_gen json, const struct query *query)
{
    const struct profile *profile = query->profile;
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(profile, query->measure.id);
    SCOPED(free_guard) char *target = describe_target(profile);
    SCOPED(free_guard) char *summary = describe_samples(profile, &counts);
    json_put_name(json, "target", target);
    json_put_name(json, "summary", summary);
    put_facts(json, profile, &counts);
    put_quality(json, query, &counts);
}

void put_overview(yajl_gen json, const struct query *query, double least_share)
{
    const struct profile *profile = query->profile;
    put_recording(json, query);
    SCOPED(free_guard) char *filter = filter_describe(query->filter);
    json_put_name(json, "filter", filter);
    json_put_count(json, "threadCount", count_threads(profile));
    put_measure(json, query);
    json_put_count(json, "probeCost", profile->facts.probe_ns);

    json_put_bool(json, "startsWithWall", query->filter->wall);
    json_word(json, "leastShare");
    yajl_gen_double(json, least_share);

    uint64_t end = recording_end(profile);
    json_put_map(json, "range");
    json_put_count(json, "from", query->time.from);
    json_put_count(json, "to", query->time.to ? MIN(query->time.to, end) : end);
    yajl_gen_map_close(json);
}
