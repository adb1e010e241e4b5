#include "perf/open/plan.h"
#include "tests/test.h"

/** An ordinary user, with the limits that systemd gives. */
static struct plan_input ordinary(size_t cpus, unsigned hz)
{
    return (struct plan_input){ .cpus = cpus,
                                .threads = 1,
                                .hz = hz,
                                .page_size = 4 * KIB,
                                .descriptors = 500000,
                                .extra_table_descriptors = 500000,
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
    assert_int_equal(plan.rings.samples, 4 * MIB);
    assert_int_equal(plan.rings.tracking, 256 * KIB);
}

TEST(only_high_rates_get_less_stack)
{
    assert_int_equal(chosen(ordinary(2, 10000)).stack_bytes, 14 * KIB);
    assert_int_equal(chosen(ordinary(2, 50000)).stack_bytes, 8 * KIB);
    for (size_t cpus = 1; cpus <= 256; cpus++)
        assert_int_equal(chosen(ordinary(cpus, 997)).stack_bytes, STACK_BYTES_MAX);
}

static struct plan with_events(struct plan_input input, unsigned event_hz)
{
    input.event_hz = event_hz;
    return chosen(input);
}

TEST(bursts_get_large_rings_or_else_small_copies_and_a_brake)
{
    struct plan_input input = ordinary(2, 997);
    assert_int_equal(with_events(input, 9000).event_stack_bytes, 14 * KIB);
    assert_false(with_events(input, 9000).needs_brake);
    struct plan plan = with_events(input, 400000);
    assert_int_equal(plan.event_stack_bytes, 4 * KIB);
    assert_int_equal(plan.stack_bytes, 8 * KIB);
    assert_true(plan.needs_brake);
    input.locked_bytes = SIZE_MAX;
    plan = with_events(input, 400000);
    assert_int_equal(plan.rings.samples, 64 * MIB);
    assert_int_equal(plan.event_stack_bytes, 23 * KIB);
    assert_false(plan.needs_brake);
}

static struct plan_input attach(size_t cpus, size_t threads, size_t open_files)
{
    struct plan_input input = ordinary(cpus, 997);
    input.threads = threads;
    input.descriptors = plan_spare_descriptors(open_files);
    input.extra_table_descriptors = open_files;
    return input;
}

TEST(the_usual_limit_leaves_rings_for_mappings_on_any_number_of_cpus)
{
    for (size_t cpus = 1; cpus <= 256; cpus++) {
        struct plan_input input = { .cpus = cpus,
                                    .threads = 1,
                                    .hz = 997,
                                    .page_size = 4 * KIB,
                                    .descriptors = 768,
                                    .locked_bytes = cpus * 516 * KIB + 8 * MIB };
        struct plan plan;
        assert_int_equal(plan_choose(&input, &plan), PLAN_OK);
        assert_true(plan.rings.tracking > 0);
    }
}

TEST(extra_tables_hold_the_events_that_the_limit_on_descriptors_does_not)
{
    struct plan plan = chosen(attach(7, 500, 1024));
    assert_int_equal(plan.kind, PLAN_THREADS);
    assert_int_equal(plan.events_per_thread, 14);
    assert_int_equal(plan.own_threads, 768 / 14);
    assert_int_equal(plan.extra_table_threads, 1024 / 14 - 1);
    assert_int_equal(plan.stack_bytes, chosen(ordinary(7, 997)).stack_bytes);
}

TEST(without_extra_tables_tracking_rings_go_first_and_then_idle_threads)
{
    struct plan_input input = attach(4, 100, 0);
    input.descriptors = 800;
    assert_int_not_equal(chosen(input).rings.tracking, 0);
    input.descriptors = 799;
    assert_int_equal(chosen(input).rings.tracking, 0);
    assert_int_equal(chosen(input).kind, PLAN_THREADS);
    input.descriptors = 399;
    input.may_watch_cpus = true;
    assert_int_equal(chosen(input).kind, PLAN_BUSY);
    assert_int_equal(chosen(input).max_threads, 99);
    input.descriptors = 3;
    assert_int_equal(plan_choose(&input, &(struct plan){ 0 }), PLAN_NEEDS_DESCRIPTORS);
}

TEST(the_largest_targets_get_cpu_wide_events_or_else_their_busy_threads_do)
{
    struct plan_input input = attach(256, 10000, 1024);
    struct plan plan = chosen(input);
    assert_int_equal(plan.kind, PLAN_BUSY);
    assert_int_equal(plan.max_threads, 3 + 64 * 3);
    assert_int_equal(plan.rings.samples, 512 * KIB);
    input.may_watch_cpus = true;
    assert_int_equal(chosen(input).kind, PLAN_CPUS);
    input = attach(256, 10000, 1 << 22);
    assert_int_equal(chosen(input).max_threads, PLAN_MAX_EVENTS / 256);
    input.wanted = PLAN_THREADS;
    assert_true(chosen(input).max_threads >= 10000);
}

TEST(standby_cpus_get_small_rings_from_what_is_left)
{
    struct plan_input input = ordinary(4, 997);
    input.standby_cpus = 60;
    input.locked_bytes = ordinary(64, 997).locked_bytes;
    struct plan plan = chosen(input);
    assert_int_equal(plan.stack_bytes, STACK_BYTES_MAX);
    assert_int_equal(plan.standby_rings.samples, 256 * KIB);
    assert_int_equal(plan.events_per_thread, 128);
    input.threads = 100;
    assert_int_equal(chosen(input).standby_rings.samples, 0);
    assert_int_equal(chosen(input).events_per_thread, 8);
}

static void check_rings(const struct plan_input *input, const struct plan *plan,
                        struct ring_sizes rings)
{
    assert_int_equal(__builtin_popcountll(rings.samples), 1);
    assert_int_equal(__builtin_popcountll(rings.tracking), plan->rings.tracking > 0);
    assert_int_equal((rings.samples | rings.tracking) % input->page_size, 0);
    assert_true(rings.samples > 2 * plan->stack_bytes);
}

static void check_plan(const struct plan_input *input, const struct plan *plan)
{
    size_t events = plan->events_per_thread;
    size_t standby = plan->standby_rings.samples ? input->standby_cpus : 0;
    assert_int_equal(events, (input->cpus + standby) * (plan->rings.tracking ? 2 : 1));
    assert_in_range(plan->own_threads * events, events, input->descriptors);
    assert_true(!plan->extra_table_threads ||
                (plan->extra_table_threads + 1) * events <= input->extra_table_descriptors);
    assert_in_range(plan->max_threads, plan->kind == PLAN_THREADS ? input->threads : 1,
                    plan->own_threads + PLAN_MAX_EXTRA_TABLES * plan->extra_table_threads);
    assert_true(plan->max_threads * events <= PLAN_MAX_EVENTS);
    assert_int_equal(plan->kind == PLAN_CPUS,
                     input->may_watch_cpus && input->threads * input->cpus > PLAN_MAX_EVENTS);
    assert_in_range(plan->locked_bytes,
                    input->cpus * (plan->rings.samples + plan->rings.tracking) +
                        standby * plan->standby_rings.samples + events * input->page_size,
                    input->locked_bytes);
    check_rings(input, plan, plan->rings);
    if (standby)
        check_rings(input, plan, plan->standby_rings);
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
        struct plan_input input = { .cpus = 1 + random_below(&seed, 256) };
        input.standby_cpus = random_below(&seed, 257 - input.cpus);
        input.threads = 1 + random_below(&seed, round % 7 ? 10000 : 10);
        input.descriptors = (size_t)256 << random_below(&seed, 13);
        input.extra_table_descriptors = random_below(&seed, 4) ? input.descriptors + 250 : 0;
        input.may_watch_cpus = random_below(&seed, 2);
        input.hz = 1 + (unsigned)random_below(&seed, round % 2 ? 100000 : 1000);
        input.stack_bytes = round % 3 ? 0 : STACK_BYTES_MIN + 8 * random_below(&seed, 8184);
        input.page_size = 4 * KIB << 2 * random_below(&seed, 3);
        input.locked_bytes = round % 5 ? random_below(&seed, 200 * MIB) : SIZE_MAX;
        struct plan plan;
        for (int tries = 0; plan_choose(&input, &plan) == PLAN_OK; tries++) {
            check_plan(&input, &plan);
            assert_true(tries < 100);
            input.standby_cpus = 0;
            input.locked_bytes = plan.locked_bytes - 1;
        }
        assert_true(plan.locked_bytes > input.locked_bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_cpus_get_the_whole_stack_at_the_default_rate),
        cmocka_unit_test(only_high_rates_get_less_stack),
        cmocka_unit_test(bursts_get_large_rings_or_else_small_copies_and_a_brake),
        cmocka_unit_test(the_usual_limit_leaves_rings_for_mappings_on_any_number_of_cpus),
        cmocka_unit_test(extra_tables_hold_the_events_that_the_limit_on_descriptors_does_not),
        cmocka_unit_test(without_extra_tables_tracking_rings_go_first_and_then_idle_threads),
        cmocka_unit_test(the_largest_targets_get_cpu_wide_events_or_else_their_busy_threads_do),
        cmocka_unit_test(standby_cpus_get_small_rings_from_what_is_left),
        cmocka_unit_test(every_plan_keeps_its_budget_and_shrinking_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
