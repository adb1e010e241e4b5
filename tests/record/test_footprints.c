// A woken thread's wait is known by the return addresses that its stack still holds.
#include "record/waits/footprints.h"
#include "tests/test.h"

#define SP UINT64_C(0x7f0000001000)
#define LOAD_BIAS UINT64_C(0x555500000000)

/** A wait in read(), by way of one caller between that and main(). */
struct made_wait {
    uint64_t stack[8];
    struct wait_site site;
};

static void make_wait(struct made_wait *wait, uint64_t into_caller, uint64_t into_main)
{
    *wait = (struct made_wait){
        .stack = { [1] = LOAD_BIAS + into_caller, [5] = LOAD_BIAS + into_main },
        .site = { { .address_size = 8, .stack = { (uint8_t *)wait->stack, sizeof wait->stack } },
                  .stack_avma = SP },
    };
}

static void learn(struct footprints *prints, uint64_t into_caller, uint64_t into_main,
                  struct wait_place place)
{
    SCOPED(profile_guard) struct profile *profile = profile_create();
    // The second return address is not at the top of its frame, as on AArch64.
    struct unwind_frame frames[] = {
        { .cfa = SP + 16 },
        { SP + 64, .tag = profile_add_frame(profile, FRAME_KIND_NATIVE, 0, into_caller - 1, 0) },
        { .tag = profile_add_frame(profile, FRAME_KIND_NATIVE, 0, into_main - 1, 0) },
    };
    struct unwind_stack walk = { { frames, ARRAY_SIZE(frames), 0 }, .end = UNWIND_ROOT };
    struct made_wait wait;
    make_wait(&wait, into_caller, into_main);
    footprints_learn(prints, &wait.site, &walk, profile, place);
}

static struct wait_place find(const struct footprints *prints, uint64_t into_caller,
                              uint64_t into_main)
{
    struct made_wait wait;
    make_wait(&wait, into_caller, into_main);
    wait.stack[0] = wait.stack[3] = 77; // variables change from one wait to the next
    return footprints_find(prints, &wait.site);
}

TEST(waits_at_the_same_depth_are_told_apart_and_count_as_guessed)
{
    SCOPED(footprints_deinit) struct footprints prints = { 0 };
    for (int round = 0; round < 2; round++) {
        learn(&prints, 0x1110, 0x3010, (struct wait_place){ 11, .call = 5 });
        learn(&prints, 0x2220, 0x3020, (struct wait_place){ 22, .call = 5 });
    }
    assert_int_equal(find(&prints, 0x1110, 0x3010).user_stack, 11);
    assert_int_equal(find(&prints, 0x2220, 0x3020).user_stack, 22);
    assert_int_equal(find(&prints, 0x2220, 0x3020).kind, STACK_KIND_GUESSED);
}

TEST(what_an_earlier_wait_has_left_below_another_caller_is_not_taken_for_it)
{
    SCOPED(footprints_deinit) struct footprints prints = { 0 };
    learn(&prints, 0x1110, 0x3010, (struct wait_place){ 11, .call = 5 });
    assert_int_equal(find(&prints, 0x1110, 0x3020).call, 0);
}

TEST(two_system_calls_with_one_footprint_stay_unknown)
{
    SCOPED(footprints_deinit) struct footprints prints = { 0 };
    learn(&prints, 0x1110, 0x3010, (struct wait_place){ 11, .call = 5 });
    learn(&prints, 0x1110, 0x3010, (struct wait_place){ 11, .call = 6 });
    assert_int_equal(find(&prints, 0x1110, 0x3010).call, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_at_the_same_depth_are_told_apart_and_count_as_guessed),
        cmocka_unit_test(what_an_earlier_wait_has_left_below_another_caller_is_not_taken_for_it),
        cmocka_unit_test(two_system_calls_with_one_footprint_stay_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
