// The recorder's memory does not grow with the length of a trace.
#include "libsps/probes/memory.h"
#include "profile/file/reader.h"
#include "tests/trace/helpers.h"

static double peak_bytes(const char *scene, double calls)
{
    shell_ok("sps trace -q -- ./app %s", scene);
    yajl_val info = info_json("");
    assert_int_equal(trace_fact(info, "calls"), calls + 2);
    return json_number(info, "profiler.peak_rss_bytes");
}

TEST(stays_flat_as_calls_add_up)
{
    build_app("gcc");
    double brief = peak_bytes("recursion 29", 1664079);
    assert_in_range(peak_bytes("recursion 33", 11405773), 0, brief + 4 * MIB);
}

/** Each time that sps has forgotten its stacks, it stores those of the open calls again. */
static size_t most_stacks_at_once(const char *path)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load(path, &profile, NULL));
    size_t most = 0, held = 0;
    vector_for_each (stack, &profile->stacks) {
        held = stack->parent == STACK_ROOT ? 1 : held + 1;
        most = MAX(most, held);
    }
    return most;
}

TEST(holds_a_bounded_number_of_stacks)
{
    build_app("gcc");
    double peak = peak_bytes("stacks 21", (1 << 22) - 1);
    // It looks at their number after each round, which may bring a ring full of calls.
    size_t limit = 200000, calls_in_ring = TRACE_LARGE_WORDS / (trace_event_words(TRACE_ENTER) +
                                                                trace_event_words(TRACE_EXIT));
    assert_in_range(most_stacks_at_once("sps.data"), limit / 2, limit + calls_in_ring);
    // With their sums and indexes, in vectors that are moved as they grow.
    assert_in_range(peak, 0, (limit + calls_in_ring) * 288);
}

/** A new process waits for a round of the recorder, so ended threads can't pile up. */
static double peak_after_processes(int count)
{
    shell_ok("sps trace -q -- sh -c 'for i in $(seq %d); do ./app threads 1 2000; done'", count);
    yajl_val info = info_json("");
    assert_int_equal(trace_fact(info, "calls"), count * (2 + 8 * 4002));
    return json_number(info, "profiler.peak_rss_bytes");
}

TEST(stays_flat_as_threads_come_and_go)
{
    build_app("gcc");
    double brief = peak_after_processes(1);
    // Together, the threads of each slot write more than its ring holds.
    assert_in_range(peak_after_processes(40), 0, brief + 8 * MIB);
}

TEST(forgets_threads_that_have_ended_and_the_file_keeps_them)
{
    build_app("gcc");
    const char *summary = shell_ok("sps trace -- sh -c './app threads 5 10; sleep 2.1; "
                                   "./app stacks 19; ./app threads 5 10' 2>&1");
    assert_null(strstr(summary, " threads of "));
    yajl_val info = info_json("");
    assert_int_equal(json_number(info, "threads"), 83);
    assert_int_equal(json_number(info, "processes"), 3);
    assert_int_equal(trace_fact(info, "calls"), 2 * (2 + 40 * 22) + 1 + (1 << 20));
    // A time makes it read the single calls, which name their threads too.
    assert_int_equal(
        folded_count(counted_calls("--time 1ns.. --thread worker"), "^worker;.*;leaf$"), 800);
    assert_matches(shell_ok("sps report --processes --min 0"), "app stacks 19");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(stays_flat_as_calls_add_up),
        SCRATCH_TEST(holds_a_bounded_number_of_stacks),
        SCRATCH_TEST(stays_flat_as_threads_come_and_go),
        SCRATCH_TEST(forgets_threads_that_have_ended_and_the_file_keeps_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
