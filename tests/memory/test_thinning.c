#include "profile/memory/thinning.h"
#include "tests/support/chance.h"
#include "tests/test.h"

enum {
    COUNT = 100000,
    TARGET = 4000
};

TEST(each_measure_and_state_keeps_its_total_and_newer_samples_stay)
{
    SCOPED(vector_guard) struct samples samples = { 0 };
    uint64_t totals[2][SAMPLE_STATE_COUNT] = { 0 }, seed = 1;
    for (uint64_t i = 0; i < COUNT + 10; i++) {
        struct profile_sample sample = { i, .measure = random_below(&seed, 2),
                                         .state = random_below(&seed, SAMPLE_STATE_COUNT) };
        sample.weight = random_below(&seed, sample.measure ? 1000000 : 10);
        totals[sample.measure][sample.state] += sample.weight;
        vector_push(&samples, sample);
    }
    size_t kept = thin_samples(&samples, COUNT, TARGET);
    // The last run of each measure and state may be light.
    assert_in_range(kept, TARGET / 2, TARGET + 2 * SAMPLE_STATE_COUNT);
    assert_int_equal(samples.count, kept + 10);
    assert_int_equal(samples.items[kept].time, COUNT);

    size_t of_small_weights = 0;
    vector_for_each (sample, &samples) {
        totals[sample->measure][sample->state] -= sample->weight;
        of_small_weights += !sample->measure;
    }
    assert_memory_equal(totals, (uint64_t[2 * SAMPLE_STATE_COUNT]){ 0 }, sizeof totals);
    assert_true(of_small_weights >= TARGET / 4);
}

/** In each group of four, the one at `place` has half of the weight. */
static void assert_drawn_by_weight(unsigned place)
{
    SCOPED(vector_guard) struct samples samples = { 0 };
    for (unsigned i = 0; i < COUNT; i++)
        vector_push(&samples, { .weight = i % 4 == place ? 3 : 1, .stack = i % 4 == place });
    // Each run then takes in 150, or 25 whole groups.
    size_t kept = thin_samples(&samples, COUNT, COUNT / 100 + 1), hits = 0;
    assert_int_equal(kept, COUNT / 100);
    vector_for_each (sample, &samples)
        hits += sample->stack;
    assert_hits(hits, kept, 0.5, 0.5);
}

TEST(a_sample_is_drawn_by_its_weight_wherever_it_stands)
{
    for (unsigned place = 0; place < 4; place++)
        assert_drawn_by_weight(place);
}

TEST(a_heavy_sample_stays_as_it_is)
{
    SCOPED(vector_guard) struct samples samples = { 0 };
    for (uint64_t i = 0; i < COUNT; i++)
        vector_push(&samples, { i, .weight = i == 777 ? COUNT : 1 });
    thin_samples(&samples, COUNT, TARGET);
    uint64_t weight = 0;
    vector_for_each (sample, &samples)
        weight += sample->time == 777 ? sample->weight : 0;
    assert_int_equal(weight, COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_measure_and_state_keeps_its_total_and_newer_samples_stay),
        cmocka_unit_test(a_sample_is_drawn_by_its_weight_wherever_it_stands),
        cmocka_unit_test(a_heavy_sample_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
