// Processes and cgroups, as text and on the screen, in a sketch of a whole machine.
#include "profile/file/writer.h"
#include "record/threads/cgroups.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"
#include "tests/tui/tmux.h"

static void sketch_machine(void)
{
    static const struct {
        const char *name;
        uint32_t pid;
        uint32_t tid;
        const char *cgroup;
        const char *stack;
        size_t samples;
    } threads[] = {
        { "[idle]", 0, 0, "", "halt", 400 },
        { "web", 10, 10, "/system.slice/web.service", "main|accept", 100 },
        { "worker", 10, 11, "/system.slice/web.service", "run|render", 200 },
        { "cache", 20, 20, "/system.slice/web.service2", "main|evict", 250 },
        { "kworker/0:1-mm_percpu_wq", 30, 30, "/", "drain", 50 },
    };
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    profile->facts.whole_machine = 1;
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
        thread_id id = sketch_thread(profile, threads[i].name, threads[i].pid, threads[i].tid);
        profile->threads.items[id].cgroup = profile_intern_string(profile, threads[i].cgroup);
        sketch_samples(profile, id, threads[i].stack, threads[i].samples);
    }
    assert_ok(profile_save(profile, "sps.data"));
}

static uint64_t samples_with(const char *filter)
{
    return folded_count(folded_report(filter), "");
}

TEST(reports_add_up_threads_and_filters_take_whole_names)
{
    sketch_machine();
    assert_matches(
        shell_ok("sps report --processes"),
        "40.0% .* 0  \\[idle\\] +halt\n.*30.0% .* 10  web {23}render\n.*25.0% .* cache ");
    assert_matches(shell_ok("sps report --cgroups --no-idle"),
                   "Hottest function\n.*50.0% .* /system.slice/web.service +render\n");
    assert_int_equal(samples_with("--cgroup /system.slice"), 550);
    assert_int_equal(samples_with("--cgroup web.service"), 300);
    assert_int_equal(samples_with("--cgroup /sys/fs/cgroup/system.slice/web.service/"), 300);
    assert_int_equal(samples_with("--cgroup /"), 600);
    assert_int_equal(json_number(info_json(""), "idle_seconds") * 10, 4);
}

TEST(the_screen_goes_from_processes_to_cgroups_and_keeps_one)
{
    sketch_machine();
    terminal_start(100, 24, "sps report --tui");
    await_screen("the whole machine");
    press("5");
    assert_no_match(await_screen("30.0% .* 10 +all +web +render"), "worker +render");
    press("v");
    await_screen("Cgroup +Hottest function");
    press("Down Enter");
    assert_no_match(await_screen("Filter: cgroup /system.slice/web.service"), "evict|halt");
}

TEST(the_hierarchy_that_tells_most_is_chosen)
{
    assert_string_equal(cgroup_choose(textf("0::/a:b (deleted)\n")), "/a:b");
    assert_string_equal(cgroup_choose(textf("3:memory:/m\n2:cpu,cpuacct:/c\n0::/\n")), "/c");
    assert_string_equal(cgroup_choose(textf("2:cpu:/c\n0::/unified\n")), "/unified");
    assert_string_equal(cgroup_choose(textf("nonsense")), "/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(reports_add_up_threads_and_filters_take_whole_names),
        SCRATCH_TEST(the_screen_goes_from_processes_to_cgroups_and_keeps_one),
        SCRATCH_TEST(the_hierarchy_that_tells_most_is_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
