// Wall time, to the nanosecond: the test writes a thread's switches, and what /proc shows of it.
#include <errno.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "source/system/procfs.h"
#include "tests/replay/replay.h"
#include "tests/support/outputs.h"

#define PID 7
#define THREAD_FOLDER "/proc/7/task/7/"
#define SP UINT64_C(0x7f0000001000)
#define ms(count) ((count)*NS_PER_MS)

static struct tape *wall_tape(void)
{
    struct tape *tape = tape_create();
    tape->options.wall = true;
    tape_add(tape, (struct event){ EVENT_NAME, PID, PID, .time = ms(1), .name = "app" });
    return tape;
}

static void switch_to(struct tape *tape, enum thread_state state, uint64_t time)
{
    tape_add(tape, (struct event){ EVENT_SWITCH, PID, PID, time, .state = state });
}

/** The thread has the mappings of this test. */
static void tell_mappings(struct tape *tape)
{
    tape_add(tape, (struct event){ .type = EVENT_FOUND, PID, PID });
    tape_answer_text(tape, THREAD_FOLDER "maps", keep(procfs_text(getpid(), "maps"), free));
}

/** It is in `_start`, which needs no stack to be a root. */
static void show_blocked(struct tape *tape, long call)
{
    tape_answer_text(
        tape, THREAD_FOLDER "syscall",
        textf("%ld 0 0 0 0 0 0 %#" PRIx64 " %#lx\n", call, SP, getauxval(AT_ENTRY) + 8));
}

static uint64_t time_in(const struct profile *profile, enum sample_state state)
{
    uint64_t sum = 0;
    vector_for_each (sample, &profile->samples)
        sum += sample->state == state ? sample->weight : 0;
    return sum;
}

static uint64_t wall_time(const char *pattern)
{
    return folded_count(folded_report("--wall"), pattern) * NS_PER_US;
}

TEST(no_sum_of_short_waits_reaches_into_a_long_one)
{
    const struct {
        uint64_t time;
        enum thread_state state;
    } switches[] = {
        { ms(1), THREAD_BLOCKED },   { ms(3), THREAD_RUNNABLE }, { ms(5), THREAD_BLOCKED },
        { ms(25), THREAD_RUNNABLE }, { ms(27), THREAD_BLOCKED }, { ms(30), THREAD_RUNNING },
    };
    struct tape *tape = wall_tape();
    for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
        switch_to(tape, switches[i].state, switches[i].time);
    const struct profile *profile = replay(tape);
    assert_int_equal(profile->samples.count, ARRAY_SIZE(switches) - 1);
    vector_for_each (entry, &profile->samples) {
        uint64_t start = switches[0].time + entry->time;
        size_t i = 0;
        while (i + 2 < ARRAY_SIZE(switches) && switches[i].time != start)
            i++;
        assert_int_equal(start, switches[i].time);
        assert_int_equal(entry->weight, switches[i + 1].time - switches[i].time);
        assert_int_equal(entry->state == SAMPLE_BLOCKED, switches[i].state == THREAD_BLOCKED);
    }
}

/** It blocks for 300 ms in read(), and later for 100 ms in futex(). */
static struct tape *two_waits(void)
{
    struct tape *tape = wall_tape();
    tell_mappings(tape);
    tape_answer_text(tape, THREAD_FOLDER "stat", "7 (app) S");
    tape_answer_text(tape, THREAD_FOLDER "schedstat", "1 0 1\n");
    switch_to(tape, THREAD_BLOCKED, ms(10));
    show_blocked(tape, SYS_read);
    tape_end_batch(tape);
    switch_to(tape, THREAD_RUNNING, ms(310));
    switch_to(tape, THREAD_BLOCKED, ms(320));
    show_blocked(tape, SYS_futex);
    tape_end_batch(tape);
    switch_to(tape, THREAD_RUNNING, ms(420));
    return tape;
}

static void assert_two_waits(struct tape *tape)
{
    assert_int_equal(time_in(replay_to_file(tape), SAMPLE_BLOCKED), ms(400));
    assert_int_equal(wall_time("^app;_start;\\[blocked: read\\]$"), ms(300));
    assert_int_equal(wall_time("^app;_start;\\[blocked: futex\\]$"), ms(100));
    assert_int_equal(wall_time(""), ms(410));
}

TEST(each_wait_has_its_call_and_its_length)
{
    assert_two_waits(two_waits());
}

TEST(a_kernel_without_schedstat_shows_the_same_waits)
{
    struct tape *tape = two_waits();
    tape_refuse(tape, 0, "*/schedstat", ENOENT);
    assert_two_waits(tape);
}

TEST(the_delay_after_a_wake_up_counts_as_runnable)
{
    struct tape *tape = two_waits();
    tape_answer_text(tape, THREAD_FOLDER "schedstat", textf("1 %" PRIu64 " 3\n", ms(4)));
    const struct profile *profile = replay_to_file(tape);
    assert_int_equal(time_in(profile, SAMPLE_RUNNABLE), ms(4));
    assert_int_equal(wall_time("blocked: read"), ms(300));
    assert_int_equal(wall_time("blocked: futex"), ms(96));
}

TEST(waits_that_a_stalled_recorder_missed_are_not_given_a_call)
{
    struct tape *tape = two_waits();
    tape_stall(tape, 0, 2);
    assert_int_equal(time_in(replay_to_file(tape), SAMPLE_BLOCKED), ms(400));
    assert_int_equal(wall_time("^app;\\[blocked: unknown\\]$"), ms(400));
}

TEST(waits_that_may_not_be_looked_at_are_counted_and_explained)
{
    struct tape *tape = two_waits();
    tape_refuse(tape, 0, "/proc/*/mem", EPERM);
    replay_to_file(tape);
    assert_int_equal(wall_time("^app;\\[blocked: unknown\\]$"), ms(400));
    assert_matches(shell_ok("sps info"), "may not look at where threads are blocked");
}

TEST(a_snapshot_that_was_ahead_of_the_mappings_is_taken_again)
{
    struct tape *tape = wall_tape();
    switch_to(tape, THREAD_BLOCKED, ms(10));
    show_blocked(tape, SYS_read);
    vector_last(&tape->batches).delay = ms(10);
    tape_end_batch(tape);
    switch_to(tape, THREAD_RUNNING, ms(11));
    tell_mappings(tape);
    switch_to(tape, THREAD_BLOCKED, ms(12));
    vector_last(&tape->batches).delay = ms(10);
    tape_end_batch(tape);
    switch_to(tape, THREAD_RUNNING, ms(1012));
    replay_to_file(tape);
    assert_int_equal(wall_time("^app;_start;\\[blocked: read\\]$"), ms(1000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(no_sum_of_short_waits_reaches_into_a_long_one),
        SCRATCH_TEST(each_wait_has_its_call_and_its_length),
        SCRATCH_TEST(a_kernel_without_schedstat_shows_the_same_waits),
        SCRATCH_TEST(the_delay_after_a_wake_up_counts_as_runnable),
        SCRATCH_TEST(waits_that_a_stalled_recorder_missed_are_not_given_a_call),
        SCRATCH_TEST(waits_that_may_not_be_looked_at_are_counted_and_explained),
        SCRATCH_TEST(a_snapshot_that_was_ahead_of_the_mappings_is_taken_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
