// How often a diff finds a change, and how often it raises a false alarm, on simulated programs
// under a simulated timer. The random numbers are seeded, so each count is always the same.
#include <math.h>

#include "profile/query/tables/diff.h"
#include "tests/profile/sketch.h"
#include "tests/support/scratch.h"

enum {
    SMALL_FUNCTIONS = 100,
    /** Then come the small ones. */
    HOT = 0,
    COLD = 1,
    FUNCTION_COUNT = 2 + SMALL_FUNCTIONS
};

/** A run takes 2 s: half in `hot`, 40% in `cold`, and the rest in small functions. */
struct setting {
    const char *name;
    unsigned runs;
    /** Over which a run's work is spread. With 0, each sample is independent of the last. */
    unsigned rounds;
    /** The deviation of the machine's speed between runs, and again of each function's own. */
    double spread;
    /** The timer's period wanders between a tenth of the usual one and four times that. */
    bool has_unequal_weights;
    /** Of the old side; the new has 997 Hz. */
    unsigned old_hz;
};

static unsigned short seed[3];

static double uniform(void)
{
    return 1 - erand48(seed);
}

static double normal(void)
{
    double radius = sqrt(-2 * log(uniform()));
    return radius * cos(2 * M_PI * uniform());
}

struct timer {
    struct profile *profile;
    bool has_unequal_weights;
    stack_id stacks[FUNCTION_COUNT];
    double now;
    double period;
    double next_tick;
};

static void wind(struct timer *timer)
{
    double usual = (double)NS_PER_SECOND / (double)profile_main_measure(timer->profile)->hz;
    if (!timer->period || uniform() < 0.02)
        timer->period = timer->has_unequal_weights ? usual * 0.1 * pow(40, uniform()) : usual;
    timer->next_tick += timer->period;
}

static void tick(struct timer *timer, size_t function)
{
    struct profile *profile = timer->profile;
    vector_push(&profile->samples, { .time = (uint64_t)timer->next_tick,
                                     .weight = (uint64_t)timer->period,
                                     .stack = timer->stacks[function],
                                     .thread = (thread_id)profile->threads.count - 1 });
    wind(timer);
}

static void work_in_rounds(struct timer *timer, const double *costs, unsigned rounds)
{
    for (unsigned round = 0; round < rounds; round++)
        for (size_t function = 0; function < FUNCTION_COUNT; function++)
            for (timer->now += costs[function] / rounds; timer->next_tick < timer->now;)
                tick(timer, function);
}

static void work_at_random(struct timer *timer, const double *costs)
{
    double all = 0;
    for (size_t function = 0; function < FUNCTION_COUNT; function++)
        all += costs[function];
    for (timer->now += all; timer->next_tick < timer->now;) {
        size_t function = 0;
        for (double at = uniform() * all; function + 1 < FUNCTION_COUNT && at > costs[function];)
            at -= costs[function++];
        tick(timer, function);
    }
}

static struct profile *simulate(const struct setting *setting, unsigned hz, double slowdown)
{
    struct profile *profile = sketch_profile();
    profile_main_measure(profile)->hz = hz;
    struct timer timer = { profile, .has_unequal_weights = setting->has_unequal_weights };
    for (size_t function = 0; function < FUNCTION_COUNT; function++) {
        SCOPED(free_guard)
        char *name = function == HOT ? xstrdup("hot") : xasprintf("f%zu", function);
        timer.stacks[function] =
            profile_intern_stack(profile, STACK_ROOT, sketch_frame(profile, name, 0));
    }
    for (unsigned run = 0; run < setting->runs; run++) {
        vector_push(&profile->runs, { .start = (uint64_t)timer.now });
        process_id process =
            profile_add_process(profile, (struct profile_process){ .pid = run + 1 });
        thread_id thread = sketch_thread(profile, "app", run + 1, run + 1);
        profile->threads.items[thread].process = process;

        double costs[FUNCTION_COUNT], speed = 1 + setting->spread * normal();
        for (size_t function = 0; function < FUNCTION_COUNT; function++) {
            double seconds = function == HOT    ? slowdown
                             : function == COLD ? 0.8
                                                : 0.2 / SMALL_FUNCTIONS;
            costs[function] = seconds * NS_PER_SECOND * speed * (1 + setting->spread * normal());
        }
        timer.next_tick = timer.now - uniform() * timer.period;
        wind(&timer);
        if (setting->rounds)
            work_in_rounds(&timer, costs, setting->rounds);
        else
            work_at_random(&timer, costs);
    }
    return profile;
}

struct outcome {
    /** The table is led by `hot`, with the verdict "more". */
    unsigned found;
    /** The total or any other row is sure. */
    unsigned alarms;
    /** The true change of `hot` is outside of its margin. */
    unsigned misses;
};

static void add_trial(const struct setting *setting, double slowdown, struct outcome *outcome)
{
    static const struct filter keep_all;
    SCOPED(profile_guard) struct profile *before = simulate(setting, setting->old_hz ?: 997, 1);
    SCOPED(profile_guard) struct profile *after = simulate(setting, 997, slowdown);
    SCOPED(query_deinit) struct query old;
    SCOPED(query_deinit) struct query new;
    query_init(&old, before, (struct name_style){ 0 });
    query_init(&new, after, (struct name_style){ 0 });
    query_run(&old, &keep_all);
    query_run(&new, &keep_all);
    SCOPED(diff_deinit) struct diff diff;
    diff_init(&diff, &old, &new, false);
    SCOPED(vector_guard) struct changes changes = { 0 };
    diff_functions(&diff, false, &changes);

    bool has_alarm = slowdown == 1 && diff.total.verdict != VERDICT_UNSURE;
    vector_for_each (change, &changes) {
        bool is_hot = strcmp(name_text(&new.names, change->id), "hot") == 0;
        has_alarm |= change->verdict != VERDICT_UNSURE && (!is_hot || slowdown == 1);
        outcome->found += is_hot && change == changes.items && change->verdict == VERDICT_MORE;
        outcome->misses += is_hot && fabs((double)change->difference -
                                          (slowdown - 1) * NS_PER_SECOND) > (double)change->margin;
    }
    outcome->alarms += has_alarm;
}

static struct outcome try(const struct setting *setting, double slowdown, unsigned trials)
{
    struct outcome outcome = { 0 };
    memset(seed, 1, sizeof seed);
    for (unsigned trial = 0; trial < trials; trial++)
        add_trial(setting, slowdown, &outcome);
    print_message("%s, %+.0f%%: of %u, %u found, %u false alarms, %u outside of the margin\n",
                  setting->name, 100 * (slowdown - 1), trials, outcome.found, outcome.alarms,
                  outcome.misses);
    return outcome;
}

static const struct setting quiet_machine[] = {
    { "long phases", 5, .rounds = 1, .spread = 0.005 },
    { "rounds of 20 ms", 5, .rounds = 100, .spread = 0.005 },
    { "unequal weights", 5, .rounds = 10, .spread = 0.005, .has_unequal_weights = true },
    { "independent samples", 5, .rounds = 0, .spread = 0.001 },
};

TEST(five_runs_find_a_twentieth_more_in_half_of_the_time)
{
    for (size_t i = 0; i < ARRAY_SIZE(quiet_machine); i++) {
        struct outcome outcome = try(&quiet_machine[i], 1.05, 20);
        assert_in_range(outcome.found, 18, 20);
        assert_in_range(outcome.alarms, 0, 1);
        assert_in_range(outcome.misses, 0, 1);
    }
}

TEST(equal_runs_raise_hardly_an_alarm)
{
    static const struct setting others[] = {
        { "a noisy machine", 5, .rounds = 10, .spread = 0.05 },
        { "two runs", 2, .rounds = 10, .spread = 0.02 },
        { "one run", 1, .rounds = 0, .spread = 0.005, .has_unequal_weights = true },
        { "one run at a low rate", 1, .rounds = 0, .spread = 0.005, .old_hz = 49 },
    };
    for (size_t i = 0; i < ARRAY_SIZE(quiet_machine); i++)
        assert_in_range(try(&quiet_machine[i], 1, 100).alarms, 0, 1);
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_in_range(try(&others[i], 1, 100).alarms, 0, 1);
}

TEST(margins_are_those_of_the_tables_of_students_t)
{
    static const struct {
        size_t freedom;
        double chance;
        double deviations;
    } rows[] = { { 1, 0.001, 636.619 }, { 2, 0.01, 9.925 },  { 4, 0.05, 2.776 },
                 { 8, 0.001, 5.041 },   { 30, 0.01, 2.750 }, { 0, 0.001, 3.390 } };
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        struct noise noise = { .sampling = 1, .spread = 1, .freedom = rows[i].freedom };
        assert_float_equal(noise_margin(&noise, rows[i].chance), rows[i].deviations, 0.001);
    }
}

/** It expects four samples there, so it has none in one run of fifty. */
static void one_run_at_a_low_rate_may_miss_a_function(void **state)
{
    (void)state;
    struct observation fine = {
        .runs = 5, .mean = 32, .scatter = 4, .sampling = 6.4, .least_sampling = 0.1, .step = 0.2
    };
    struct observation coarse = { .runs = 1, .step = 8 };
    struct noise down = noise_between(&fine, &coarse), up = noise_between(&coarse, &fine);
    assert_true(noise_margin(&down, 0.002) > fine.mean);
    assert_true(noise_margin(&up, 0.002) > fine.mean);
    coarse.step = 1;
    down = noise_between(&fine, &coarse);
    assert_true(noise_margin(&down, 0.002) < fine.mean);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(five_runs_find_a_twentieth_more_in_half_of_the_time),
        cmocka_unit_test(equal_runs_raise_hardly_an_alarm),
        cmocka_unit_test(one_run_at_a_low_rate_may_miss_a_function),
        cmocka_unit_test(margins_are_those_of_the_tables_of_students_t),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
