#include "profile/query/gaps.h"

#define MANY_THREADS 10

const struct gap_text gap_texts[GAP_CAUSE_COUNT] = {
    [GAP_LOST] = { "[unsampled: lost]", "Its samples were lost: lower the rate with -F." },
    [GAP_THROTTLED] = { "[unsampled: throttled]",
                        "The kernel held sampling back: lower the rate with -F." },
    [GAP_UNWATCHED] = { "[unsampled: threads without events]",
                        "Threads ran before sps had events on them, or there were too many for all "
                        "to get some: record as root, or with --plan threads." },
    [GAP_IDLE] = { "[unsampled: idle or late]",
                   "Some kernels take no samples on an idle CPU, and a virtual machine's timer can "
                   "come late." },
    [GAP_KERNEL] = { "[unsampled: kernel]",
                     "It went to the kernel: record with --wall, or as root, to see it." },
    [GAP_KERNEL_OR_SHORT_THREADS] = { "[unsampled: kernel, short processes]",
                                      "It went to the kernel and to short processes: record with "
                                      "--wall, or as root." },
    [GAP_SHORT_THREADS] = { "[unsampled: short processes]",
                            "Processes and threads ended too soon for a sample, and nothing can "
                            "sample the freeing of their memory." },
    [GAP_SKIPPED] = { "[unsampled: skipped]",
                      "ptrace skips short processes, and each sample that could disturb the "
                      "target: see 'sps doctor' on allowing perf events." },
    [GAP_OTHER] = { "[unsampled: other]",
                    "It went to freeing a program's memory at its exit, which nothing can sample, "
                    "or the timer came late, as on a busy virtual machine." },
};

bool profile_is_from_ptrace(const struct profile *profile)
{
    return strcmp(profile_string(profile, profile->facts.source), "ptrace") == 0;
}

uint64_t skipped_samples(const struct profile *profile, const struct measure *measure,
                         uint64_t taken)
{
    uint64_t due = profile->facts.cpu_ns / MAX(measure->period_ns, 1);
    return measure->is_cpu_time && profile_is_from_ptrace(profile)
               ? due - MIN(due, taken + profile->facts.lost_samples[measure->id])
               : 0;
}

/** A thread that ends takes the part of a period that it had used with it. */
static enum gap_cause remaining_cause(const struct profile *profile, const struct measure *measure,
                                      uint64_t ns)
{
    if (profile->facts.whole_machine)
        return GAP_IDLE;
    if (profile_is_from_ptrace(profile))
        return GAP_SKIPPED;
    uint64_t ended = 0;
    vector_for_each (thread, &profile->threads)
        ended += thread->end && !thread->is_former_name;
    bool many_ended = ended >= MANY_THREADS && ended * measure->period_ns >= ns / 4;
    if (profile->facts.kernel_sampled)
        return many_ended ? GAP_SHORT_THREADS : GAP_OTHER;
    return many_ended ? GAP_KERNEL_OR_SHORT_THREADS : GAP_KERNEL;
}

struct gaps gaps_find(const struct profile *profile, const struct measure *measure,
                      const struct profile_facts *facts, uint64_t sampled)
{
    struct gaps gaps = { 0 };
    if (!measure->is_cpu_time || facts->cpu_ns <= sampled)
        return gaps;
    uint64_t rest = gaps.total_ns = facts->cpu_ns - sampled;
    gaps.ns[GAP_LOST] = MIN(rest, facts->lost_samples[measure->id] * measure->period_ns);
    rest -= gaps.ns[GAP_LOST];
    gaps.ns[GAP_THROTTLED] = MIN(rest, facts->throttled_ns);
    rest -= gaps.ns[GAP_THROTTLED];
    gaps.ns[GAP_UNWATCHED] = MIN(rest, facts->plan.unwatched_ns);
    rest -= gaps.ns[GAP_UNWATCHED];
    gaps.ns[remaining_cause(profile, measure, rest)] = rest;
    return gaps;
}

enum gap_cause gaps_main_cause(const struct gaps *gaps)
{
    enum gap_cause main_cause = 0;
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        if (gaps->ns[cause] > gaps->ns[main_cause])
            main_cause = cause;
    return main_cause;
}
