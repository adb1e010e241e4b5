#include "record/time/losses.h"

static void mark_gap(const struct timeline *timeline, const char *detail, uint64_t since,
                     uint64_t until)
{
    uint64_t end = timeline_time(timeline, until);
    profile_mark(timeline->profile, "sps:lost", detail, MIN(timeline_time(timeline, since), end),
                 end);
}

static void count_source_loss(const struct timeline *timeline, const struct event *event,
                              measure_id measure)
{
    struct profile_facts *facts = &timeline->profile->facts;
    facts->lost_samples[measure] += event->lost.samples;
    facts->lost_records += event->lost.records;
    facts->lost_switches += event->lost.switches;
    mark_gap(timeline,
             event->lost.records                            ? "records of mappings and threads"
             : event->lost.switches && !event->lost.samples ? "switches"
                                                            : "samples",
             event->lost.since, event->time);
}

static void count_heap_loss(const struct timeline *timeline, const struct event *event)
{
    struct profile *profile = timeline->profile;
    for (measure_id id = 0; id < profile->measures.count; id++)
        if (profile->measures.items[id].kind == MEASURE_HEAP)
            profile->facts.lost_samples[id] += event->lost.samples;
    profile->facts.lost_frees += event->lost.frees;
    profile->facts.left_out_blocks += event->lost.left_out;
    if (event->lost.samples || event->lost.frees)
        mark_gap(timeline, "samples of the heap", event->lost.since, event->time);
}

void count_loss(const struct timeline *timeline, const struct event *event, measure_id measure)
{
    if (event->lost.is_of_heap)
        count_heap_loss(timeline, event);
    else
        count_source_loss(timeline, event, measure);
}

void count_throttle(const struct timeline *timeline, const struct event *event)
{
    struct profile_facts *facts = &timeline->profile->facts;
    facts->throttles++;
    facts->throttled_ns += event->time - MIN(event->throttle.since, event->time);
    mark_gap(timeline, "throttled by the kernel", event->throttle.since, event->time);
}
