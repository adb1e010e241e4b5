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
    assert_string_equal(folded_report("-i live.data"), folded_report(""));
    assert_string_equal(shell_ok("sps info --json -i live.data"), shell_ok("sps info --json"));
}

/** Returns the folded stacks. */
static const char *capture_and_compare(struct live_options options, const char *command)
{
    const struct profile *live;
    struct tape *tape = capture(options, command, &live);
    // Nothing can be learned from these any more.
    shell_ok("rm -f app *.so");
    assert_same_profile(live, replay_to_file(tape));
    assert_int_equal(tape->departures, 0);
    return folded_report("");
}

TEST(a_stack_that_is_joined_with_reads_of_memory)
{
    shell_ok("gcc -O2 $SRC/plunge.c -o app");
    const char *folded = capture_and_compare((struct live_options){ 0 }, "./app 1000");
    assert_matches(folded, ";main;outer;(descend;){1001}burn ");
    assert_true(json_number(info_json(""), "stacks.joined") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_stack_that_is_joined_with_reads_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
