// Who was busy: threads, processes and cgroups.
#pragma once

#include "profile/query/tables/columns.h"

/** A thread, or a whole process. */
struct actor {
    /** For a process, its first thread. */
    thread_id thread;
    bool is_process;
    /** Or calls, where those are counted. */
    uint64_t samples;
    uint64_t weight;
    /** For a thread or a group: the function with the most self weight. */
    name_id hottest;
};

static inline struct figures actor_figures(const struct profile *profile, const struct actor *actor)
{
    return (struct figures){ .weights.total = actor->weight,
                             .calls.calls = actor->samples,
                             .samples = actor->samples,
                             .thread = &profile->threads.items[actor->thread] };
}

struct actors {
    VECTOR_FIELDS(struct actor);
};

/**
 * Replaces the content of `ret` with the threads that the filter admits, idle ones too, the
 * busiest first. Where there are several processes, each comes before its own threads.
 */
void query_actors(struct query *query, struct actors *ret);

enum grouping {
    GROUP_BY_PROCESS,
    GROUP_BY_CGROUP,
};

/**
 * Replaces the content of `ret` with the groups that have weight, the busiest first. Each stands as
 * one of its threads: for a process, that which gives it its name.
 */
void query_groups(struct query *query, enum grouping grouping, struct actors *ret);
/** A process's name, or a cgroup's path. */
const char *group_name(const struct profile *profile, enum grouping grouping,
                       const struct actor *group);
