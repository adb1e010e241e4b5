// version1.sps is a real recording by sps 0.1.0. Never record it again: it stands for users' files.
#include "profile/file/reader.h"
#include "tests/support/outputs.h"

#define SAMPLE SOURCE_DIR "/tests/profile/version1.sps"
#define MAIN "app;_start;__libc_start_main;__libc_start_call_main;main;"

static const char *sorted_stacks(const char *options)
{
    return shell_ok("sps report --folded %s '" SAMPLE "' | LC_ALL=C sort", options);
}

TEST(its_stacks_read_as_ever)
{
    assert_string_equal(sorted_stacks(""), MAIN "work;spin 26\n"
                                                "app;clone3;start_thread;work;spin 25\n");
    const char *wall = sorted_stacks("--wall");
    assert_int_equal(folded_count(wall, ";spin$"), 52104 + 50100);
    assert_int_equal(folded_count(wall, "\\[runnable]$"), 103856);
    assert_int_equal(folded_count(wall, "\\[kernel]$"), 4023);
    assert_int_equal(folded_count(wall, "main;usleep;.*\\[blocked: clock_nanosleep]$"), 600101);
    assert_int_equal(folded_count(wall, "\\[blocked: futex]$"), 80328);
}

TEST(its_facts_read_as_ever)
{
    static const struct {
        const char *path;
        double value;
    } numbers[] = {
        { "format_version", 1 },
        { "hz", 499 },
        { "stack_bytes", 65528 },
        { "wall_seconds", 0.774483 },
        { "cpu_seconds", 0.106741 },
        { "samples", 51 },
        { "threads", 2 },
        { "stacks.complete", 51 },
        { "profiler.cpu_seconds", 0.080914 },
        { "profiler.peak_rss_bytes", 17702912 },
        { "profiler.cfi_bytes", 18943 },
        { "profiler.ready_seconds", 0.012627 },
    };
    yajl_val info = info_json("'" SAMPLE "'");
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        if (json_number(info, numbers[i].path) != numbers[i].value)
            FAIL("%s is not %f", numbers[i].path, numbers[i].value);
    assert_true(json_bool(info, "finished"));
    assert_string_equal(json_string(info, "source"), "perf");
    assert_string_equal(json_string(info, "event"), "cpu-clock");
}

TEST(its_addresses_lines_and_markers_read_as_ever)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load(SAMPLE, &profile, NULL));
    assert_string_equal(profile_string(profile, profile->command.items[0].text), "./app");
    assert_int_equal(profile->markers.count, 20);
    vector_for_each (sample, &profile->samples) {
        if (sample->state != SAMPLE_TAKEN)
            continue;
        const struct profile_frame *leaf =
            &profile->frames.items[profile->stacks.items[sample->stack].frame];
        assert_string_equal(profile_string(profile, profile->modules.items[leaf->module].build_id),
                            "87e13c7e1f569ca817458296a89c3ac6000d64a2");
        assert_int_equal(leaf->start_svma, 0x11b0);
        assert_int_equal(leaf->place_count, 2);
        const struct profile_place *places = &profile->places.items[leaf->first_place];
        assert_int_equal(places[0].line, 12);
        assert_int_equal(places[1].line, 6);
        assert_string_equal(basename(profile_string(profile, places[1].file)), "app.c");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(its_stacks_read_as_ever),
        SCRATCH_TEST(its_facts_read_as_ever),
        SCRATCH_TEST(its_addresses_lines_and_markers_read_as_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
