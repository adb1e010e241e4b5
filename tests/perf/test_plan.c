#include "perf/plan.h"
#include "tests/test.h"

/** An ordinary user, with the limits that systemd gives. */
static struct plan_input ordinary(size_t cpus, unsigned hz)
{
    return (struct plan_input){ .cpus = cpus,
                                .threads = 1,
                                .hz = hz,
                                .page_size = 4 * KIB,
                                .descriptors = 500000,
                                .locked_bytes = cpus * 516 * KIB + 8 * MIB };
}

static struct plan chosen(struct plan_input input)
{
    struct plan plan;
    assert_int_equal(plan_choose(&input, &plan), PLAN_OK);
    return plan;
}

TEST(two_cpus_get_the_whole_stack_at_the_default_rate)
{
    struct plan plan = chosen(ordinary(2, 997));
    assert_int_equal(plan.stack_bytes, STACK_BYTES_MAX);
    assert_int_equal(plan.sample_ring_bytes, 4 * MIB);
    assert_int_equal(plan.tracking_ring_bytes, 256 * KIB);
}

TEST(high_rates_and_many_cpus_get_less_stack)
{
    assert_int_equal(chosen(ordinary(2, 10000)).stack_bytes, 9 * KIB);
    assert_int_equal(chosen(ordinary(2, 50000)).stack_bytes, 8 * KIB);
    assert_int_equal(chosen(ordinary(64, 997)).stack_bytes, 12 * KIB);
}

TEST(tracking_rings_go_first_when_descriptors_run_short)
{
    struct plan_input input = ordinary(4, 997);
    input.threads = 100;
    input.descriptors = 800;
    assert_int_not_equal(chosen(input).tracking_ring_bytes, 0);
    input.descriptors = 799;
    assert_int_equal(chosen(input).tracking_ring_bytes, 0);
    input.descriptors = 399;
    struct plan plan;
    assert_int_equal(plan_choose(&input, &plan), PLAN_NEEDS_DESCRIPTORS);
    assert_int_equal(plan.descriptors, 400);
}

static void check_plan(const struct plan_input *input, const struct plan *plan)
{
    assert_true(plan->descriptors <= input->descriptors);
    assert_true(plan->locked_bytes <= input->locked_bytes);
    assert_int_equal(__builtin_popcountll(plan->sample_ring_bytes), 1);
    assert_true(__builtin_popcountll(plan->tracking_ring_bytes) <= 1);
    assert_int_equal((plan->sample_ring_bytes | plan->tracking_ring_bytes) % input->page_size, 0);
    assert_true(plan->sample_ring_bytes > 2 * plan->stack_bytes);
    assert_int_equal(plan->stack_bytes % 8, 0);
    if (input->stack_bytes)
        assert_int_equal(plan->stack_bytes, input->stack_bytes);
    else
        assert_in_range(plan->stack_bytes, 8 * KIB, STACK_BYTES_MAX);
}

TEST(every_plan_keeps_its_budget_and_shrinking_ends)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct plan_input input = { .cpus = 1 + random_below(&seed, 256), .descriptors = 1 << 23 };
        input.threads = 1 + random_below(&seed, 10000);
        input.hz = 1 + (unsigned)random_below(&seed, round % 2 ? 100000 : 1000);
        input.stack_bytes = round % 3 ? 0 : STACK_BYTES_MIN + 8 * random_below(&seed, 8184);
        input.page_size = 4 * KIB << 2 * random_below(&seed, 3);
        input.locked_bytes = round % 5 ? random_below(&seed, 200 * MIB) : SIZE_MAX;
        struct plan plan;
        for (int tries = 0; plan_choose(&input, &plan) == PLAN_OK; tries++) {
            check_plan(&input, &plan);
            assert_true(tries < 100);
            input.locked_bytes = plan.locked_bytes - 1;
        }
        assert_true(plan.locked_bytes > input.locked_bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_cpus_get_the_whole_stack_at_the_default_rate),
        cmocka_unit_test(high_rates_and_many_cpus_get_less_stack),
        cmocka_unit_test(tracking_rings_go_first_when_descriptors_run_short),
        cmocka_unit_test(every_plan_keeps_its_budget_and_shrinking_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
