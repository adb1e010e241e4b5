// The commands of a build or a script: which programs ran when, and what each took.
#pragma once

#include "profile/query/query.h"

/** One program in one process: from its fork or exec to its next exec or its end. */
struct invocation {
    /** Its main thread, or else its first. */
    thread_id thread;
    /** Among the query's names. */
    name_id program;
    /** It has an end, which for one that outlived the recording is that of its run. */
    struct time_range time;
    /** What the filter keeps. */
    uint64_t weight;
    /** Whether it has weight, or the filter has nothing against it. */
    bool is_kept;
    /** The next of its process, or 0. */
    uint32_t next;
};

/** Of one process. */
struct lifetime {
    uint32_t first;
    uint32_t last;
    /** Its number plus 1, or 0 if the profile lacks it. */
    uint32_t parent;
    struct time_range time;
};

/** All kept invocations of a program. */
struct program {
    name_id name;
    size_t count;
    uint64_t weight;
    /** From start to end. */
    uint64_t longest_ns;
};

struct commands {
    /** It has an end. */
    struct time_range time;
    VECTOR(struct invocation) invocations;
    VECTOR(struct lifetime) processes;
    /** The heaviest first. */
    VECTOR(struct program) programs;
    /** By thread id: the number of its process. */
    struct u32_vector process_of_thread;
};

/** `query` has been run. `time` takes the place of its own. */
void commands_init(struct commands *commands, struct query *query, struct time_range time);
void commands_deinit(struct commands *commands);

static inline const struct profile_process *
process_of_invocation(const struct profile *profile, const struct invocation *invocation)
{
    return &profile->processes.items[profile->threads.items[invocation->thread].process];
}

/** 0 if they are unknown: a process keeps only those of its last program. */
static inline string_id arguments_of_invocation(const struct profile *profile,
                                                const struct invocation *invocation)
{
    return invocation->next ? 0 : process_of_invocation(profile, invocation)->arguments;
}

/** The words of a command line. They are in one block with the first. */
struct words {
    VECTOR_FIELDS(char *);
};

/** There is at least one: where the arguments are unknown, the name of the thread. */
void words_init(struct words *words, const struct profile *profile,
                const struct invocation *invocation);
void words_deinit(struct words *words);
