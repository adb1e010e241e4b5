// Chance seldom puts a sample into the few instructions that lead into libsps.
#include "session/helper/own_frames.h"
#include "tests/profile/sketch.h"
#include "tests/test.h"

TEST(samples_on_the_way_into_the_library_are_dropped)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    thread_id thread = sketch_thread(profile, "app", 1, 1);
    sketch_samples(profile, thread, "main|work", 1);
    sketch_samples(profile, thread, "main|sps_sample_until|work", 1);
    sketch_samples(profile, thread, "main|sps_of_the_program@plt", 1);
    sketch_samples(profile, thread, "main|sps_stop|write", 10);
    sketch_samples(profile, thread, "main|sps_stop@plt", 10);
    sketch_samples(profile, thread, "main|sps_span_end_@plt", 10);
    sketch_samples(profile, thread, "main|sps_sample_until@plt", 10);
    sketch_samples(profile, thread, "main/sps_mark_if_heard_", 10);
    sketch_samples(profile, thread, "main/sps_mark_if_heard_|_dl_runtime_resolve", 10);
    drop_own_frames(profile);
    assert_int_equal(profile->samples.count, 3);
    assert_int_equal(profile->samples.items[1].stack, profile->samples.items[0].stack);
    assert_int_equal(profile->facts.cpu_ns, 3 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_on_the_way_into_the_library_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
