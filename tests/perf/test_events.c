// Several events in one recording, their names, and the totals.
#include <signal.h>

#include "perf/open/attr.h"
#include "perf/open/pmu.h"
#include "tests/programs/faults.h"
#include "tests/replay/replay.h"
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
    assert_int_equal(find("l1d-miss")->config, find("L1-dcache-load-misses")->config);
    assert_int_equal(find("branch-misses")->type, PERF_TYPE_HARDWARE);
    assert_int_equal(find("branch-load-misses")->type, PERF_TYPE_HW_CACHE);
    assert_int_equal(find("r01c2")->type, PERF_TYPE_RAW);
    assert_int_equal(find("r01c2")->config, 0x1c2);
    assert_string_equal(find("cpu-cycles:upp")->name, "cycles:upp");
    assert_true(find("cycles:upp")->excludes_kernel);
    assert_int_equal(find("cycles:upp")->precision, 2);
    assert_status(shell("sps record -e page-faults,nothing -- true"), 2);
    assert_status(shell("sps record -e no:such -- true"), 2);
}

static void assert_unknown(const char *name, const char *why)
{
    const struct event_kind *kind;
    SCOPED(error_guard) struct error *error = event_kind_find(name, &kind);
    assert_non_null(error);
    assert_matches(error->message, why);
}

TEST(raw_events_go_by_the_fields_that_sysfs_describes)
{
    struct tape *tape = tape_create();
    tape_answer_text(tape, PMU_FOLDER "/cpu/type", "4\n");
    tape_answer_text(tape, PMU_FOLDER "/cpu/format/event", "config:0-7,32-35\n");
    tape_answer_text(tape, PMU_FOLDER "/cpu/format/umask", "config:8-15\n");
    tape_answer_text(tape, PMU_FOLDER "/cpu/format/edge", "config:18\n");
    tape_answer_text(tape, PMU_FOLDER "/cpu/format/ldlat", "config1:0-15\n");
    tape_answer_text(tape, PMU_FOLDER "/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    tape_answer_text(tape, PMU_FOLDER "/software/type", "1\n");
    replay_system(tape);
    struct event_list list;
    assert_ok(event_list_parse("cpu/event=0x1c2,umask=3,edge/u,cpu/mem-loads,ldlat=9/", &list));
    assert_int_equal(list.count, 2);
    assert_int_equal(list.items[0]->type, PERF_TYPE_RAW);
    assert_int_equal(list.items[0]->config, 0x1000403c2);
    assert_true(list.items[0]->excludes_kernel);
    assert_int_equal(list.items[1]->config, 0x1cd);
    assert_int_equal(list.items[1]->config1, 9);
    assert_unknown("cpu/umask=256/", "does not fit");
    assert_unknown("cpu/umask=x/", "does not fit");
    assert_unknown("cpu/colour=1/", "no event or field named 'colour'");
    assert_unknown("cpu/event=1", "is not an event");
    assert_unknown("software/config=0/", "no counters named 'software'");
}

static void add_samples(struct tape *tape, uint64_t avma, const uint64_t weights[3])
{
    for (uint32_t further = 0; further < 3; further++)
        tape_add(tape, (struct event){ EVENT_SAMPLE, 7, 7, .further = further,
                                       .sample = { .weight = weights[further], .avma = avma } });
}

TEST(hardware_events_give_their_ratios)
{
    struct tape *tape = tape_create();
    tape->source.event_name = tape->source.unit = "cycles";
    tape->source.further[0] = (struct further_event){ "instructions", "instructions", .hz = 1000 };
    tape->source.further[1] = (struct further_event){ "cache-misses", "misses", .hz = 1000 };
    tape->source.further_count = 2;
    tape_add(tape, (struct event){ EVENT_EXEC, 7, 7, .name = "app" });
    tape_add(tape, (struct event){ .type = EVENT_FOUND, 7, 7 });
    tape_answer_text(tape, "/proc/7/task/7/maps",
                     "1000-2000 r-xp 0 0:0 1 /no/slow\n2000-3000 r-xp 0 0:0 2 /no/fast\n");
    tape_end_batch(tape);
    add_samples(tape, 0x1010, (uint64_t[]){ 8000, 2000, 50 });
    add_samples(tape, 0x2010, (uint64_t[]){ 2000, 6000, 6 });
    replay_to_file(tape);
    const char *table = shell_ok("sps report");
    assert_matches(table, " 8,000 .* 2,000 .* 50 +0\\.25 +25\\.00 +slow");
    assert_matches(table, " 2,000 .* 6,000 .* 6 +3\\.00 +1\\.00 +fast");
    assert_matches(shell_ok("sps info"),
                   "0\\.80 instructions/cycle, 7\\.00 cache-misses/1k-instructions");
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
    shell_become_new_user();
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

TEST(each_fault_of_a_burst_is_in_its_function_or_told_as_lost)
{
    build();
    shell_ok("sps record -e cpu-clock,faults -c 1 -- ./app 20");
    yajl_val faults = YAJL_GET_ARRAY(json_get(info_json(""), "events"))->values[1];
    uint64_t lost = (uint64_t)json_number(faults, "lost_samples");
    assert_in_range(folded_count(folded_report("--measure faults"), ";fault$"), 20000 - lost,
                    20000);
}

TEST(a_period_is_told_as_such_and_sets_the_rate_of_a_clock_alone)
{
    build();
    assert_matches(shell("sps record -e page-faults -- ./app 1")->err, "sampling one in 41 faults");
    assert_no_match(shell_ok("sps report"), "Hz");
    shell_ok("sps record -e cpu-clock -c 2000000 -- true");
    assert_int_equal(json_number(info_json(""), "hz"), 500);
    assert_status(shell("sps record -e cpu-clock -c 99999 -- true"), 2);
}

TEST(a_note_tells_where_short_processes_escape_the_period)
{
    build();
    const char *note = "under 90% of its count";
    assert_matches(shell("sps record -e faults -c 100 -- sh -c 'for i in $(seq 400); do /bin/true; "
                         "done'")
                       ->err,
                   note);
    assert_no_match(shell("sps record -e faults -c 100 -- ./app 20")->err, note);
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

TEST(the_peak_is_not_that_of_an_earlier_command_of_the_shell)
{
    shell_ok("dd if=/dev/zero of=/dev/null bs=400M count=1 && exec sps record -q -- true");
    assert_in_range(json_number(info_json(""), "totals.peak_rss_bytes"), 1, 300 * MIB);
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

TEST(an_import_keeps_nine_events)
{
    build();
    shell_ok("perf record -q -N -F 997 -e cpu-clock:u,task-clock:u,page-faults:u,minor-faults:u,"
             "major-faults:u,alignment-faults:u,emulation-faults:u,cs:u,migrations:u ./app 1 && "
             "sps import -q");
    assert_int_equal(YAJL_GET_ARRAY(json_get(info_json(""), "events"))->len, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(names_are_those_of_perf),
        SCRATCH_TEST(raw_events_go_by_the_fields_that_sysfs_describes),
        SCRATCH_TEST(hardware_events_give_their_ratios),
        cmocka_unit_test(a_shared_counter_is_scaled_by_its_part_of_the_time),
        SCRATCH_TEST(each_event_has_its_own_samples_in_the_smallest_rings),
        SCRATCH_TEST(fault_counts_are_exact_with_a_period_of_one),
        SCRATCH_TEST(each_fault_of_a_burst_is_in_its_function_or_told_as_lost),
        SCRATCH_TEST(a_period_is_told_as_such_and_sets_the_rate_of_a_clock_alone),
        SCRATCH_TEST(a_note_tells_where_short_processes_escape_the_period),
        SCRATCH_TEST(a_further_event_is_counted_once_after_an_attach),
        SCRATCH_TEST(runs_share_their_measures_and_add_up_their_totals),
        SCRATCH_TEST(the_peak_is_not_that_of_an_earlier_command_of_the_shell),
        SCRATCH_TEST(an_import_has_what_perf_has_of_each_event_also_in_a_group),
        SCRATCH_TEST(an_import_keeps_nine_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
