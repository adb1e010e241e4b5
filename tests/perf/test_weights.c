// What samples stand for: those of young threads, those after a loss, and those that are thinned.
#include "base/clock.h"
#include "perf/crowds/overload.h"
#include "perf/open/attr.h"
#include "perf/read/youth.h"
#include "source/thinner.h"
#include "tests/test.h"

#define PERIOD NS_PER_MS
#define USUAL_ID 1
#define SECOND_ID 2
#define THREADS 4000

static struct decoded record_of(enum event_type type, uint64_t origin, uint32_t tid, uint64_t time)
{
    return (struct decoded){ { type, 1, tid, .time = time }, origin, .stream = 10 * tid + origin };
}

static void switch_to(struct youth *youth, uint32_t tid, enum thread_state state, uint64_t time)
{
    struct decoded decoded = record_of(EVENT_SWITCH, SECOND_ID, tid, time);
    decoded.event.state = state;
    youth_follow_switch(youth, &decoded);
}

/** What a thread's samples between two ages stand for. It has a long wait just before those. */
static double time_shown(struct youth *youth, uint32_t tid, uint64_t period, uint64_t from,
                         uint64_t to)
{
    const uint64_t wait = 100 * PERIOD;
    switch_to(youth, tid, THREAD_RUNNING, 0);
    switch_to(youth, tid, THREAD_BLOCKED, from);
    switch_to(youth, tid, THREAD_RUNNING, from + wait);
    double samples = 0;
    for (uint64_t origin = USUAL_ID; origin <= SECOND_ID; origin++) {
        uint64_t step = origin == USUAL_ID ? PERIOD : period;
        for (uint64_t age = (from / step + 1) * step; age <= to; age += step) {
            struct decoded decoded = record_of(EVENT_SAMPLE, origin, tid, age + wait);
            decoded.event.sample.weight = step;
            samples += youth_share(youth, &decoded);
        }
    }
    return samples * PERIOD;
}

/** The mean over threads whose periods fill the range, in thousandths of the true time. */
static uint64_t per_mille_shown(uint64_t from, uint64_t to)
{
    struct youth_periods periods = youth_periods_for(PERIOD);
    SCOPED(youth_reset) struct youth youth = { .usual_period_ns = PERIOD };
    youth_add_timer(&youth, SECOND_ID);
    double sum = 0;
    for (uint32_t i = 0; i < THREADS; i++) {
        uint64_t period = periods.least_ns + (periods.most_ns - periods.least_ns) * i / THREADS;
        sum += time_shown(&youth, 2 + i, period, from, to);
    }
    return (uint64_t)(1000 * sum / THREADS / (double)(to - from) + 0.5);
}

TEST(each_age_of_a_young_thread_gets_its_due)
{
    const uint64_t step = PERIOD / 4;
    for (uint64_t from = step; from < 16 * PERIOD; from += step)
        assert_in_range(per_mille_shown(from, from + step), 985, 1015);
}

TEST(so_does_a_life_of_any_length)
{
    for (uint64_t life = PERIOD / 4; life < 16 * PERIOD; life += PERIOD / 7)
        assert_in_range(per_mille_shown(0, life), 990, 1010);
    for (uint64_t life = 16 * PERIOD; life < 40 * PERIOD; life += PERIOD / 3)
        assert_in_range(per_mille_shown(0, life), 968, 1032);
}

TEST(both_timers_stay_below_ten_kilohertz)
{
    for (uint64_t hz = 1; hz <= 10000; hz++) {
        struct youth_periods periods = youth_periods_for(NS_PER_SECOND / hz);
        assert_true(!periods.most_ns || NS_PER_SECOND / periods.least_ns + hz <= 10000);
    }
}

TEST(a_timer_that_outlives_its_use_is_reported)
{
    SCOPED(youth_reset) struct youth youth = { .usual_period_ns = PERIOD };
    youth_add_timer(&youth, SECOND_ID);
    time_shown(&youth, 2, PERIOD / 8, 0, 16 * PERIOD);
    assert_false(youth.is_wasteful);
    time_shown(&youth, 3, PERIOD / 8, 0, 100 * PERIOD);
    assert_true(youth.is_wasteful);
}

static double take_samples(struct overload *overload, uint64_t *time, int count)
{
    double amount = 0;
    while (count--)
        amount += 1 + overload_add_sample(overload, 1, *time += PERIOD);
    return amount;
}

static uint64_t lose(struct overload *overload, uint64_t *time, uint64_t count)
{
    return overload_add_loss(overload, count, *time += count * PERIOD);
}

TEST(one_stall_is_a_loss_and_steady_ones_are_weight)
{
    struct overload overload = { .period_ns = PERIOD };
    uint64_t time = 0;
    double amount = take_samples(&overload, &time, 10);
    assert_int_equal(lose(&overload, &time, 30), 30);
    for (int round = 0; round < 50; round++) {
        amount += take_samples(&overload, &time, 10);
        assert_int_equal(lose(&overload, &time, 30), 0);
    }
    amount += take_samples(&overload, &time, 100);
    assert_int_equal((uint64_t)(amount + 0.5), time / PERIOD - 30);
    assert_int_equal(lose(&overload, &time, 500), 500);
}

TEST(no_more_is_lost_than_the_gap_had_time_for)
{
    struct overload overload = { .period_ns = PERIOD };
    uint64_t time = 0;
    take_samples(&overload, &time, 10);
    assert_int_equal(overload_add_loss(&overload, 5000, time + 20 * PERIOD), 21);
}

TEST(thinning_keeps_the_total_at_any_fill)
{
    struct thinner thinner = { 0 };
    uint64_t total = 0, kept = 0;
    for (size_t used = 0; used < 4096; used++) {
        uint64_t count = thinner_take(&thinner, 1, thinner_stride(used, 4096));
        assert_true(used > 2048 || count == 1);
        total += count;
        kept += count > 0;
    }
    assert_int_equal(total + thinner_take(&thinner, 0, 1), 4096);
    assert_in_range(kept, 2700, 2760); // a half, half of a quarter, a quarter of an eighth, ...
}

static uint64_t period_for(const char *event, unsigned hz)
{
    const struct event_kind *kind;
    assert_ok(event_kind_find(event, &kind));
    struct attrs attrs = attrs_create(&(struct live_options){ .hz = hz }, kind,
                                      (struct kernel_offer){ 0 }, &(struct plan){ 0 });
    assert_false(attrs.sampler.freq);
    return attrs.sampler.sample_period;
}

TEST(no_period_keeps_step_with_the_rate_that_was_asked_for)
{
    for (int i = 0; i < 1000; i++)
        assert_in_range(period_for("cpu-clock", 1000), 1010000, 1021000);
    assert_in_range(period_for("cpu-clock", 100), 10208000, 10417000);
    assert_int_equal(period_for("page-faults", 997), 41);
    assert_int_equal(period_for("page-faults", 100), 419);
}

TEST(only_hardware_events_leave_out_guests)
{
    for (const struct event_kind *kind = event_kinds; kind->name; kind++) {
        struct attrs attrs =
            attrs_create(&(struct live_options){ .hz = 997 }, kind,
                         (struct kernel_offer){ .host_only = true }, &(struct plan){ 0 });
        assert_int_equal(attrs.sampler.exclude_guest, kind->type == PERF_TYPE_HARDWARE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_age_of_a_young_thread_gets_its_due),
        cmocka_unit_test(so_does_a_life_of_any_length),
        cmocka_unit_test(both_timers_stay_below_ten_kilohertz),
        cmocka_unit_test(a_timer_that_outlives_its_use_is_reported),
        cmocka_unit_test(one_stall_is_a_loss_and_steady_ones_are_weight),
        cmocka_unit_test(no_more_is_lost_than_the_gap_had_time_for),
        cmocka_unit_test(thinning_keeps_the_total_at_any_fill),
        cmocka_unit_test(no_period_keeps_step_with_the_rate_that_was_asked_for),
        cmocka_unit_test(only_hardware_events_leave_out_guests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
