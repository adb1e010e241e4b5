// What a recording counts beside its samples: losses, repairs, and its own cost. Each is listed
// once, with the words that tell of it.
#pragma once

#include "base/units.h"
#include "profile/profile.h"

/** Where it stands among the other figures of `sps info --json`. */
enum counter_group {
    COUNTERS_OF_TIME,
    COUNTERS_OF_SAMPLES,
    COUNTERS_OF_RECORDS,
    COUNTERS_OF_MARKERS,
    COUNTERS_OF_CALLS,
    COUNTERS_OF_PLAN,
    COUNTERS_OF_TARGET,
    COUNTERS_OF_PROFILER,
};

/**
 * In a phrase, "#" stands for the counter's value, "@" for that of the next counter, and
 * "{one|more}" for the ending that suits the value.
 */
struct profile_counter {
    /** Its name in a file, which can never change. */
    const char *name;
    /** In struct profile_facts. */
    size_t offset;
    struct short_text (*format)(uint64_t value);
    enum counter_group group;
    /** It grows while a profile is live, and an excerpt gets the part that fell in its time. */
    bool accrues;
    /** NULL to leave it out of the JSON. A duration is in seconds if its key says so. */
    const char *key;
    /** The line of `sps info` that has it, and its phrase there; or NULL. */
    const char *line;
    const char *phrase;
    /** The phrase for when it is not 0, or NULL. With `advice`, that is a warning. */
    const char *flaw;
    const char *advice;
};

enum {
    COUNTER_COUNT = 34,
    ACCRUING_COUNTER_COUNT = 13
};

/** The gravest first. */
extern const struct profile_counter profile_counters[COUNTER_COUNT];

#define for_each_counter(counter)                                                                  \
    for (const struct profile_counter *counter = profile_counters;                                 \
         counter < profile_counters + COUNTER_COUNT; counter++)

static inline uint64_t *counter_in(struct profile_facts *facts,
                                   const struct profile_counter *counter)
{
    return (uint64_t *)((char *)facts + counter->offset);
}

static inline uint64_t counter_value(const struct profile_facts *facts,
                                     const struct profile_counter *counter)
{
    return *(const uint64_t *)((const char *)facts + counter->offset);
}

/** The counter of lost samples reads the main measure's. This puts another's in their place. */
static inline struct profile_facts facts_of_measure(struct profile_facts facts, measure_id measure)
{
    facts.lost_samples[MAIN_MEASURE] = facts.lost_samples[measure];
    return facts;
}

/** Fills in one of the counter's phrases. The caller frees it. */
char *counter_say(const struct profile_facts *facts, const struct profile_counter *counter,
                  const char *phrase);
