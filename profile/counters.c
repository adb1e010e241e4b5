#include "profile/counters.h"

#include "base/text.h"

#define COUNTER(field) #field, offsetof(struct profile_facts, field)
#define PLAN_COUNTER(field) #field, offsetof(struct profile_facts, plan.field)
#define USAGE_COUNTER(field) #field, offsetof(struct profile_facts, usage.field)

// clang-format off
const struct profile_counter profile_counters[] = {
    { COUNTER(lost_samples), format_count, COUNTERS_OF_SAMPLES, .accrues = true,
      .key = "lost_samples", .line = "Samples", .phrase = "# lost",
      .flaw = "# sample{|s} lost",
      .advice = "Lower the rate with -F, or the size of a sample with --stack-bytes." },
    { COUNTER(lost_records), format_count, COUNTERS_OF_RECORDS, .accrues = true,
      .key = "lost_records",
      .flaw = "# record{|s} of mappings and threads lost: later stacks may be broken",
      .advice = "Lower the rate with -F." },
    { COUNTER(left_out_samples), format_count, COUNTERS_OF_SAMPLES, .accrues = true,
      .key = "left_out_samples", .line = "Samples",
      .phrase = "# left out to save time, with their weight on the others",
      .flaw = "# sample{|s} left out, with {its|their} weight on the others" },
    { COUNTER(lost_switches), format_count, COUNTERS_OF_RECORDS, .accrues = true,
      .key = "lost_switches",
      .flaw = "# switch{|es} of threads lost: some wall time is unknown or unsampled",
      .advice = "Record on a machine that is less busy." },
    { COUNTER(lost_frees), format_count, COUNTERS_OF_RECORDS, .accrues = true,
      .key = "lost_frees",
      .flaw = "# free{|s} lost: live and peak are too high",
      .advice = "Record again, and don't stop sps meanwhile." },
    { COUNTER(left_out_blocks), format_count, COUNTERS_OF_RECORDS, .accrues = true,
      .key = "left_out_heap_samples",
      .flaw = "# sample{|s} of the heap left out as sps fell behind: its margins are wider",
      .advice = "Record on a machine that is less busy, and don't stop sps meanwhile." },
    { PLAN_COUNTER(late_threads), format_count, COUNTERS_OF_PLAN,
      .key = "late_threads", .line = "Plan",
      .phrase = "# thread{|s} got events late; @ of CPU time had none" },
    { PLAN_COUNTER(unwatched_ns), format_duration, COUNTERS_OF_PLAN, .accrues = true,
      .key = "unwatched_cpu_seconds" },
    { PLAN_COUNTER(unwatched_cpus), format_count, COUNTERS_OF_PLAN,
      .key = "unwatched_cpus",
      .flaw = "the target got # more CPU{|s} meanwhile, where nothing was sampled or counted",
      .advice = "Record again." },
    { COUNTER(throttles), format_count, COUNTERS_OF_TIME, .accrues = true,
      .line = "Samples", .phrase = "throttled for @",
      .flaw = "the kernel throttled sampling # time{|s}, for @",
      .advice = "Lower the rate with -F." },
    { COUNTER(throttled_ns), format_duration, COUNTERS_OF_TIME, .accrues = true,
      .key = "throttled_seconds" },
    { COUNTER(paused_ns), format_duration, COUNTERS_OF_TIME,
      .key = "paused_seconds", .line = "Taken out", .phrase = "# of pauses" },
    { COUNTER(stackless_wait_ns), format_duration, COUNTERS_OF_TIME, .accrues = true,
      .key = "stackless_wait_seconds", .line = "Waits", .phrase = "# with no stack" },
    { COUNTER(guessed_wait_ns), format_duration, COUNTERS_OF_TIME, .accrues = true,
      .key = "guessed_wait_seconds", .line = "Waits", .phrase = "# with a guessed one" },

    { COUNTER(probe_ns), format_duration, COUNTERS_OF_CALLS,
      .key = "probe_ns", .line = "Probes", .phrase = "# a call" },
    { COUNTER(missing_exits), format_count, COUNTERS_OF_CALLS,
      .key = "missing_exits", .line = "Repairs", .phrase = "# missing exits",
      .flaw = "# missing exit{|s} repaired" },
    { COUNTER(missing_entries), format_count, COUNTERS_OF_CALLS,
      .key = "missing_entries", .line = "Repairs", .phrase = "# unseen entries",
      .flaw = "# entr{y|ies} unseen" },
    { COUNTER(omitted_calls), format_count, COUNTERS_OF_CALLS,
      .key = "omitted_calls", .line = "Calls", .phrase = "# left out by limits",
      .flaw = "# call{|s} left out" },
    { COUNTER(waits), format_count, COUNTERS_OF_CALLS,
      .key = "waits", .line = "Taken out", .phrase = "@ in # wait{|s} for sps",
      .flaw = "@ of waiting for sps taken out" },
    { COUNTER(waited_ns), format_duration, COUNTERS_OF_CALLS,
      .key = "waited_seconds" },
    { COUNTER(lost_threads), format_count, COUNTERS_OF_CALLS,
      .key = "lost_threads",
      .flaw = "calls of # thread{|s} are missing",
      .advice = "Run fewer threads at once, and check for stray writes to memory." },

    { COUNTER(lost_markers), format_count, COUNTERS_OF_MARKERS, .accrues = true,
      .key = "lost_markers", .line = "Markers", .phrase = "# dropped",
      .flaw = "# marker{|s} dropped",
      .advice = "Write fewer markers, or shorter ones." },

    { USAGE_COUNTER(user_ns), format_duration, COUNTERS_OF_TARGET,
      .key = "user_seconds" },
    { USAGE_COUNTER(system_ns), format_duration, COUNTERS_OF_TARGET,
      .key = "system_seconds" },
    { USAGE_COUNTER(voluntary_switches), format_count, COUNTERS_OF_TARGET,
      .key = "voluntary_switches" },
    { USAGE_COUNTER(involuntary_switches), format_count, COUNTERS_OF_TARGET,
      .key = "involuntary_switches" },
    { USAGE_COUNTER(minor_faults), format_count, COUNTERS_OF_TARGET,
      .key = "minor_faults" },
    { USAGE_COUNTER(major_faults), format_count, COUNTERS_OF_TARGET,
      .key = "major_faults" },
    { USAGE_COUNTER(peak_rss_bytes), format_size, COUNTERS_OF_TARGET,
      .key = "peak_rss_bytes" },
    { USAGE_COUNTER(cycles), format_count, COUNTERS_OF_TARGET,
      .key = "cycles" },
    { USAGE_COUNTER(instructions), format_count, COUNTERS_OF_TARGET,
      .key = "instructions" },

    { COUNTER(own_cpu_ns), format_duration, COUNTERS_OF_PROFILER, .accrues = true,
      .key = "cpu_seconds", .line = "Profiler", .phrase = "# of CPU time" },
    { COUNTER(own_peak_rss_bytes), format_size, COUNTERS_OF_PROFILER,
      .key = "peak_rss_bytes", .line = "Profiler", .phrase = "# of memory" },
    { COUNTER(own_cfi_bytes), format_size, COUNTERS_OF_PROFILER,
      .key = "cfi_bytes", .line = "Profiler", .phrase = "# of CFI rules" },
};
// clang-format on

char *counter_say(const struct profile_facts *facts, const struct profile_counter *counter,
                  const char *phrase)
{
    char *text = xstrdup("");
    for (const char *at = phrase; *at; at++) {
        if (*at == '#' || *at == '@') {
            const struct profile_counter *meant = counter + (*at == '@');
            text_append(&text, "", "%s", meant->format(counter_value(facts, meant)).text);
        } else if (*at == '{') {
            const char *ending = counter_value(facts, counter) == 1 ? at + 1 : strchr(at, '|') + 1;
            text_append(&text, "", "%.*s", (int)strcspn(ending, "|}"), ending);
            at = strchr(at, '}');
        } else {
            text_append(&text, "", "%c", *at);
        }
    }
    return text;
}
