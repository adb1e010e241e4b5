// What this machine allows this user, what that means for a profile, and how to get more.
#pragma once

#include "base/vector.h"
#include "source/system/permissions.h"

/** The settings, and what came of trying. Each refusal is an errno, or 0. */
struct examination {
    struct permissions permissions;
    int perf_refusal;
    bool kernel_samples;
    int counter_refusal;
    /** Of tracing a child of our own. */
    int ptrace_refusal;
    size_t page_size;
};

struct finding {
    const char *topic;
    char *value;
    char *meaning;
    /** The command that lifts the limit; NULL where there is no limit, or no such command. */
    char *remedy;
};

struct diagnosis {
    bool can_record;
    const char *verdict;
    VECTOR(struct finding) findings;
};

/** Opens events on the calling thread, and traces a short-lived child. It changes nothing. */
struct examination examine_machine(void);

/** A pure function. `hz` is the rate to judge by, and `program` the path of sps, for remedies. */
struct diagnosis diagnose(const struct examination *examination, unsigned hz, const char *program);
void diagnosis_deinit(struct diagnosis *diagnosis);
