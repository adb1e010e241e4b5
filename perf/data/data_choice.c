#include "perf/data/data_choice.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/linux_abi.h"
#include "base/map.h"

/** The kernel keeps this much of a program's name. */
#define THREAD_NAME_MAX 15

static bool is_generic(const struct data_event *event)
{
    return event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_HW_CACHE;
}

/** Each kind of core in a hybrid CPU has a PMU of its own. 0 where the event names none. */
static uint32_t pmu_of(const struct data_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (is_generic(event))
        return (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT);
    return attr->type == PERF_TYPE_RAW || attr->type >= PERF_TYPE_MAX ? attr->type : 0;
}

char *data_event_common_name(const struct data_event *event)
{
    // As in "cpu_core/cycles/P" and "cpu_atom/cycles:P/", but not in "cycles/period=99/".
    const char *slash = pmu_of(event) ? strchr(event->name, '/') : NULL;
    size_t length = slash ? strcspn(slash + 1, ":,/=") : 0;
    return length && slash[1 + length] != '=' ? xstrndup(slash + 1, length) : xstrdup(event->name);
}

const struct event_kind *data_event_kind(const struct data_event *event)
{
    const struct event_kind *event_kind =
        event_kind_of_config(event->attr.type, event->attr.config);
    if (event_kind || !pmu_of(event))
        return event_kind;
    // perf has taken a PMU's own number for it.
    SCOPED(free_guard) char *name = data_event_common_name(event);
    name[strcspn(name, ":/")] = '\0';
    bool is_cycles = !strcmp(name, "cpu-cycles") || !strcmp(name, "cpu_cycles");
    error_destroy(event_kind_find(is_cycles ? "cycles" : name, &event_kind));
    return event_kind;
}

bool data_event_reads_group(const struct data_event *event)
{
    uint64_t needed = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
    return event->attr.sample_type & PERF_SAMPLE_READ &&
           (event->attr.read_format & needed) == needed;
}

static bool takes_samples(const struct data_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    return (attr->sample_period || data_event_reads_group(event)) &&
           (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY);
}

bool data_event_has_stacks(const struct data_event *event)
{
    return event->is_off_cpu ||
           event->attr.sample_type & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN);
}

/** 0 for an event that is of no use. Samples count most, then stacks, then standing for time. */
static int merit(const struct data_event *event)
{
    const struct event_kind *event_kind = data_event_kind(event);
    bool is_time =
        event_kind && (event_kind_is_clock(event_kind) || !strcmp(event_kind->name, "cycles"));
    if (!takes_samples(event))
        return 0;
    return 1 + 4 * (event->samples > 0) + 2 * data_event_has_stacks(event) + is_time;
}

/** "cycles" also names "cycles:u", "cycles/period=99/" and "cpu_core/cycles/"; the whole wins. */
static int likeness(const struct data_event *event, const char *name)
{
    const struct event_kind *event_kind = data_event_kind(event);
    size_t length = strlen(name);
    if (!takes_samples(event))
        return 0;
    if (length && !strncasecmp(event->name, name, length) &&
        (strchr(":/", event->name[length]) || name[length - 1] == '/'))
        return event->name[length] ? 2 : 3;
    SCOPED(free_guard) char *common = data_event_common_name(event);
    return !strcasecmp(common, name) || (event_kind && !strcasecmp(event_kind->name, name));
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

/** Whether they count the same, each on the cores of its PMU. */
static bool are_twins(const struct data_event *a, const struct data_event *b)
{
    if (a->attr.exclude_user != b->attr.exclude_user ||
        a->attr.exclude_kernel != b->attr.exclude_kernel)
        return false;
    if (is_generic(a) && is_generic(b))
        return a->attr.type == b->attr.type && (uint32_t)a->attr.config == (uint32_t)b->attr.config;
    if (!pmu_of(a) || !pmu_of(b))
        return false;
    SCOPED(free_guard) char *name_of_a = data_event_common_name(a);
    SCOPED(free_guard) char *name_of_b = data_event_common_name(b);
    return !strcmp(name_of_a, name_of_b);
}

static bool is_taken(const struct data_event *event)
{
    return event->is_chosen || event->further;
}

/** Just one event of each PMU, since a second would count the same work again. */
static void take_with_twins(struct data_header *header, struct data_event *best, uint32_t further)
{
    SCOPED(map_deinit) struct map by_pmu = { 0 };
    map_put(&by_pmu, pmu_of(best), best);
    vector_for_each (event, &header->events) {
        if (!map_get(&by_pmu, pmu_of(*event)) && takes_samples(*event) && are_twins(*event, best))
            map_put(&by_pmu, pmu_of(*event), *event);
        bool is_twin = map_get(&by_pmu, pmu_of(*event)) == *event;
        if (!further)
            (*event)->is_chosen = is_twin;
        else if (is_twin && !is_taken(*event))
            (*event)->further = further;
    }
}

size_t data_number_further_events(struct data_header *header,
                                  const struct data_event *ret[MAX_FURTHER_EVENTS])
{
    for (uint32_t count = 0; count < MAX_FURTHER_EVENTS; count++) {
        struct data_event *best = NULL;
        vector_for_each (event, &header->events)
            if (!is_taken(*event) && merit(*event) > (best ? merit(best) : 0))
                best = *event;
        if (!best)
            return count;
        take_with_twins(header, best, count + 1);
        ret[count] = best;
    }
    return MAX_FURTHER_EVENTS;
}

struct error *data_choose_event(struct data_header *header, const char *name,
                                const struct data_event **ret)
{
    struct data_event *best = NULL;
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
    take_with_twins(header, best, 0);
    *ret = best;
    return NULL;
}

bool data_has_rival_event(const struct data_header *header)
{
    vector_for_each (event, &header->events)
        if (!(*event)->is_chosen && takes_samples(*event))
            return true;
    return false;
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
