// Wall time, to the nanosecond: the test writes a thread's switches, and what /proc shows of it.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "record/waits/timesheet.h"
#include "source/machine.h"
#include "source/system/procfs.h"
#include "tests/replay/replay.h"
#include "tests/support/outputs.h"

#define PID 7
#define THREAD_FOLDER "/proc/7/task/7/"
#define SP UINT64_C(0x7f0000001000)
#define us(count) ((count)*NS_PER_US)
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

TEST(each_state_has_its_true_time)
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
    assert_int_equal(wall_time("^app;_start;\\[runnable\\]$"), ms(4));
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

TEST(root_sees_the_kernels_frames_of_a_wait)
{
    struct tape *tape = two_waits();
    tape_answer_text(tape, THREAD_FOLDER "stack",
                     "[<0>] pipe_read+0x2a1/0x460\n[<0>] ksys_read+0x75/0x100\n");
    switch_to(tape, THREAD_BLOCKED, ms(430));
    show_blocked(tape, SYS_read);
    tape_end_batch(tape);
    switch_to(tape, THREAD_RUNNING, ms(500));
    replay_to_file(tape);
    assert_int_equal(wall_time("^app;_start;ksys_read;pipe_read;\\[blocked: read\\]$"), ms(70));
}

static struct sample_event in_start(void)
{
    static uint64_t registers[2];
    registers[0] = SP;
    registers[1] = getauxval(AT_ENTRY) + 8;
    return (struct sample_event){
        .address_size = 8,
        .register_mask = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP),
        .registers = { (const uint8_t *)registers, sizeof registers },
    };
}

/** It finds the thread in that call, or fails if that is NULL. */
static void look_at(struct tape *tape, uint64_t time, const char *call, bool is_late)
{
    struct wait_site site = { in_start(), SP, .time = time };
    snprintf(site.syscall, sizeof site.syscall, "%s", call ?: "");
    struct look_event look = {
        time, call ? &site : NULL, NULL, ms(1), time + us(is_late ? 900 : 1100), is_late
    };
    tape_add(tape, (struct event){ EVENT_LOOK, PID, PID, time - us(1), .look = look });
}

enum looks {
    NO_LOOKS,
    LATE_LOOKS,
    EVERY_OTHER_LOOK_FAILS,
    GOOD_LOOKS
};

/**
 * Ten rounds of 20 ms from the profile's time 10 ms on. For 4 ms it waits 8 of every 10 us in
 * read(), for 4 ms likewise in poll(), and then once in futex().
 */
static struct tape *bursts_of_short_waits(enum looks looks)
{
    struct tape *tape = wall_tape();
    tell_mappings(tape);
    switch_to(tape, THREAD_RUNNING, ms(11));
    for (uint64_t round = ms(11); round < ms(211); round += ms(20)) {
        for (uint64_t step = 0; step < 800; step++) {
            uint64_t time = round + step * us(10) + us(1);
            const char *call = step < 400 ? "read" : "poll";
            if (looks == EVERY_OTHER_LOOK_FAILS && step / 100 % 2)
                call = NULL;
            if (looks != NO_LOOKS && step % 100 == 0)
                look_at(tape, time + us(1), call, looks == LATE_LOOKS);
            switch_to(tape, THREAD_BLOCKED, time);
            switch_to(tape, THREAD_RUNNING, time + us(8));
        }
        switch_to(tape, THREAD_BLOCKED, round + ms(8));
        show_blocked(tape, SYS_futex);
        tape_end_batch(tape);
        for (uint64_t time = round + ms(8); looks != NO_LOOKS && time < round + ms(20);
             time += ms(1))
            look_at(tape, time + us(1), NULL, looks == LATE_LOOKS);
        switch_to(tape, THREAD_RUNNING, round + ms(20));
    }
    return tape;
}

static void assert_short_waits(enum looks looks, uint64_t of_each, uint64_t unknown)
{
    const struct profile *profile = replay_to_file(bursts_of_short_waits(looks));
    assert_int_equal(wall_time("blocked: futex"), ms(120));
    assert_int_equal(wall_time("^app;_start;\\[blocked: read"), of_each);
    assert_int_equal(wall_time("^app;_start;\\[blocked: poll"), of_each);
    assert_int_equal(wall_time("^app;\\[blocked: unknown"), unknown);
    assert_int_equal(profile->facts.stackless_wait_ns, unknown);
    // There were 8,000 waits.
    assert_in_range(profile->samples.count, 1, 200);
}

TEST(short_waits_share_their_time_by_the_looks_that_fell_into_them)
{
    assert_short_waits(GOOD_LOOKS, ms(32), 0);
}

TEST(a_look_that_fails_gives_its_share_to_no_other_wait)
{
    assert_short_waits(EVERY_OTHER_LOOK_FAILS, ms(16), ms(32));
}

TEST(with_no_looks_or_late_ones_short_waits_are_unknown)
{
    assert_short_waits(NO_LOOKS, 0, ms(64));
    assert_short_waits(LATE_LOOKS, 0, ms(64));
}

TEST(a_stretch_of_time_has_only_the_waits_that_lie_in_it)
{
    replay_to_file(bursts_of_short_waits(GOOD_LOOKS));
    const char *reads = folded_report("--wall --time 30ms..34ms");
    assert_int_equal(folded_count(reads, "blocked"), 3200);
    assert_int_equal(folded_count(reads, "blocked: read"), 3200);
    const char *sleep = folded_report("--wall --time 39ms..49ms");
    assert_string_equal(sleep, "app;_start;[blocked: futex] 10000\n");
}

static void sample_at(struct tape *tape, uint32_t tid, uint64_t time, uint64_t weight,
                      struct sample_event sample)
{
    sample.weight = weight;
    tape_add(tape, (struct event){ EVENT_SAMPLE, PID, tid, time, .sample = sample });
}

TEST(a_preempted_thread_is_taken_to_be_where_its_nearest_sample_was)
{
    struct tape *tape = wall_tape();
    tell_mappings(tape);
    switch_to(tape, THREAD_RUNNING, ms(10));
    sample_at(tape, PID, ms(11), ms(1), in_start());
    switch_to(tape, THREAD_RUNNABLE, us(11300));
    switch_to(tape, THREAD_RUNNING, us(14300));
    switch_to(tape, THREAD_RUNNABLE, us(14800));
    switch_to(tape, THREAD_RUNNING, us(19800));
    sample_at(tape, PID, ms(20), ms(1), (struct sample_event){ .avma = 1 });
    const struct profile *profile = replay_to_file(tape);
    assert_int_equal(wall_time("^app;_start;\\[runnable"), ms(3));
    assert_int_equal(wall_time("^app;\\[broken\\];.*\\[runnable"), ms(5));
    assert_int_equal(profile->facts.guessed_wait_ns, ms(3));
}

TEST(a_thread_that_gives_its_cpu_up_all_the_time_is_not)
{
    struct tape *tape = wall_tape();
    tell_mappings(tape);
    for (uint64_t time = ms(10); time < ms(20); time += us(100)) {
        switch_to(tape, THREAD_RUNNABLE, time);
        switch_to(tape, THREAD_RUNNING, time + us(50));
        if (time % ms(2) == 0)
            sample_at(tape, PID, time + us(60), ms(1), in_start());
    }
    replay_to_file(tape);
    assert_int_equal(wall_time("^app;\\[runnable"), ms(5));
}

/** It has a CPU for 100 ms, and gives no sample. The kernel counts that much, in milliseconds. */
static void run_silently(uint64_t cpu_ms, uint64_t kernel_ms)
{
    struct tape *tape = wall_tape();
    tape->source.samples_kernel = false;
    switch_to(tape, THREAD_RUNNING, ms(10));
    tape_end_batch(tape);
    tape_answer_text(tape, THREAD_FOLDER "schedstat", textf("%" PRIu64 " 0 1\n", ms(cpu_ms)));
    tape_answer_text(tape, THREAD_FOLDER "stat",
                     textf("7 (app) S 0 0 0 0 0 0 0 0 0 0 0 %" PRIu64,
                           kernel_ms * (uint64_t)sysconf(_SC_CLK_TCK) / 1000));
    switch_to(tape, THREAD_BLOCKED, ms(110));
    replay_to_file(tape);
    assert_int_equal(wall_time(""), ms(100));
}

TEST(only_what_the_kernel_counts_as_its_own_is_called_so)
{
    // The last period is not over.
    run_silently(100, 100);
    assert_int_equal(wall_time("^app;\\[kernel"), ms(99));
    // A hypervisor has stolen the rest.
    run_silently(60, 60);
    assert_int_equal(wall_time("^app;\\[kernel"), ms(60));
    assert_int_equal(wall_time("^app;\\[unsampled"), ms(40));
    // The samples are missing for another reason.
    run_silently(100, 0);
    assert_int_equal(wall_time("^app;\\[unsampled"), ms(100));
}

/** A hundred threads run for a quarter of a period each. Every fourth gets a sample, or none does.
 */
static void run_short_threads(bool are_sampled)
{
    struct tape *tape = wall_tape();
    tape->source.samples_kernel = false;
    tell_mappings(tape);
    for (uint32_t i = 0; i < 100; i++) {
        uint32_t tid = 100 + i;
        tape_add(tape,
                 (struct event){ EVENT_SWITCH, PID, tid, ms(10 + i), .state = THREAD_RUNNING });
        if (are_sampled && i % 4 == 0)
            sample_at(tape, tid, ms(10 + i) + us(100), ms(1), in_start());
        tape_add(tape, (struct event){ EVENT_EXIT, PID, tid, .time = ms(10 + i) + us(250) });
        tape_end_batch(tape);
    }
    switch_to(tape, THREAD_RUNNING, ms(200));
    replay_to_file(tape);
    assert_int_equal(wall_time(""), ms(25));
}

TEST(the_time_of_short_threads_counts_once_and_not_as_the_kernels)
{
    run_short_threads(false);
    assert_int_equal(wall_time("\\[unsampled"), ms(25));
    run_short_threads(true);
    assert_int_equal(wall_time(";_start$"), ms(25));
}

TEST(after_a_loss_no_wait_goes_on_that_may_have_ended)
{
    struct tape *tape = two_waits();
    switch_to(tape, THREAD_BLOCKED, ms(430));
    tape_end_batch(tape);
    tape_add(tape,
             (struct event){ EVENT_LOST, .time = ms(530), .lost = { ms(440), .switches = 2 } });
    tape_answer_text(tape, THREAD_FOLDER "schedstat", "1 0 2\n");
    show_blocked(tape, SYS_read);
    tape_end_batch(tape);
    switch_to(tape, THREAD_RUNNING, ms(600));
    const struct profile *profile = replay_to_file(tape);
    assert_int_equal(wall_time("blocked: futex"), ms(100));
    assert_int_equal(wall_time("blocked: unknown"), ms(100));
    assert_int_equal(wall_time("blocked: read"), ms(370));
    assert_int_equal(profile->facts.lost_samples[MAIN_MEASURE], 0);
    assert_matches(shell_ok("sps info"), "2 switches of threads lost");
}

TEST(under_ptrace_time_that_a_light_sample_left_to_a_later_one_counts_once)
{
    const struct timesheet_rules rules = { ms(8), ms(128), .is_polled = true };
    SCOPED(timesheet_deinit) struct timesheet sheet = { 0 };
    timesheet_begin(&sheet, THREAD_RUNNING, ms(10));
    // It runs for 8 of every 10 ms, from 10 ms to 160 ms.
    for (uint64_t time = ms(20); time <= ms(160); time += ms(10)) {
        timesheet_add_cpu_time(&sheet, &rules, time, ms(8));
        if (time == ms(100) || time == ms(160))
            timesheet_add_sample(&sheet, &rules, time, time == ms(100) ? ms(8) : ms(112),
                                 (struct wait_place){ 0 });
        timesheet_settle(&sheet, &rules, time, time == ms(160));
    }
    assert_int_equal(entries_weight(&sheet.entries, ENTRY_SILENT), 0);
    assert_int_equal(entries_weight(&sheet.entries, ENTRY_UNSAMPLED), 0);
    assert_int_equal(entries_weight(&sheet.entries, ENTRY_RUNNABLE), ms(30));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_state_has_its_true_time),
        SCRATCH_TEST(each_wait_has_its_call_and_its_length),
        SCRATCH_TEST(a_kernel_without_schedstat_shows_the_same_waits),
        SCRATCH_TEST(the_delay_after_a_wake_up_counts_as_runnable),
        SCRATCH_TEST(waits_that_a_stalled_recorder_missed_are_not_given_a_call),
        SCRATCH_TEST(waits_that_may_not_be_looked_at_are_counted_and_explained),
        SCRATCH_TEST(a_snapshot_that_was_ahead_of_the_mappings_is_taken_again),
        SCRATCH_TEST(root_sees_the_kernels_frames_of_a_wait),
        SCRATCH_TEST(short_waits_share_their_time_by_the_looks_that_fell_into_them),
        SCRATCH_TEST(a_look_that_fails_gives_its_share_to_no_other_wait),
        SCRATCH_TEST(with_no_looks_or_late_ones_short_waits_are_unknown),
        SCRATCH_TEST(a_stretch_of_time_has_only_the_waits_that_lie_in_it),
        SCRATCH_TEST(a_preempted_thread_is_taken_to_be_where_its_nearest_sample_was),
        SCRATCH_TEST(a_thread_that_gives_its_cpu_up_all_the_time_is_not),
        SCRATCH_TEST(only_what_the_kernel_counts_as_its_own_is_called_so),
        SCRATCH_TEST(the_time_of_short_threads_counts_once_and_not_as_the_kernels),
        SCRATCH_TEST(after_a_loss_no_wait_goes_on_that_may_have_ended),
        cmocka_unit_test(under_ptrace_time_that_a_light_sample_left_to_a_later_one_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
