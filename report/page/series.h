// What a run of a query has kept, in the form from which the page works out any part of it again.
#pragma once

#include "profile/query/query.h"

struct entry {
    /** In ticks. */
    uint64_t time;
    uint64_t weight;
    path_id path;
    thread_id thread : 24;
    /** It is a stretch of time, as long as its weight. */
    bool lasts : 1;
    /** The calls that start in this tick, where those are counted. */
    struct call_stats calls;
};

struct series {
    bool wall;
    /** In nanoseconds. The page makes each range of time whole ticks, so no digit is wasted. */
    uint64_t tick;
    /** By thread, and then by time. */
    VECTOR(struct entry) entries;
    /** Of these, only the path and the weight are set. */
    VECTOR(struct entry) gaps;
};

void series_add_samples(struct series *series, struct query *query);
/** Sorts the entries, and adds the gaps. */
void series_finish(struct series *series, struct query *query);
void series_deinit(struct series *series);
