// A replay gives exactly the profile of the live run that was captured.
#include "profile/file/writer.h"
#include "tests/replay/capture.h"
#include "tests/replay/replay.h"
#include "tests/support/outputs.h"

#define assert_same_rows(a, b, table)                                                              \
    do {                                                                                           \
        assert_int_equal((a)->table.count, (b)->table.count);                                      \
        assert_memory_equal((a)->table.items, (b)->table.items,                                    \
                            (a)->table.count * sizeof *(a)->table.items);                          \
    } while (0)

static const char *sorted_info(const char *path)
{
    return shell_ok("sps info --json -i %s | tr -d , | sort", path);
}

/** Names come from another thread, so the order of strings, functions and notes is left open. */
static void assert_same_profile(const struct profile *live, const struct profile *replayed)
{
    assert_same_rows(live, replayed, stacks);
    assert_int_equal(live->samples.count, replayed->samples.count);
    for (size_t i = 0; i < live->samples.count; i++) {
        const struct profile_sample *a = &live->samples.items[i], *b = &replayed->samples.items[i];
        if (a->time != b->time || a->weight != b->weight || a->stack != b->stack ||
            a->thread != b->thread || a->kind != b->kind || a->state != b->state)
            FAIL("sample %zu differs", i);
    }
    assert_ok(profile_save(live, "live.data"));
    assert_string_equal(sorted_info("live.data"), sorted_info("sps.data"));
}

/** Returns the folded stacks. */
static const char *capture_and_compare(struct live_options options, const char *command)
{
    const struct profile *live;
    struct tape *tape = capture(options, command, &live);
    // Nothing can be learned from these any more.
    shell_ok("rm -f app spawn *.so *.dump");
    assert_same_profile(live, replay_to_file(tape));
    assert_int_equal(tape->departures, 0);
    const char *view = options.switches ? "--wall" : "";
    const char *folded = folded_report(view);
    assert_string_equal(folded_report(textf("%s -i live.data", view)), folded);
    return folded;
}

TEST(a_stack_that_is_joined_with_reads_of_memory)
{
    shell_ok("gcc -O2 $SRC/plunge.c -o app");
    const char *folded = capture_and_compare((struct live_options){ 0 }, "./app 400");
    assert_matches(folded, ";main;outer;(descend;){401}burn ");
    assert_true(json_number(info_json(""), "stacks.joined") > 0);
}

TEST(wall_time)
{
    shell_ok("gcc -O2 $SRC/blocked_leaf.c -o app");
    const char *folded = capture_and_compare((struct live_options){ .switches = true }, "./app");
    assert_matches(folded, ";main;outer;.*\\[blocked: [a-z_]*nanosleep\\] ");
}

static void fork_exec_and_dlopen(struct live_options options, const char *flag)
{
    shell_ok("gcc -O2 -D_GNU_SOURCE %s $SRC/spawn.c -o spawn -pthread && gcc -O2 $SRC/swap.c -o "
             "app -ldl && "
             "for name in first second; do "
             "gcc -O2 -shared -fPIC %s -DNAME=$name $SRC/plugin.c -o $name.so; done",
             flag, flag);
    const char *folded = capture_and_compare(options, "./spawn fork ./app ./first.so ./second.so");
    assert_matches(folded, "^spawn;.*;main;before_exec;burn ");
    assert_matches(folded, "^app;.*;main;run;first ");
    assert_matches(folded, "^app;.*;main;run;second ");
}

TEST(a_fork_an_exec_and_two_libraries_at_one_address)
{
    fork_exec_and_dlopen(CAPTURE_FAULTS, "-DBY_FAULTS");
}

TEST(the_same_from_the_ptrace_source)
{
    fork_exec_and_dlopen((struct live_options){ .method = LIVE_PTRACE }, "-DBY_STOPS");
}

static void replace_generated_code(const char *command)
{
    shell_ok("gcc -O2 $SRC/small_jit.c -o app");
    const char *folded = capture_and_compare((struct live_options){ 0 }, command);
    assert_matches(folded, ";main;run;early ");
    assert_matches(folded, ";main;run;late ");
}

TEST(a_jit_whose_perf_map_grows)
{
    replace_generated_code("./app map");
}

TEST(a_jit_whose_jitdump_grows)
{
    replace_generated_code("./app dump");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_stack_that_is_joined_with_reads_of_memory),
        SCRATCH_TEST(wall_time),
        SCRATCH_TEST(a_fork_an_exec_and_two_libraries_at_one_address),
        SCRATCH_TEST(the_same_from_the_ptrace_source),
        SCRATCH_TEST(a_jit_whose_perf_map_grows),
        SCRATCH_TEST(a_jit_whose_jitdump_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
