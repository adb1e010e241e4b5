// One of a profile's measures, with all that a view needs to name it and to print its weights.
#pragma once

#include "base/units.h"
#include "profile/profile.h"

enum unit {
    UNIT_EVENTS, // cycles, faults, and whatever else is just counted
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_COUNT,
};

/** Its texts last until the profile's strings are numbered anew. */
struct measure {
    measure_id id;
    enum measure_kind kind;
    enum unit unit;
    /** As stored: "page-faults" and "faults". */
    const char *name;
    const char *unit_name;
    /** What follows an amount to say what it is: "CPU time", "traced", "page-faults". */
    const char *title;
    /** Of a column of its weights: "Time", "Size" or "Count". */
    const char *heading;
    /** What each weight came with, "sample" or "call"; and the heading of a column of those. */
    const char *noun;
    const char *noun_heading;
    uint64_t hz;
    /** Unless 0, there is a sample for each so many events, in place of a rate. */
    uint64_t events_a_sample;
    /** Between two samples; a millisecond if there is no rate. */
    uint64_t period_ns;
    /** A power of ten for imported counts; else 0. */
    uint64_t weight_per_count;
    /** The measure that adds up with this one to wall time; 0 for none. */
    measure_id intervals;
    /** Its weights should add up to the target's CPU time, so that what they lack is a gap. */
    bool is_cpu_time;
    /** From `perf record --off-cpu`: each weight is the exact length of one wait or of several. */
    bool is_off_cpu;
};

struct measure measure_of(const struct profile *profile, measure_id id);

/** Whether its stacks came from an unwinder, so that their kinds tell how far to trust them. */
static inline bool measure_is_unwound(const struct measure *measure)
{
    return measure->kind == MEASURE_INSTANTS || measure->kind == MEASURE_HEAP;
}

/** For a table: "1.25 s", "64 KiB", "1,234", "12.35". */
struct short_text format_weight(const struct measure *measure, uint64_t weight);
/** For a folded stack. It has a point only if an imported count needs one: "1234.5". */
struct short_text format_exact_count(const struct measure *measure, uint64_t count);
/** The samples that the weight of imported counts stands for: the nearest number but 0. */
uint64_t whole_count(const struct measure *measure, uint64_t weight);

/** If just one profile has times, it loses them. Afterwards a weight means the same in both. */
void profiles_count_alike(struct profile *a, struct profile *b);
