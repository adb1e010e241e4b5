#include "profile/query/counts.h"

#include <inttypes.h>
#include <stdio.h>

struct short_text format_exact_count(const struct profile *profile, uint64_t weight)
{
    uint64_t scale = MAX(profile_main_measure(profile)->period, 1);
    struct short_text result = { 0 };
    size_t length = (size_t)snprintf(result.text, sizeof result.text, "%" PRIu64, weight / scale);
    if ((weight %= scale))
        result.text[length++] = '.';
    for (; weight && (scale /= 10) && length + 1 < sizeof result.text; weight %= scale)
        result.text[length++] = (char)('0' + weight / scale % 10);
    return result;
}

struct short_text format_rounded_count(const struct profile *profile, uint64_t weight)
{
    double count = share_of(weight, profile_main_measure(profile)->period);
    if (count >= 1000)
        return format_count(whole_count(profile, weight));
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.4g", count);
    return result;
}

static uint64_t total_count(const struct profile *profile)
{
    uint64_t weight = 0;
    vector_for_each (sample, &profile->samples)
        weight += sample->weight;
    return profile_has_times(profile) ? profile->samples.count : whole_count(profile, weight);
}

static void recount(struct profile *profile, uint64_t scale)
{
    uint64_t before = profile_main_measure(profile)->period;
    vector_for_each (sample, &profile->samples) {
        uint64_t weight = before ? (uint64_t)((__uint128_t)sample->weight * scale / before) : scale;
        sample->weight = sample->state == SAMPLE_TAKEN ? MAX(weight, 1) : 0;
        sample->measure = MAIN_MEASURE;
    }
    struct profile_measure *measure = profile_main_measure(profile);
    measure->kind = MEASURE_COUNTS;
    measure->period = scale;
    measure->unit = profile_intern_string(profile, "samples");
    profile->measures.count = MAIN_MEASURE + 1;
}

void profiles_count_alike(struct profile *a, struct profile *b)
{
    uint64_t scale = MAX(profile_main_measure(a)->period, profile_main_measure(b)->period);
    if (!scale)
        return;
    uint64_t most = MAX(total_count(a), total_count(b));
    while (scale >= 10 && most > INT64_MAX / scale)
        scale /= 10;
    recount(a, scale);
    recount(b, scale);
}
