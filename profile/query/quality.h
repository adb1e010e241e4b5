// How far to trust a profile, in words.
#pragma once

#include "base/error.h"
#include "profile/query/sample_counts.h"
#include "profile/query/warnings.h"

/** Lists all that the user should know before believing the numbers, the gravest first. */
void warnings_init(struct warnings *warnings, const struct profile *profile,
                   const struct sample_counts *counts);

extern const char *const stack_kind_names[STACK_KIND_COUNT];

/** CPU time that the target used and that no sample stands for. */
uint64_t unsampled_cpu_ns(const struct profile *profile, const struct sample_counts *counts);
/** Such as "997 samples at 997 Hz: 1.00 s of CPU time in 2.01 s, 1 thread". The caller frees it. */
char *describe_samples(const struct profile *profile, const struct sample_counts *counts);
/** Such as "99.2% complete, 0.8% truncated". The caller frees it. */
char *describe_stacks(const struct sample_counts *counts);
/** The command line, or else the first process. The caller frees it. */
char *describe_target(const struct profile *profile);
size_t count_processes(const struct profile *profile);
/** An exec does not make a thread count twice. */
size_t count_threads(const struct profile *profile);

MUST_CHECK struct error *explain_no_samples(const struct profile *profile,
                                            const struct measure *measure);
