// sps diff, on profiles whose every sample is known.
#include <signal.h>
#include <sys/wait.h>

#include "profile/file/writer.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

/** `status` is as from wait(). The samples that follow are of the new run. */
static thread_id begin_run(struct profile *profile, int status)
{
    uint32_t pid = (uint32_t)profile->runs.count + 1;
    vector_push(&profile->runs, { profile->facts.wall_ns, .wall_ns = 2 * NS_PER_SECOND });
    process_id process = profile_add_process(profile, (struct profile_process){ .pid = pid });
    profile_set_fate(profile, pid, status);
    return profile_add_thread(
        profile, (struct profile_thread){ pid, pid, profile_intern_string(profile, "app"),
                                          .start = profile->facts.wall_ns,
                                          .end = profile->facts.wall_ns + 1, .process = process });
}

static void save(struct profile *profile, const char *path)
{
    assert_ok(profile_save(profile, path));
    profile_destroy(profile);
}

static void save_run(const char *path, unsigned hz, size_t slow, size_t steady, int status)
{
    struct profile *profile = sketch_profile();
    profile_main_measure(profile)->hz = hz;
    thread_id thread = begin_run(profile, status);
    sketch_samples(profile, thread, "main|steady", steady);
    sketch_samples(profile, thread, textf("main|load|slow.isra.%u", hz), slow);
    save(profile, path);
}

/** Five runs, in which `slow` takes up to twice `step` more or less. */
static void save_runs(const char *path, size_t slow, size_t step)
{
    struct profile *profile = sketch_profile();
    for (size_t run = 0; run < 5; run++) {
        thread_id thread = begin_run(profile, 0);
        sketch_samples(profile, thread, "main|steady", 1000);
        sketch_samples(profile, thread, "main|slow", slow + run * step - 2 * step);
    }
    save(profile, path);
}

static yajl_val diff_json(const char *arguments)
{
    return json_parse(shell_ok("sps diff --json %s", arguments));
}

static yajl_val row(yajl_val diff, size_t index)
{
    yajl_val rows = json_get(diff, "rows");
    assert_true(index < rows->u.array.len);
    return rows->u.array.values[index];
}

static void assert_row(yajl_val change, const char *function, const char *verdict)
{
    assert_string_equal(json_string(change, "function"), function);
    assert_string_equal(json_string(change, "verdict"), verdict);
}

TEST(leads_with_what_changed_whatever_the_rates)
{
    save_run("old", 1000, 600, 400, 0);
    save_run("fixed", 4000, 200, 1580, 0);
    assert_matches(
        shell_ok("sps diff old fixed"),
        "^In all: 1.00 s -> 445 ms \\(-55.5%, margin [0-9.]+%\\): less\n\n.*Verdict.*\n"
        " +-550 ms +[0-9.]+ ms +600 ms +50.0 ms +-91.7% +less +slow\n.* unsure +steady$");
    assert_matches(shell_ok("sps diff --total old fixed"), "-550 ms .* less +load$");

    save_run("gone", 1000, 0, 400, 0);
    assert_matches(shell_ok("sps diff --focus slow old gone"), "-600 ms .* gone +less +slow$");
    assert_string_equal(shell_ok("sps diff --folded gone old | sort"),
                        "app;main;load;slow 0 600\napp;main;steady 400 400\n");
}

TEST(judges_a_function_by_its_time_and_not_by_its_share)
{
    save_run("old", 1000, 200, 20, 0);
    save_run("new", 1000, 600, 1200, 0);
    yajl_val diff = diff_json("old new");
    assert_row(row(diff, 1), "slow", "more");
    assert_int_equal(json_number(row(diff, 1), "old"), 200 * NS_PER_MS);
    assert_int_equal(json_number(row(diff, 1), "new"), 600 * NS_PER_MS);
    assert_int_equal(json_number(row(diff, 1), "low") + json_number(row(diff, 1), "high"),
                     2 * (400 * NS_PER_MS));
    assert_string_equal(json_string(diff, "total.verdict"), "more");

    save_run("longer", 1000, 600, 60, 0);
    assert_row(row(diff_json("old longer"), 0), "slow", "more");
    assert_no_match(shell_ok("sps diff --normalize old longer"), " (more|less)\\b");
}

static void save_library_calls(const char *path, size_t from_count, size_t from_print)
{
    struct profile *profile = sketch_profile();
    thread_id thread = begin_run(profile, 0);
    sketch_samples(profile, thread, "main|count", 100);
    sketch_samples(profile, thread, "main|count|strlen", from_count);
    sketch_samples(profile, thread, "main|print|strlen", from_print);
    module_id libc = profile_add_module(profile, "/usr/lib/x86_64-linux-gnu/libc.so.6", "");
    function_id function = profile_intern_function(profile, "strlen", 1);
    profile->functions.items[function].module = libc;
    vector_for_each (frame, &profile->frames) {
        if (profile->places.items[frame->first_place].function == function) {
            frame->module = libc;
            profile->places.items[frame->first_place].file = 0;
        }
    }
    save(profile, path);
}

TEST(the_caller_of_library_code_answers_for_it)
{
    save_library_calls("old", 100, 300);
    save_library_calls("new", 900, 310);
    assert_matches(shell_ok("sps diff old new"),
                   "Verdict.*\n +\\+800 ms .* 200 ms +1.00 s .* more +count, with strlen\n"
                   " +\\+810 ms .* more +strlen\n");
    assert_string_equal(json_string(row(diff_json("old new"), 0), "with"), "strlen");
}

TEST(more_samples_settle_a_smaller_change)
{
    save_run("old", 250, 500, 500, 0);
    save_run("new", 250, 575, 500, 0);
    const char *text = shell_ok("sps diff old new");
    assert_matches(text, "\\+15.0% +unsure +slow$");
    assert_matches(text, "^To settle the \\+300 ms of slow, record both with --repeat [0-9]+\\.$");
    assert_no_match(text, "noise");
    assert_true(json_number(row(diff_json("old new"), 0), "low") < 0);

    save_run("old", 5000, 10000, 10000, 0);
    save_run("new", 5000, 11500, 10000, 0);
    assert_row(row(diff_json("old new"), 0), "slow", "more");
    assert_row(row(diff_json("old new"), 1), "steady", "unsure");
}

TEST(lost_samples_make_no_function_faster)
{
    save_run("old", 1000, 5000, 5000, 0);
    struct profile *profile = sketch_profile();
    thread_id thread = begin_run(profile, 0);
    sketch_samples(profile, thread, "main|steady", 4000);
    sketch_samples(profile, thread, "main|load|slow", 4000);
    profile->facts.lost_samples[MAIN_MEASURE] = 2000;
    profile->facts.cpu_ns = 10 * NS_PER_SECOND;
    save(profile, "lossy");
    const char *text = shell_ok("sps diff old lossy");
    assert_matches(text, " more +\\[unsampled: lost\\]$");
    assert_no_match(text, "less");
    assert_status(shell("sps diff --fail-above 1 --focus slow lossy old"), 0);
}

static void save_with_gap(const char *path, bool kernel_sampled)
{
    struct profile *profile = sketch_profile();
    sketch_samples(profile, begin_run(profile, 0), "main", 1000);
    profile->facts.cpu_ns += 200 * NS_PER_MS;
    profile->facts.kernel_sampled = kernel_sampled;
    save(profile, path);
}

TEST(a_gap_is_one_row_whatever_cause_is_inferred)
{
    save_with_gap("old", false);
    save_with_gap("new", true);
    assert_matches(shell_ok("sps report old"), "unsampled: kernel");
    assert_matches(shell_ok("sps diff old new"),
                   " 200 ms +200 ms .* unsure +\\[unsampled: other\\]$");
}

static void save_with_kernel_time(const char *path, size_t samples, uint64_t kernel_ms)
{
    struct profile *profile = sketch_profile();
    sketch_samples(profile, begin_run(profile, 0), "main", samples);
    profile->facts.cpu_ns += kernel_ms * NS_PER_MS;
    save(profile, path);
}

TEST(further_runs_are_advised_for_a_function_and_not_for_a_gap)
{
    save_with_kernel_time("old", 1000, 1000);
    save_with_kernel_time("new", 1050, 1080);
    const char *text = shell_ok("sps diff old new");
    assert_matches(text, "Verdict.*\n +\\+80.0 ms .* unsure +\\[unsampled: kernel\\]$");
    assert_matches(text, "^To settle the \\+50.0 ms of main, ");
    assert_no_match(text, "settle.*unsampled");
}

TEST(runs_are_judged_by_their_spread)
{
    save_runs("old", 1000, 2);
    save_runs("new", 1030, 2);
    save_runs("shaky", 1200, 200);
    yajl_val diff = diff_json("old new");
    assert_row(row(diff, 0), "slow", "more");
    assert_int_equal(json_number(diff, "total.old"), 2 * NS_PER_SECOND);
    assert_int_equal(json_number(diff, "new.runs"), 5);
    assert_row(row(diff_json("old shaky"), 0), "slow", "unsure");

    save_run("single", 1000, 1100, 1000, 0);
    assert_row(row(diff_json("old single"), 0), "slow", "more");
    assert_int_equal(json_number(diff_json("--time 500ms..1s old new"), "total.new"),
                     500 * NS_PER_MS);
    assert_int_equal(json_number(diff_json("--pid 1 old new"), "total.old"), 1996 * NS_PER_MS);
}

TEST(the_gate_closes_only_on_sure_growth)
{
    save_runs("old", 1000, 2);
    save_runs("new", 1100, 2);
    assert_status(shell("sps diff old new"), 0);
    const struct job *job = shell("sps diff --json --fail-above 4 old new");
    assert_status(job, 3);
    assert_matches(job->err, "grew by more than 4%");
    assert_string_equal(json_string(json_parse(job->out), "total.verdict"), "more");
    assert_status(shell("sps diff --fail-above 4.9%% old new"), 0);
    assert_status(shell("sps diff --fail-above 9 --focus slow old new"), 3);
    assert_status(shell("sps diff --fail-above 0 --focus steady old new"), 0);
    assert_status(shell("sps diff --fail-above 0 new old"), 0);
    assert_status(shell("sps diff --fail-above 200 old new"), 0);
    assert_status(shell("sps diff --fail-above -1 old new"), 2);
    assert_status(shell("sps diff --fail-above 1 --normalize old new"), 2);
    assert_status(shell("sps diff --json --folded old new"), 2);
}

TEST(a_crash_is_no_gain)
{
    save_run("old", 1000, 500, 500, 0);
    save_run("crash", 1000, 100, 0, W_EXITCODE(0, SIGABRT));
    save_run("at_once", 1000, 0, 0, W_EXITCODE(1, 0));
    assert_matches(shell_ok("sps info crash"), "^Program +was killed by SIGABRT$");
    assert_matches(shell_ok("sps report crash"), "^The program was killed by SIGABRT\\.$");
    assert_matches(shell_ok("sps info --json crash"), "\"signal\": \"SIGABRT\"");
    assert_matches(shell_ok("sps diff old crash"), "The new program was killed by SIGABRT");
    assert_true(json_bool(diff_json("old crash"), "fails_anew"));
    assert_status(shell("sps diff --fail-above 50 old crash"), 3);
    assert_status(shell("sps diff --fail-above 50 old at_once"), 3);
    assert_status(shell("sps diff --fail-above 50 crash crash"), 0);
    assert_status(shell("sps diff --fail-above 1000 crash old"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(leads_with_what_changed_whatever_the_rates),
        SCRATCH_TEST(judges_a_function_by_its_time_and_not_by_its_share),
        SCRATCH_TEST(the_caller_of_library_code_answers_for_it),
        SCRATCH_TEST(more_samples_settle_a_smaller_change),
        SCRATCH_TEST(lost_samples_make_no_function_faster),
        SCRATCH_TEST(a_gap_is_one_row_whatever_cause_is_inferred),
        SCRATCH_TEST(further_runs_are_advised_for_a_function_and_not_for_a_gap),
        SCRATCH_TEST(runs_are_judged_by_their_spread),
        SCRATCH_TEST(the_gate_closes_only_on_sure_growth),
        SCRATCH_TEST(a_crash_is_no_gain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
