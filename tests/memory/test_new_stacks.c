// Deep stacks that never repeat, beside one that always does.
#include "session/outputs/sink.h"
#include "tests/support/scratch.h"

enum {
    DEPTH = 1500,
    /** Of each kind in a step, which takes a tenth of a second. */
    SAMPLES = 50,
    STEPS = 64,
    WEIGHT = 1000,
    ROWS_A_STEP = SAMPLES * DEPTH,
};

static struct profile *create_profile(void)
{
    struct profile *profile = profile_create();
    profile_set_measure(profile, MEASURE_INSTANTS, "cpu-clock", TIME_UNIT);
    profile_add_thread(profile, (struct profile_thread){ .pid = 1, .tid = 1 });
    return profile;
}

static void add_samples(struct profile *profile, bool with_steady)
{
    profile->facts.wall_ns += 100 * NS_PER_MS;
    for (int i = 0; i < SAMPLES; i++) {
        frame_id frame = profile_add_frame(profile, FRAME_KIND_NATIVE, 0,
                                           profile->facts.wall_ns + (uint64_t)i, 0);
        struct profile_sample sample = { .time = profile->facts.wall_ns, .weight = WEIGHT };
        for (int depth = 0; depth < DEPTH; depth++)
            sample.stack = profile_intern_stack(profile, sample.stack, frame);
        vector_push(&profile->samples, sample);
        sample.stack = STACK_BROKEN;
        if (with_steady)
            vector_push(&profile->samples, sample);
    }
}

TEST(a_file_keeps_a_bounded_number_and_the_weight_of_all)
{
    SCOPED(profile_guard) struct profile *profile = create_profile();
    SCOPED(retention_deinit) struct retention retention;
    retention_init(&retention, profile, RETENTION_OF_FILE);
    SCOPED(sink_deinit) struct sink sink = { 0 };
    assert_ok(sink_open(&sink, "/dev/null") ?: sink_commit(&sink));
    sink_hold_ids(&sink, &retention);
    for (int step = 0; step < STEPS; step++) {
        add_samples(profile, true);
        retention_step(&retention);
        assert_in_range(profile->stacks.count, 0, 1 << 20);
    }
    assert_ok(sink_flush(&sink, profile));

    uint64_t total = 0;
    vector_for_each (weight, &sink.tally.weights)
        total += *weight;
    assert_int_equal(total, 2 * STEPS * SAMPLES * WEIGHT);
    assert_int_equal(sink.tally.weights.items[STACK_BROKEN], total / 2);
    assert_true(sink.tally.is_thinned);
}

TEST(a_screen_keeps_a_bounded_number_and_the_weight_of_all)
{
    const size_t limit = 4 * ROWS_A_STEP;
    SCOPED(profile_guard) struct profile *profile = create_profile();
    SCOPED(retention_deinit) struct retention retention;
    retention_init(&retention, profile, (struct retention_policy){ .stacks = limit });
    for (int step = 0; step < STEPS; step++) {
        add_samples(profile, false);
        retention_step(&retention);
        assert_in_range(profile->stacks.count, ROWS_A_STEP, limit + limit / 4);
    }
    uint64_t total = 0;
    vector_for_each (sample, &profile->samples)
        total += sample->weight;
    assert_int_equal(total, STEPS * SAMPLES * WEIGHT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_keeps_a_bounded_number_and_the_weight_of_all),
        cmocka_unit_test(a_screen_keeps_a_bounded_number_and_the_weight_of_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
