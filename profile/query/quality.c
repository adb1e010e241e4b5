#include "profile/query/quality.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "profile/counters.h"
#include "profile/heap.h"
#include "profile/query/gaps.h"
#include "profile/query/notes.h"
#include "profile/query/trace_quality.h"

// Below these, a flaw isn't worth a user's attention.
#define NOTABLE_UNSAMPLED 0.05
#define NOTABLE_SHARE 0.01
enum {
    FEW_SAMPLES = 100,
    NOTABLE_PERIODS = 10
};

// A cause of less than this share of a flaw is given with its amount.
#define NEARLY_ALL 0.9

#define PERF_LARGEST_COPY 65528

const char *const stack_kind_names[STACK_KIND_COUNT] = {
    [STACK_KIND_COMPLETE] = "complete", [STACK_KIND_JOINED] = "joined",
    [STACK_KIND_GUESSED] = "guessed",   [STACK_KIND_TRUNCATED] = "truncated",
    [STACK_KIND_BROKEN] = "broken",
};

uint64_t unsampled_cpu_ns(const struct profile *profile, const struct sample_counts *counts)
{
    struct measure measure = measure_of(profile, counts->measure);
    return gaps_find(profile, &measure, &profile->facts, counts->weight).total_ns;
}

static char *describe_counts(const struct profile *profile, const struct measure *measure,
                             const struct sample_counts *counts)
{
    char *text =
        xasprintf("%s sample%s, with no times", format_weight(measure, counts->weight).text,
                  counts->weight == measure->weight_per_count ? "" : "s");
    size_t threads = count_threads(profile);
    if (threads > 1 || (threads && profile->threads.items->name))
        text_append(&text, ", ", "%s thread%s", format_count(threads).text, plural(threads));
    return text;
}

char *describe_samples(const struct profile *profile, const struct sample_counts *counts)
{
    const struct profile_facts *facts = &profile->facts;
    struct measure measure = measure_of(profile, counts->measure);
    if (measure.weight_per_count)
        return describe_counts(profile, &measure, counts);
    char *text = xasprintf("%s %s%s", format_count(counts->samples).text, measure.noun,
                           plural(counts->samples));
    if (measure.hz)
        text_append(&text, " ", "at %" PRIu64 " Hz", measure.hz);
    uint64_t skipped = skipped_samples(profile, &measure, counts->samples);
    if (skipped)
        text_append(&text, " ", "(%s skipped)", format_count(skipped).text);
    if (facts->stack_content)
        text_append(&text, " ", "(%s only)", stack_content_name(facts->stack_content));
    uint64_t weight = measure.is_cpu_time ? MAX(facts->cpu_ns, counts->weight) : counts->weight;
    if (*measure.unit_name)
        text_append(&text, ": ", "%s %s%s", format_weight(&measure, weight).text,
                    measure.is_cpu_time ? "of " : "", measure.title);
    if (facts->whole_machine && measure.is_cpu_time)
        text_append(&text, " ", "(%s idle)", format_percent(counts->idle_weight, weight).text);
    if (facts->wall_ns)
        text_append(&text, " ", "in %s", format_duration(facts->wall_ns).text);
    if (facts->paused_ns)
        text_append(&text, " ", "(paused for %s)", format_duration(facts->paused_ns).text);
    if (profile->runs.count > 1)
        text_append(&text, ", ", "%s runs", format_count(profile->runs.count).text);

    if (counts->lacks_threads)
        return text;
    size_t threads = count_threads(profile), processes = count_processes(profile);
    text_append(&text, ", ", "%s thread%s", format_count(threads).text, plural(threads));
    if (processes > 1)
        text_append(&text, " ", "of %s processes", format_count(processes).text);
    return text;
}

char *describe_stacks(const struct sample_counts *counts)
{
    char *text = xstrdup("");
    for (int kind = 0; kind < STACK_KIND_COUNT; kind++)
        if (counts->by_kind[kind])
            text_append(&text, ", ", "%s %s",
                        format_percent(counts->by_kind[kind], counts->samples).text,
                        stack_kind_names[kind]);
    return text;
}

char *describe_target(const struct profile *profile)
{
    char *text = xstrdup("");
    vector_for_each (word, &profile->command)
        text_append(&text, " ", "%s", profile_string(profile, word->text));
    if (profile->facts.whole_machine) {
        SCOPED(free_guard) char *command = text;
        return xasprintf("the whole machine%s%s", *command ? ", during " : "", command);
    }
    if (!*text && profile->threads.count)
        text_append(&text, "", "%s (pid %u)", profile_string(profile, profile->threads.items->name),
                    profile->threads.items->pid);
    return text;
}

static size_t count_ids(const struct profile *profile, bool tids)
{
    SCOPED(map_deinit) struct map seen = { 0 };
    vector_for_each (thread, &profile->threads)
        map_put(&seen, (uint64_t)thread->process << 32 | (tids ? thread->tid : thread->pid),
                thread);
    return seen.count;
}

size_t count_processes(const struct profile *profile)
{
    return count_ids(profile, false);
}

size_t count_threads(const struct profile *profile)
{
    return count_ids(profile, true);
}

static struct error *explain_no_blocks(const struct profile *profile, const struct measure *measure)
{
    vector_for_each (note, &profile->notes)
        if (starts_with(profile_string(profile, note->cause), UNSEEN_HEAP))
            return error_advise(error_create("%s", profile_string(profile, note->cause)), "%s",
                                profile_string(profile, note->advice));
    bool is_freed = heap_measure_of(profile, measure->id) == HEAP_LIVE && profile->blocks.count;
    struct error *error =
        error_create(is_freed ? "every sampled block was freed" : "no allocation was sampled");
    return profile->measures.items[measure->id].period > 1
               ? error_advise(error, "To sample them all, record with --heap-interval 1.")
               : error_advise(error, "Try another --measure.");
}

struct error *explain_no_samples(const struct profile *profile, const struct measure *measure)
{
    const struct profile_facts *facts = &profile->facts;
    if (measure->kind == MEASURE_CALLS)
        return explain_no_calls(profile);
    if (measure->kind == MEASURE_HEAP)
        return explain_no_blocks(profile, measure);
    if (!facts->finished && profile_is_from_perf_data(profile))
        return error_advise(
            error_create("the profile has no samples: its perf.data ends before the first"),
            "Copy or record that again.");
    if (!facts->finished)
        return error_advise(error_create("the profile has no samples: its recording is unfinished"),
                            "If sps is still recording, try again in a second; else record again.");
    if (facts->paused_ns && facts->paused_ns >= facts->wall_ns / 2)
        return error_advise(
            error_create("the profile has no samples: sampling was paused for %s of %s",
                         format_duration(facts->paused_ns).text,
                         format_duration(facts->wall_ns).text),
            "Resume it with SIGUSR1 to sps, or with sps_resume() in the program.");
    struct error *error =
        error_create("the profile has no samples: the target used %s of CPU time in %s",
                     format_duration(facts->cpu_ns).text, format_duration(facts->wall_ns).text);
    struct gaps gaps = gaps_find(profile, measure, facts, 0);
    if (measure->intervals)
        return error_advise(error, "'sps report --wall' shows where it waited.");
    if (gaps.total_ns > NOTABLE_PERIODS * measure->period_ns)
        return error_advise(error, "%s", gap_texts[gaps_main_cause(&gaps)].advice);
    if (profile_is_from_ptrace(profile))
        return error_advise(error,
                            "Record it while it is busy, or see where it waits with --wall.");
    return error_advise(error, "Record it while it is busy, raise the rate with -F, or see where "
                               "it waits with --wall.");
}

static void warn_of_counter(struct warnings *warnings, const struct profile *profile,
                            const struct sample_counts *counts,
                            const struct profile_counter *counter)
{
    struct profile_facts facts = facts_of_measure(profile->facts, counts->measure);
    uint64_t value = counter_value(&facts, counter);
    if (!value || !counter->advice)
        return;
    SCOPED(free_guard) char *cause = counter_say(&facts, counter, counter->flaw);
    const char *advice = counter->advice;
    if (counter->group == COUNTERS_OF_SAMPLES) {
        text_append(&cause, " ", "(%s)", format_percent(value, value + counts->samples).text);
        if (profile_is_from_perf_data(profile))
            advice = "Give perf record a lower -F, or larger rings with -m.";
        else if (profile->measures.items[counts->measure].kind == MEASURE_HEAP)
            advice = "Record with a larger --heap-interval, and don't stop sps meanwhile.";
        else if (!profile->measures.items[counts->measure].hz)
            advice = "Record with a higher -c, or with a smaller --stack-bytes.";
    }
    warnings_add(warnings, advice, "%s", cause);
}

static void warn_of_unsampled_time(struct warnings *warnings, const struct profile *profile,
                                   const struct measure *measure,
                                   const struct sample_counts *counts)
{
    const struct profile_facts *facts = &profile->facts;
    struct gaps gaps = gaps_find(profile, measure, facts, counts->weight);
    if (share_of(gaps.total_ns, facts->cpu_ns) <= NOTABLE_UNSAMPLED ||
        gaps.total_ns <= NOTABLE_PERIODS * measure->period_ns)
        return;
    enum gap_cause cause = gaps_main_cause(&gaps);
    const char *advice = gap_texts[cause].advice;
    if (measure->intervals && (cause == GAP_KERNEL || cause == GAP_KERNEL_OR_SHORT_THREADS))
        advice = "--wall shows it as each thread's [kernel]; record as root to see its stacks.";
    char *text = xasprintf("%s of the CPU time (%s) is unsampled",
                           format_percent(gaps.total_ns, facts->cpu_ns).text,
                           format_duration(gaps.total_ns).text);
    if (share_of(gaps.ns[cause], gaps.total_ns) < NEARLY_ALL)
        text_append(&text, "; ", "as for %s of that:", format_duration(gaps.ns[cause]).text);
    warnings_add(warnings, advice, "%s", text);
    free(text);
}

static void warn_of_stacks(struct warnings *warnings, const struct profile *profile,
                           const struct sample_counts *counts)
{
    static const char effect[] =
        "Their self time is right, but their outer callers' totals are too low.";
    if (share_of(counts->too_deep, counts->samples) >= NOTABLE_SHARE)
        warnings_add(warnings, effect,
                     "%s of the stacks are deeper than the %s frames that sps keeps",
                     format_percent(counts->too_deep, counts->samples).text,
                     format_count(DEEPEST_WALK).text);
    uint64_t truncated = counts->by_kind[STACK_KIND_TRUNCATED] - counts->too_deep;
    bool is_notable = share_of(truncated, counts->samples) >= NOTABLE_SHARE;
    bool perf_can_copy_more =
        profile_is_from_perf_data(profile) && profile->facts.stack_bytes < PERF_LARGEST_COPY;
    const char *advice =
        perf_can_copy_more
            ? "Record with perf record --call-graph dwarf,65528 (for Go, -g), or with sps record."
            : effect;
    if (is_notable && (profile->facts.stack_bytes || perf_can_copy_more))
        warnings_add(warnings, advice, "%s of the stacks %s",
                     format_percent(truncated, counts->samples).text,
                     profile->facts.stack_bytes
                         ? "are deeper than the kernel's copy, or go on in another stack"
                         : "end before their root");
    // The heap's estimates have margins of their own.
    if (counts->samples < FEW_SAMPLES && !measure_of(profile, counts->measure).is_off_cpu &&
        profile->measures.items[counts->measure].kind != MEASURE_HEAP)
        warnings_add(warnings,
                     profile_is_from_ptrace(profile) ? "Record for longer."
                     : measure_of(profile, counts->measure).events_a_sample
                         ? "Record for longer, or with a smaller -c."
                         : "Record for longer, or raise the rate with -F.",
                     "with only %" PRIu64 " sample%s, the shares are rough", counts->samples,
                     plural(counts->samples));
}

static void warn_of_folding(struct warnings *warnings, const struct profile *profile,
                            const struct sample_counts *counts)
{
    uint64_t weight = 0;
    for (frame_id id = 0; id < MIN(counts->by_leaf.count, profile->frames.count); id++) {
        const struct profile_frame *frame = &profile->frames.items[id];
        if (!counts->by_leaf.items[id] || !frame->named)
            continue;
        function_id function = profile->places.items[frame->first_place].function;
        if (profile->functions.items[function].kind == FUNCTION_FOLDED)
            weight += counts->by_leaf.items[id];
    }
    if (share_of(weight, counts->weight) >= NOTABLE_SHARE)
        warnings_add(warnings, "Link without --icf. With -g, direct calls tell them apart.",
                     "%s of the profile is in identical functions that were folded into one, and "
                     "no call tells which ran",
                     format_percent(weight, counts->weight).text);
}

void warnings_init(struct warnings *warnings, const struct profile *profile,
                   const struct sample_counts *counts)
{
    *warnings = (struct warnings){ 0 };
    struct measure measure = measure_of(profile, counts->measure);
    for_each_counter (counter)
        if (counter->group != COUNTERS_OF_MARKERS)
            warn_of_counter(warnings, profile, counts, counter);
    warn_of_probes(warnings, profile, counts);
    warn_of_unsampled_time(warnings, profile, &measure, counts);
    // These change no share, so they come after all that does.
    for_each_counter (counter)
        if (counter->group == COUNTERS_OF_MARKERS)
            warn_of_counter(warnings, profile, counts, counter);
    warn_of_notes(warnings, profile, counts);
    warn_of_folding(warnings, profile, counts);
    if (counts->samples && measure_is_unwound(&measure))
        warn_of_stacks(warnings, profile, counts);
}
