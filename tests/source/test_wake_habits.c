// Which delays of a wake-up prove that the preempted thread has not run on.
#include "source/live/wake_habits.h"
#include "tests/test.h"

TEST(a_delay_must_be_shorter_than_the_way_out_of_the_interrupt)
{
    struct wake_habits habits = { 0 };
    for (uint64_t ns = 12000; ns < 16000; ns += 1000)
        wake_habits_add_way_out(&habits, ns);
    assert_true(wake_habits_allow(&habits, 0));
    assert_true(wake_habits_allow(&habits, 7000));
    assert_true(wake_habits_allow(&habits, 11999));
    assert_false(wake_habits_allow(&habits, 12000));
}

TEST(delays_of_threads_that_ran_on_do_not_become_the_measure)
{
    struct wake_habits habits = { 0 };
    wake_habits_add_way_out(&habits, 3000);
    for (int i = 0; i < 100; i++)
        assert_false(wake_habits_allow(&habits, 4000));
}

TEST(with_no_instant_wake_the_least_delays_serve)
{
    struct wake_habits habits = { 0 };
    for (int i = 0; i < 3; i++)
        assert_false(wake_habits_allow(&habits, 2000));
    assert_true(wake_habits_allow(&habits, 3000));
    assert_false(wake_habits_allow(&habits, 3001));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_delay_must_be_shorter_than_the_way_out_of_the_interrupt),
        cmocka_unit_test(delays_of_threads_that_ran_on_do_not_become_the_measure),
        cmocka_unit_test(with_no_instant_wake_the_least_delays_serve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
