// The targets' CPU time under CPU-wide events, from samples alone.
#include "tests/test.h"

#include "perf/read/accounting.h"

static uint64_t cpu_ns_of_a_sample(const char *event, unsigned period, uint64_t weight)
{
    const struct event_kind *event_kind;
    assert_ok(event_kind_find(event, &event_kind));
    struct live_options options = { .hz = 1000, .period = period };
    struct perf_events perf = { 0 };
    perf.attrs = attrs_create(&options, event_kind, (struct kernel_offer){ 0 }, &perf.plan);
    SCOPED(accounting_deinit) struct accounting accounting;
    accounting_init(&accounting, &perf, true);
    accounting_add_sample(&accounting, weight);
    return accounting.uncounted_ns;
}

TEST(only_the_samples_of_a_clock_count_as_cpu_time)
{
    assert_int_equal(cpu_ns_of_a_sample("cpu-clock", 0, 1000000), 1000000);
    assert_int_equal(cpu_ns_of_a_sample("page-faults", 0, 500), 0);
    assert_int_equal(cpu_ns_of_a_sample("page-faults", 500, 500), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_samples_of_a_clock_count_as_cpu_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
