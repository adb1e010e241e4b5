// How a wait is divided among the holders of a lock that has no owner field.
#include "base/clock.h"
#include "record/waits/holdings.h"
#include "tests/test.h"

#define ms(count) ((count)*NS_PER_MS)

enum {
    WAITER,
    FIRST,
    SECOND
};
enum {
    RELEASE = 10,
    RELEASE_BLOCKED,
    SLEEP
};

struct scene {
    struct holdings holdings;
    struct profile_waits waits;
};

static void scene_deinit(struct scene *scene)
{
    holdings_deinit(&scene->holdings);
    vector_deinit(&scene->waits);
}

/** It is seen to be contended in the middle of each millisecond of the wait. */
static void wait_for(struct scene *scene, uint64_t start, uint64_t length)
{
    for (uint64_t time = start + ms(1) / 2; time < start + length; time += ms(1))
        holdings_add(&scene->holdings, (struct holding){ time, NO_THREAD, .awaits_waker = true });
    holdings_divide(&scene->holdings,
                    &(struct lock_wait){ { start, length, .thread = WAITER }, .time = start },
                    &scene->waits);
}

static void wake(struct scene *scene, thread_id thread, uint64_t time, uint64_t since)
{
    holdings_add_waker(&scene->holdings,
                       &(struct waker){ time, since, thread, RELEASE, RELEASE_BLOCKED });
    holdings_release(&scene->holdings, false, &scene->waits);
}

static uint64_t time_of(const struct scene *scene, thread_id holder, stack_id stack)
{
    uint64_t sum = 0;
    vector_for_each (wait, &scene->waits)
        sum += wait->holder == holder && wait->holder_stack == stack ? wait->weight : 0;
    return sum;
}

TEST(each_waker_gets_the_time_since_the_one_before)
{
    SCOPED(scene_deinit) struct scene scene = { 0 };
    wait_for(&scene, ms(100), ms(16));
    wake(&scene, FIRST, ms(104), 0);
    assert_int_equal(scene.waits.count, 0);
    wake(&scene, SECOND, ms(116), 0);
    assert_int_equal(time_of(&scene, FIRST, RELEASE), ms(4));
    assert_int_equal(time_of(&scene, SECOND, RELEASE), ms(12));
}

TEST(time_in_which_a_waker_may_have_been_missed_has_no_holder)
{
    SCOPED(scene_deinit) struct scene scene = { 0 };
    wait_for(&scene, ms(100), ms(16));
    wake(&scene, FIRST, ms(116), ms(110));
    assert_int_equal(time_of(&scene, NO_THREAD, STACK_ROOT), ms(10));
    assert_int_equal(time_of(&scene, FIRST, RELEASE), ms(6));
}

TEST(a_sighting_that_comes_after_its_waker_is_not_given_to_the_next)
{
    SCOPED(scene_deinit) struct scene scene = { 0 };
    wake(&scene, FIRST, ms(116), 0);
    wait_for(&scene, ms(100), ms(16));
    wake(&scene, SECOND, ms(120), 0);
    assert_int_equal(time_of(&scene, NO_THREAD, STACK_ROOT), ms(16));
}

TEST(a_waker_was_blocked_during_its_own_waits_alone)
{
    SCOPED(scene_deinit) struct scene scene = { 0 };
    wait_for(&scene, ms(100), ms(16));
    holdings_add_nap(&scene.holdings, (struct nap){ ms(100), ms(102), FIRST, STACK_ROOT });
    holdings_add_nap(&scene.holdings, (struct nap){ ms(104), ms(109), FIRST, SLEEP });
    holdings_add_nap(&scene.holdings, (struct nap){ ms(100), ms(116), SECOND, SLEEP });
    wake(&scene, FIRST, ms(116), 0);
    assert_int_equal(time_of(&scene, FIRST, RELEASE_BLOCKED), ms(2));
    assert_int_equal(time_of(&scene, FIRST, SLEEP), ms(5));
    assert_int_equal(time_of(&scene, FIRST, RELEASE), ms(9));
}

TEST(no_wait_is_held_back_for_good)
{
    SCOPED(scene_deinit) struct scene scene = { 0 };
    wait_for(&scene, ms(100), ms(16));
    holdings_age(&scene.holdings, ms(4000));
    holdings_release(&scene.holdings, false, &scene.waits);
    wait_for(&scene, ms(4000), ms(16));
    assert_int_equal(time_of(&scene, NO_THREAD, STACK_ROOT), ms(32));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_waker_gets_the_time_since_the_one_before),
        cmocka_unit_test(time_in_which_a_waker_may_have_been_missed_has_no_holder),
        cmocka_unit_test(a_sighting_that_comes_after_its_waker_is_not_given_to_the_next),
        cmocka_unit_test(a_waker_was_blocked_during_its_own_waits_alone),
        cmocka_unit_test(no_wait_is_held_back_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
