#include "report/totals.h"

#include "base/text.h"
#include "profile/query/tables/events.h"

char *describe_usage(const struct profile_facts *facts)
{
    const struct target_usage *usage = &facts->usage;
    if (!usage->peak_rss_bytes)
        return xstrdup("");
    return xasprintf("%s user, %s system, %s switches, %s faults (%s major), %s at peak",
                     format_duration(usage->user_ns).text, format_duration(usage->system_ns).text,
                     format_count(usage->voluntary_switches + usage->involuntary_switches).text,
                     format_count(usage->minor_faults + usage->major_faults).text,
                     format_count(usage->major_faults).text,
                     format_size(usage->peak_rss_bytes).text);
}

char *describe_event_totals(const struct profile *profile, const uint64_t *weights)
{
    char *text = xstrdup("");
    for (measure_id id = MAIN_MEASURE + 1; id < profile->measures.count; id++) {
        struct measure measure = measure_of(profile, id);
        uint64_t lost = profile->facts.lost_samples[id];
        if (measure.kind != MEASURE_INSTANTS)
            continue;
        text_append(&text, ", ", "%s %s", format_weight(&measure, weights[id]).text, measure.title);
        if (lost)
            text_append(&text, " ", "(and %s lost sample%s)", format_count(lost).text,
                        plural(lost));
    }
    SCOPED(vector_guard) struct ratios ratios = { 0 };
    ratios_find(profile, &ratios);
    vector_for_each (ratio, &ratios) {
        double value;
        if (ratio_value(ratio, weights, &value))
            text_append(&text, ", ", "%.2f %s/%s", value, ratio->name, ratio->per);
    }
    const struct target_usage *usage = &profile->facts.usage;
    if (usage->cycles && usage->instructions)
        text_append(&text, ", ", "%s cycles, %s instructions, %.2f instructions/cycle",
                    format_count(usage->cycles).text, format_count(usage->instructions).text,
                    share_of(usage->instructions, usage->cycles));
    return text;
}
