// What the ptrace source's samples weigh, and which ticks it samples.
#include "base/clock.h"
#include "source/ptrace/ledger.h"
#include "source/ptrace/ticks.h"
#include "tests/support/scratch.h"

#define PERIOD UINT64_C(4000)

TEST(skipped_samples_leave_the_kernels_share_as_it_is)
{
    struct ledger ledger = { 0 };
    uint64_t kernel = 0, user = 0;
    for (uint64_t tick = 1; tick <= 1500; tick++) {
        ledger_add_cpu(&ledger, tick * PERIOD);
        bool is_in_kernel = tick % 5 == 1;
        ledger.kernel_owed_ns += is_in_kernel ? PERIOD : 0;
        kernel += ledger_take_kernel(&ledger, PERIOD);
        if (!is_in_kernel && tick % 3 == 0)
            user += ledger_take_user(&ledger, PERIOD, INT64_MAX);
    }
    assert_int_equal(kernel, 300);
    assert_int_equal(user, 1200);
}

TEST(no_sample_stands_for_time_that_was_not_used)
{
    struct ledger ledger = { .kernel_owed_ns = 3 * PERIOD };
    ledger_add_cpu(&ledger, PERIOD);
    assert_int_equal(ledger_take_kernel(&ledger, PERIOD), 1);
    assert_int_equal(ledger_take_user(&ledger, PERIOD, INT64_MAX), 0);
}

TEST(nor_for_time_long_past)
{
    struct ledger ledger = { 0 };
    ledger_add_cpu(&ledger, 1000 * PERIOD);
    assert_int_equal(ledger_take_user(&ledger, PERIOD, INT64_MAX), 16);
    assert_int_equal(ledger_take_user(&ledger, PERIOD, INT64_MAX), 0);
    ledger_add_cpu(&ledger, 1010 * PERIOD);
    assert_int_equal(ledger_take_user(&ledger, PERIOD, 2 * PERIOD), 2);
}

TEST(nor_for_time_in_which_another_thread_was_in_the_kernel)
{
    struct ledger ledger = { 0 };
    ledger_add_cpu(&ledger, 10 * PERIOD);
    ledger_forgo(&ledger, 6 * PERIOD, 0);
    assert_int_equal(ledger_take_user(&ledger, PERIOD, INT64_MAX), 4);
    ledger.kernel_owed_ns += 2 * PERIOD; // two of the six were its own
    ledger_forgo(&ledger, 0, 2 * PERIOD);
    assert_int_equal(ledger_take_kernel(&ledger, PERIOD), 2);
    assert_int_equal(ledger_take_user(&ledger, PERIOD, INT64_MAX), 0);
}

TEST(one_tick_in_each_period_is_sampled)
{
    uint64_t length = tick_length(), period = 5 * length, times_at[5] = { 0 };
    const int64_t offset = -1234;
    uint64_t time = 1000 * period + (uint64_t)offset - 1;
    for (uint64_t number = 1000; number < 2000; number++) {
        time = tick_next_sampled(time, offset, period);
        uint64_t on_grid = time - (uint64_t)offset;
        assert_int_equal(on_grid / period, number);
        assert_int_equal(on_grid % length, 0);
        times_at[on_grid % period / length]++;
    }
    for (size_t i = 0; i < ARRAY_SIZE(times_at); i++)
        assert_in_range(times_at[i], 150, 250);
}

/** Of 1,000 ticks' worth of CPU time, in which ticks hit `percent` as often as is due. */
static unsigned times_told_in_step(uint64_t percent)
{
    const uint64_t tick_ns = 4000000;
    struct tick_tally tally = { 0 };
    unsigned times = 0;
    for (int i = 0; i < 1000; i++)
        times += tick_tally_add(&tally, (struct tick_tally){ tick_ns, tick_ns * percent / 100 },
                                tick_ns);
    return times;
}

static void a_process_that_ticks_always_hit_or_miss_is_in_step(void **state)
{
    (void)state;
    assert_int_equal(times_told_in_step(0), 4);
    assert_int_equal(times_told_in_step(200), 8);
    assert_int_equal(times_told_in_step(75), 0);
    assert_int_equal(times_told_in_step(130), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipped_samples_leave_the_kernels_share_as_it_is),
        cmocka_unit_test(no_sample_stands_for_time_that_was_not_used),
        cmocka_unit_test(nor_for_time_long_past),
        cmocka_unit_test(nor_for_time_in_which_another_thread_was_in_the_kernel),
        cmocka_unit_test(one_tick_in_each_period_is_sampled),
        cmocka_unit_test(a_process_that_ticks_always_hit_or_miss_is_in_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
