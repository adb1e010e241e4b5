#include "profile/live/history.h"
#include "profile/memory/retention.h"
#include "profile/query/quality.h"
#include "profile/query/tables/hotspots.h"
#include "tests/profile/sketch.h"
#include "tests/test.h"

enum {
    FRAMES = 2000,
    ROUND_SAMPLES = 20000,
    ROUNDS = 60
};

static uint64_t total_within(struct profile *profile, const char *name, struct time_range time)
{
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    const struct filter filter = { .time = time };
    query_run(&query, &filter);
    name_id id = names_intern(&query.names, name);
    SCOPED(free_guard) struct weights *weights = query_name_weights(&query);
    return weights[id].total;
}

static frame_id frames[2 + FRAMES];

/** Nearly every stack is new. A quarter of them, evenly, are under "rare". */
static void add_round(struct profile *profile, uint64_t *seed)
{
    for (int i = 0; i < ROUND_SAMPLES; i++) {
        stack_id stack = profile_intern_stack(profile, STACK_ROOT, frames[i % 4 > 0]);
        for (int depth = 0; depth < 2; depth++)
            stack = profile_intern_stack(profile, stack, frames[2 + random_below(seed, FRAMES)]);
        vector_push(&profile->samples,
                    { .time = profile->facts.wall_ns, .weight = NS_PER_MS, .stack = stack });
        profile->facts.wall_ns += NS_PER_MS;
        profile_mark(profile, "sps:cfi", NULL, 0, 0);
    }
}

/** As add_round() holds their ids. */
static void keep_frames(void *self, struct copier *copier)
{
    (void)self;
    for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
        frames[i] = copy_frame(copier, frames[i]);
}

TEST(keeps_shares_in_bounded_memory)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    sketch_thread(profile, "app", 1, 1);
    sketch_frame(profile, (char[]){ "rare" }, 0);
    sketch_frame(profile, (char[]){ "common" }, 0);
    for (uint64_t svma = 0; svma < FRAMES; svma++)
        profile_add_frame(profile, FRAME_KIND_NATIVE, 1, svma, svma);
    for (frame_id i = 0; i < ARRAY_SIZE(frames); i++)
        frames[i] = FRAME_BUILT_IN_COUNT + i;

    SCOPED(history_deinit) struct history history = { .profile = profile };
    SCOPED(retention_deinit) struct retention retention;
    retention_init(&retention, profile, RETENTION_OF_SCREEN);
    retention_add_holder(&retention, &history_holder, &history);
    retention_add_holder(&retention, &(struct id_holder_ops){ .copy_rows = keep_frames }, NULL);
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        add_round(profile, &seed);
        history_update(&history);
        retention_step(&retention);
        assert_true(profile->samples.count <= retention.policy.samples);
        assert_true(profile->markers.count <= retention.policy.markers);
        assert_true(profile->stacks.count <= 4 * retention.policy.samples);
    }
    uint64_t all = profile->facts.wall_ns;
    assert_int_equal(history.counts.samples, ROUNDS * ROUND_SAMPLES);
    assert_int_equal(total_within(profile, "rare", (struct time_range){ 0 }) +
                         total_within(profile, "common", (struct time_range){ 0 }),
                     all);
    uint64_t early = total_within(profile, "rare", (struct time_range){ 0, all / 10 });
    assert_float_equal(share_of(early, all / 10), 0.25, 0.04);
    uint64_t lately = total_within(profile, "rare", (struct time_range){ all - NS_PER_SECOND, 0 });
    assert_int_equal(lately, NS_PER_SECOND / 4);
}

TEST(counts_from_a_reset)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    SCOPED(history_deinit) struct history history = { .profile = profile };
    thread_id thread = sketch_thread(profile, "app", 1, 1);
    sketch_samples(profile, thread, "before", 500);
    profile->facts.lost_samples[MAIN_MEASURE] = 7;
    history_update(&history);
    history_reset(&history);
    sketch_samples(profile, thread, "after", 100);
    profile->facts.cpu_ns += 50 * NS_PER_MS;
    history_update(&history);

    struct stretch stretch = history_stretch(&history, 0);
    assert_int_equal(stretch.samples, 100);
    assert_int_equal(stretch.time.from, 500 * NS_PER_MS);
    assert_int_equal(stretch.gaps.ns[GAP_KERNEL], 50 * NS_PER_MS);
    assert_int_equal(history_view(&history).facts.lost_samples[MAIN_MEASURE], 0);
}

TEST(time_since_the_last_update_does_not_seem_unsampled)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    SCOPED(history_deinit) struct history history = { .profile = profile };
    thread_id thread = sketch_thread(profile, "app", 1, 1);
    sketch_samples(profile, thread, "work", 500);
    history_update(&history);
    sketch_samples(profile, thread, "work", 500);
    struct profile view = history_view(&history);
    assert_int_equal(unsampled_cpu_ns(&view, &history.counts), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_shares_in_bounded_memory),
        cmocka_unit_test(counts_from_a_reset),
        cmocka_unit_test(time_since_the_last_update_does_not_seem_unsampled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
