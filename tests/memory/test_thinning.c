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

/** Each of the first `lasting` threads waits all the time, in rows of 50. The others come and go.
 */
static void assert_threads_keep_their_waits(thread_id lasting, thread_id passing)
{
    SCOPED(vector_guard) struct samples samples = { 0 };
    const uint64_t rounds = COUNT / lasting, end = 50 * rounds;
    for (uint64_t round = 0; round < rounds; round++)
        for (thread_id thread = 0; thread < lasting; thread++)
            vector_push(&samples,
                        { 50 * round, 50, .stack = thread, thread, .state = SAMPLE_BLOCKED });
    for (thread_id thread = lasting; thread < lasting + passing; thread++)
        vector_push(&samples, { 0, 1, .stack = thread, thread, .state = SAMPLE_BLOCKED });
    assert_in_range(thin_samples(&samples, samples.count, TARGET), TARGET / 2,
                    TARGET + lasting + 1);

    for (thread_id thread = 0; thread < lasting; thread++) {
        uint64_t time = 0;
        vector_for_each (sample, &samples) {
            if (sample->thread != thread)
                continue;
            assert_true(sample->time == time && sample->stack == thread);
            time += sample->weight;
        }
        assert_int_equal(time, end);
    }
}

TEST(the_waits_of_two_threads_are_never_merged)
{
    assert_threads_keep_their_waits(100, 0);
}

TEST(very_many_short_threads_share_rows_only_with_each_other)
{
    assert_threads_keep_their_waits(100, COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_measure_and_state_keeps_its_total_and_newer_samples_stay),
        cmocka_unit_test(a_sample_is_drawn_by_its_weight_wherever_it_stands),
        cmocka_unit_test(a_heavy_sample_stays_as_it_is),
        cmocka_unit_test(the_waits_of_two_threads_are_never_merged),
        cmocka_unit_test(very_many_short_threads_share_rows_only_with_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
