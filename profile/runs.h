// The runs of a profile, and how their programs ended.
#pragma once

#include "profile/profile.h"

static inline size_t profile_run_count(const struct profile *profile)
{
    return MAX(profile->runs.count, 1);
}

/** A profile with no rows for runs is one run. */
static inline struct profile_run profile_run(const struct profile *profile, size_t run)
{
    return profile->runs.count
               ? profile->runs.items[run]
               : (struct profile_run){ 0, profile->facts.wall_ns, profile->facts.cpu_ns };
}

static inline uint32_t run_of_thread(const struct profile *profile, thread_id thread)
{
    return profile->processes.items[profile->threads.items[thread].process].run;
}

/** Moves every run to time 0, so that a range of time means the same part of each. Not a trace. */
void profile_overlay_runs(struct profile *profile);

/** Such as "SIGABRT". */
struct short_text signal_name(uint32_t number);
/**
 * How the launched programs ended, such as "exited with status 0", or "was killed by SIGABRT in 2
 * of 5 runs". It is "" if that is unknown. The caller frees it.
 */
char *describe_ending(const struct profile *profile);
bool profile_has_failure(const struct profile *profile);
/** Whether a program of `new` failed in a way in which none of `old` did. */
bool profile_fails_anew(const struct profile *old, const struct profile *new);
