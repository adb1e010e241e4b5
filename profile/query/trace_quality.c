#include "profile/query/trace_quality.h"

#include "base/text.h"
#include "profile/counters.h"

#define NOTABLE_PROBE_SHARE 0.1

char *describe_probes(const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    char *text = xasprintf("%s a call", format_duration(facts->probe_ns).text);
    for_each_counter (counter) {
        if (counter->group != COUNTERS_OF_CALLS || !counter->flaw || counter->advice ||
            !counter_value(facts, counter))
            continue;
        SCOPED(free_guard) char *flaw = counter_say(facts, counter, counter->flaw);
        text_append(&text, "; ", "%s", flaw);
    }
    return text;
}

void warn_of_probes(struct warnings *warnings, const struct profile *profile,
                    const struct sample_counts *counts)
{
    const struct profile_facts *facts = &profile->facts;
    uint64_t probes =
        MIN((counts->samples + facts->omitted_calls) * facts->probe_ns, counts->weight);
    if (share_of(probes, counts->weight) >= NOTABLE_PROBE_SHARE)
        warnings_add(warnings,
                     "Give tiny functions __attribute__((no_instrument_function)), or take times "
                     "from 'sps record'.",
                     "about %.0f%% of the time is the probes' own, which inflates tiny functions",
                     100 * share_of(probes, counts->weight));
}

struct error *explain_no_calls(const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    if (!facts->finished)
        return error_advise(error_create("the trace has no calls: its recording is unfinished"),
                            "If sps is still tracing, try again in a second; else trace again.");
    if (facts->omitted_calls)
        return error_advise(error_create("the trace has no calls: its limits left out all %s",
                                         format_count(facts->omitted_calls).text),
                            "Widen --focus, --ignore, --depth or --min-duration.");
    if (profile->threads.count && facts->paused_ns)
        return error_advise(error_create("the trace has no calls: it was paused"),
                            "Resume it with SIGUSR1 to sps, or with sps_resume() in the program.");
    return error_advise(error_create("the trace has no calls: no instrumented function ran"),
                        "Build the program with -finstrument-functions, and without -static. "
                        "What starts it must pass on the environment.");
}
