#include "record/measures.h"

#include "profile/heap.h"
#include "source/sources.h"

void describe_source(struct profile *profile, const struct source *source)
{
    struct profile_facts *facts = &profile->facts;
    facts->source = profile_intern_string(profile, source->name);
    enum measure_kind kind = source->traces_calls ? MEASURE_CALLS : MEASURE_INSTANTS;
    struct profile_measure *measure =
        profile_set_measure(profile, kind, source->event_name, source->unit);
    measure->hz = source->hz;
    measure->period = source->period;
    facts->stack_bytes = source->stack_bytes;
    facts->kernel_sampled = source->samples_kernel;
    facts->whole_machine = source->is_whole_machine;
    facts->plan_name = profile_intern_string(profile, source->plan_name);
    facts->plan = source->plan;
}

/** The measure of each source has the source's number as its id. */
static struct error *add_further_measures(struct profile *profile, struct source *first)
{
    for_each_source (source, first->next) {
        if (source->samples_heap)
            continue;
        if (profile->measures.count == PROFILE_MAX_MEASURES - 1) // one is for wall time
            return error_create("a recording can have only %d sources", PROFILE_MAX_MEASURES - 1);
        struct profile_measure *measure =
            profile_add_measure(profile, MEASURE_INSTANTS, source->event_name, source->unit);
        measure->hz = source->hz;
        measure->period = source->period;
    }
    return NULL;
}

/** Each run of a session adds them anew, and finds those of the first. */
static struct error *add_further_events(struct profile *profile, const struct source *first,
                                        measure_id *ids_ret)
{
    for (size_t i = 0; i < first->further_count; i++) {
        const struct further_event *event = &first->further[i];
        string_id name = profile_intern_string(profile, event->event_name);
        measure_id id = MAIN_MEASURE + 1;
        while (id < profile->measures.count && profile->measures.items[id].name != name)
            id++;
        if (id == PROFILE_MAX_MEASURES - 1) // one is for wall time
            return error_advise(
                error_create("a recording can have only %d measures", PROFILE_MAX_MEASURES - 1),
                "Give -e fewer events.");
        if (id == profile->measures.count)
            profile_add_measure(profile, MEASURE_INSTANTS, event->event_name, event->unit);
        profile->measures.items[id].hz = event->hz;
        profile->measures.items[id].period = event->period;
        ids_ret[1 + i] = id;
    }
    return NULL;
}

const struct source *find_heap_source(const struct source *first)
{
    while (first && !first->samples_heap)
        first = first->next;
    return first;
}

static struct error *add_heap(struct profile *profile, const struct source *source, bool wall)
{
    if (source && (!profile_add_heap_measures(profile, source->period) ||
                   (wall && !profile_has_wall_time(profile) &&
                    profile->measures.count == PROFILE_MAX_MEASURES)))
        return error_advise(
            error_create("a profile can have only %d measures, and the heap takes %d",
                         PROFILE_MAX_MEASURES, HEAP_MEASURE_COUNT),
            "Give -e fewer events.");
    return NULL;
}

struct error *add_measures(struct profile *profile, struct source *first, bool wall,
                           measure_id ids_ret[1 + MAX_FURTHER_EVENTS])
{
    ids_ret[0] = MAIN_MEASURE;
    return add_further_measures(profile, first) ?: add_further_events(profile, first, ids_ret)
        ?: add_heap(profile, find_heap_source(first), wall);
}
