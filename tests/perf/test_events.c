// Several events in one recording, their names, and the totals.
#include <signal.h>

#include "perf/open/attr.h"
#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

static const struct event_kind *find(const char *name)
{
    const struct event_kind *kind = NULL;
    assert_ok(event_kind_find(name, &kind));
    return kind;
}

TEST(names_are_those_of_perf)
{
    assert_ptr_equal(find("cs"), find("Context-Switches"));
    assert_int_equal(find("dTLB-store-misses")->type, PERF_TYPE_HW_CACHE);
    assert_int_equal(find("dTLB-store-misses")->config, PERF_COUNT_HW_CACHE_DTLB |
                                                            PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
                                                            PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    assert_int_equal(find("LLC-loads")->config, PERF_COUNT_HW_CACHE_LL);
    assert_int_equal(find("r01c2")->type, PERF_TYPE_RAW);
    assert_int_equal(find("r01c2")->config, 0x1c2);
    assert_string_equal(find("cpu-cycles:upp")->name, "cycles:upp");
    assert_true(find("cycles:upp")->excludes_kernel);
    assert_int_equal(find("cycles:upp")->precision, 2);
    assert_status(shell("sps record -e page-faults,nothing -- true"), 2);
    assert_status(shell("sps record -e no:such -- true"), 2);
}

TEST(a_shared_counter_is_scaled_by_its_part_of_the_time)
{
    assert_true(counter_scale(1000, 250) == 4);
    assert_true(counter_scale(1000, 995) == 0);
    assert_true(counter_scale(1000, 0) == 0);
}

static void build(void)
{
    shell_ok("gcc -O2 $SRC/two_measures.c -o app");
}

TEST(each_event_has_its_own_samples_in_the_smallest_rings)
{
    build();
    shell_drop_privileges();
    const struct job *job = shell(
        "ulimit -l 0; sps record -e page-faults,cpu-clock -e minor-faults -c 1000 -- ./app 3");
    assert_status(job, 0);
    assert_matches(job->err, "[0-9],000 page-faults, [0-9],000 minor-faults");
    assert_string_equal(json_string(info_json(""), "event"), "cpu-clock");
    assert_int_equal(folded_count(folded_report("--measure page-faults"), ";main;fault$"), 3);
    assert_int_equal(folded_count(folded_report("--measure minor-faults"), ";main;fault$"), 3);
    assert_int_equal(folded_count(folded_report("--measure page-faults"), "compute"), 0);
    assert_true(folded_count(folded_report(""), ";main;compute") > 0);
    assert_matches(shell_ok("sps report"), "Self page-faults +Self minor-faults +Function");
    assert_matches(shell_ok("sps report"), " 3,000 .* 3,000 +fault ");
    assert_matches(shell_ok("sps report --json"),
                   "\"fault\".*\"page-faults\": ?\\{\"self\": ?3000,");
}

TEST(fault_counts_are_exact_with_a_period_of_one)
{
    build();
    shell_ok("sps record -e cpu-clock,page-faults -c 1 --stack-bytes 1K -- ./app 1");
    assert_int_equal(folded_count(folded_report("--measure page-faults"), ";main;fault$"), 1000);
}

TEST(a_further_event_is_counted_once_after_an_attach)
{
    shell_ok("gcc -O2 $SRC/service.c -o app");
    const struct job *service = job_start("exec ./app 4");
    wait_until(strstr(job_output(service), "up"));
    struct job *recorder =
        job_start("exec sps record -e cpu-clock,page-faults -c 1000 -p %d", service->pid);
    wait_until(strstr(job_errors(recorder), "ready"));
    kill(service->pid, SIGUSR1);
    wait_until(strstr(job_output(service), "done"));
    kill(recorder->pid, SIGINT);
    assert_status(job_wait(recorder), 0);
    assert_int_equal(folded_count(folded_report("--measure page-faults"), ";main;serve"), 4);
}

TEST(runs_share_their_measures_and_add_up_their_totals)
{
    build();
    const struct job *job =
        shell("sps record --repeat 2 -e cpu-clock,page-faults -c 1000 -- ./app 3");
    assert_matches(job->err,
                   "^Totals: .* user, .* system, .* switches, 6,[0-9]{3} faults .* at peak$");
    assert_int_equal(folded_count(folded_report("--measure page-faults"), ";main;fault$"), 6);
    yajl_val info = info_json("");
    assert_in_range(json_number(info, "totals.minor_faults"), 6000, 6999);
    assert_true(json_number(info, "totals.user_seconds") > 0);
}

static uint64_t sum_of_periods(const char *event)
{
    return strtoull(
        shell_ok("perf script -F event,period | awk '/%s/ { n += $1 } END { printf \"%%.0f\", n }'",
                 event),
        NULL, 10);
}

TEST(an_import_has_what_perf_has_of_each_event_also_in_a_group)
{
    build();
    const char *const lists[] = { "cpu-clock:u,page-faults:u", "'{cpu-clock:u,page-faults:u}:S'" };
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        shell_ok("perf record -q -N -F 997 -g -e %s ./app 3 && sps import -q", lists[i]);
        const char *const events[] = { "cpu-clock", "page-faults" };
        for (size_t j = 0; j < ARRAY_SIZE(events); j++) {
            yajl_val table = json_parse(shell_ok("sps report --json --measure %s", events[j]));
            assert_int_equal(json_number(table, "total"), sum_of_periods(events[j]));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(names_are_those_of_perf),
        cmocka_unit_test(a_shared_counter_is_scaled_by_its_part_of_the_time),
        SCRATCH_TEST(each_event_has_its_own_samples_in_the_smallest_rings),
        SCRATCH_TEST(fault_counts_are_exact_with_a_period_of_one),
        SCRATCH_TEST(a_further_event_is_counted_once_after_an_attach),
        SCRATCH_TEST(runs_share_their_measures_and_add_up_their_totals),
        SCRATCH_TEST(an_import_has_what_perf_has_of_each_event_also_in_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
