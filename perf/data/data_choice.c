#include "perf/data/data_choice.h"

#include <strings.h>

#include "perf/open/event_kind.h"

/** The kernel keeps this much of a program's name. */
#define THREAD_NAME_MAX 15

static const struct event_kind *counter_of(const struct data_event *event)
{
    return event_kind_of_config(event->attr.type, event->attr.config);
}

static bool takes_samples(const struct data_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    return attr->sample_period &&
           (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY);
}

bool data_event_has_stacks(const struct data_event *event)
{
    return event->attr.sample_type & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN);
}

/** 0 for an event that is of no use. Stacks count most, and then standing for time. */
static int merit(const struct data_event *event)
{
    const struct event_kind *event_kind = counter_of(event);
    bool is_time =
        event_kind && (event_kind_is_clock(event_kind) || !strcmp(event_kind->name, "cycles"));
    return takes_samples(event) ? 1 + 2 * data_event_has_stacks(event) + is_time : 0;
}

/** "cycles" also names "cycles:u", "cycles/period=99/" and "cpu_core/cycles/"; the whole wins. */
static int likeness(const struct data_event *event, const char *name)
{
    const struct event_kind *event_kind = counter_of(event);
    size_t length = strlen(name);
    if (!takes_samples(event))
        return 0;
    if (!strncasecmp(event->name, name, length) && strchr(":/", event->name[length]))
        return event->name[length] ? 2 : 3;
    return event_kind && !strcasecmp(event_kind->name, name);
}

static struct error *no_such_event(const struct data_header *header, const char *name)
{
    SCOPED(vector_guard) VECTOR(char) names = { 0 };
    vector_for_each (event, &header->events) {
        if (!takes_samples(*event))
            continue;
        if (names.count)
            vector_append(&names, ", ", 2);
        vector_append(&names, (*event)->name, strlen((*event)->name));
    }
    if (!names.count)
        return error_advise(error_create("it has no event that takes samples"),
                            "Make one with: perf record --call-graph dwarf -- COMMAND");
    return error_advise(error_create("it has no event named '%s'", name), "Choose one of %.*s.",
                        (int)names.count, names.items);
}

static bool are_twins(const struct data_event *a, const struct data_event *b)
{
    return a->attr.type == PERF_TYPE_HARDWARE && b->attr.type == PERF_TYPE_HARDWARE &&
           a->attr.config != b->attr.config && (uint32_t)a->attr.config == (uint32_t)b->attr.config;
}

struct error *data_choose_event(struct data_header *header, const char *name,
                                const struct data_event **ret)
{
    const struct data_event *best = NULL;
    int best_score = 0;
    vector_for_each (event, &header->events) {
        int score = name ? likeness(*event, name) : merit(*event);
        if (score > best_score) {
            best = *event;
            best_score = score;
        }
    }
    if (!best)
        return no_such_event(header, name);
    vector_for_each (event, &header->events)
        (*event)->is_chosen = *event == best || are_twins(*event, best);
    *ret = best;
    return NULL;
}

// Without "--", only perf knows which of its options take a value. But the program's name shows
// in the first exec.
size_t data_command_start(const struct data_header *header, const char *first_exec_name)
{
    for (size_t i = 2; i < header->arguments.count; i++) {
        const char *argument = header->arguments.items[i];
        if (!strcmp(argument, "--"))
            return i + 1 < header->arguments.count ? i + 1 : 0;
        if (first_exec_name && !strncmp(basename(argument), first_exec_name, THREAD_NAME_MAX))
            return i;
    }
    return 0;
}
