#include "profile/query/measure.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "profile/heap.h"

static const struct {
    const char *stored_name;
    const char *heading;
    struct short_text (*format)(uint64_t weight);
} units[UNIT_COUNT] = {
    [UNIT_EVENTS] = { "", "Count", format_count },
    [UNIT_NANOSECONDS] = { TIME_UNIT, "Time", format_duration },
    [UNIT_BYTES] = { "bytes", "Size", format_size },
};

static enum unit unit_named(const char *name)
{
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++)
        if (strcmp(name, units[unit].stored_name) == 0)
            return unit;
    return UNIT_EVENTS;
}

struct measure measure_of(const struct profile *profile, measure_id id)
{
    const struct profile_measure *row = &profile->measures.items[id];
    const char *unit_name = profile_string(profile, row->unit);
    enum unit unit = unit_named(unit_name);
    struct measure measure = {
        .id = id,
        .kind = row->kind,
        .unit = unit,
        .name = profile_string(profile, row->name),
        .unit_name = unit_name,
        .title = profile_string(profile, row->name ?: row->unit),
        .heading = units[unit].heading,
        .noun = "sample",
        .noun_heading = "Samples",
        .hz = row->hz,
        .events_a_sample = row->kind == MEASURE_INSTANTS && !row->hz ? row->period : 0,
        .period_ns = row->hz ? row->period ?: NS_PER_SECOND / row->hz : NS_PER_MS,
    };
    if (row->kind == MEASURE_COUNTS) {
        measure.weight_per_count = MAX(row->period, 1);
    } else if (row->kind == MEASURE_CALLS) {
        measure.title = "traced";
        measure.noun = "call";
        measure.noun_heading = "Calls";
    } else if (row->kind == MEASURE_HEAP) {
        if (heap_measure_of(profile, id) == HEAP_PEAK)
            measure.title = "at the peak";
    } else if (strcmp(measure.name, "offcpu-time") == 0) {
        measure.title = "off CPU";
        measure.is_off_cpu = true;
    } else if (id == MAIN_MEASURE && unit == UNIT_NANOSECONDS) {
        const struct profile_measure *intervals = profile_find_measure(profile, MEASURE_INTERVALS);
        measure.title = "CPU time";
        measure.is_cpu_time = true;
        measure.intervals = intervals ? (measure_id)(intervals - profile->measures.items) : 0;
    }
    return measure;
}

uint64_t whole_count(const struct measure *measure, uint64_t weight)
{
    uint64_t scale = MAX(measure->weight_per_count, 1);
    return weight ? MAX((weight + scale / 2) / scale, 1) : 0;
}

struct short_text format_weight(const struct measure *measure, uint64_t weight)
{
    if (!measure->weight_per_count)
        return units[measure->unit].format(weight);
    double count = share_of(weight, measure->weight_per_count);
    if (count >= 1000)
        return format_count(whole_count(measure, weight));
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.4g", count);
    return result;
}

struct short_text format_exact_count(const struct measure *measure, uint64_t count)
{
    uint64_t scale = MAX(measure->weight_per_count, 1);
    struct short_text result = { 0 };
    size_t length = (size_t)snprintf(result.text, sizeof result.text, "%" PRIu64, count / scale);
    if ((count %= scale))
        result.text[length++] = '.';
    for (; count && (scale /= 10) && length + 1 < sizeof result.text; count %= scale)
        result.text[length++] = (char)('0' + count / scale % 10);
    return result;
}

static uint64_t total_count(const struct profile *profile, const struct measure *measure)
{
    uint64_t weight = 0;
    vector_for_each (sample, &profile->samples)
        weight += sample->weight;
    return measure->weight_per_count ? whole_count(measure, weight) : profile->samples.count;
}

/** Leaves the profile only its main measure, as counts. `before` is 0 if it had times. */
static void recount(struct profile *profile, uint64_t before, uint64_t scale)
{
    vector_for_each (sample, &profile->samples) {
        uint64_t weight = before ? (uint64_t)((__uint128_t)sample->weight * scale / before) : scale;
        sample->weight = sample->measure == MAIN_MEASURE ? MAX(weight, 1) : 0;
        sample->measure = MAIN_MEASURE;
    }
    profile_set_measure(profile, MEASURE_COUNTS, "", "samples")->period = scale;
    profile->measures.count = MAIN_MEASURE + 1;
}

void profiles_count_alike(struct profile *a, struct profile *b)
{
    struct measure of_a = measure_of(a, MAIN_MEASURE), of_b = measure_of(b, MAIN_MEASURE);
    uint64_t scale = MAX(of_a.weight_per_count, of_b.weight_per_count);
    if (!scale)
        return;
    uint64_t most = MAX(total_count(a, &of_a), total_count(b, &of_b));
    while (scale >= 10 && most > INT64_MAX / scale)
        scale /= 10;
    recount(a, of_a.weight_per_count, scale);
    recount(b, of_b.weight_per_count, scale);
}
