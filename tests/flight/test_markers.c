// Markers, from tests/programs/marking.c to the views.
#include <signal.h>

#include "libsps/sps.h"
#include "tests/flight/helpers.h"
#include "tests/programs/faults.h"

#define RECORD "sps record -q -F 3999"

static void prepare(void)
{
    copy_programs();
    shell_drop_privileges();
}

static const char *all_markers(void)
{
    return shell_ok("sps report --markers --min 0");
}

TEST(spans_of_threads_and_processes_are_on_the_clock_of_their_samples)
{
    prepare();
    const char *const sources[] = { "perf", "ptrace" };
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        shell_ok("%s" RECORD " --source %s -- ./marking family", i ? STRETCHED : "", sources[i]);
        const char *markers = all_markers();
        assert_matches(markers, "^ +30 .* work *$");
        assert_matches(markers, " work +thread +\\(worker ");
        assert_matches(markers, "^ +1 .* whole "); // the child's end of it doesn't count
        assert_matches(markers, "^ +1 .* once +exec ");
        assert_int_equal(json_number(info_json(""), "lost_markers"), 0);

        const char *whole = folded_report(""), *kept = folded_report("--marker work");
        // The clocks may differ by a microsecond, and a span lasts for a thousand.
        assert_hits(folded_count(kept, ";inside"), folded_count(whole, ";inside"), 0.998, 1);
        assert_hits(folded_count(kept, ";outside"), folded_count(whole, ";outside"), 0, 0.002);
    }
}

TEST(a_recorder_that_stands_still_blocks_nobody_and_counts_each_drop)
{
    prepare();
    const char *written =
        shell_ok(RECORD " -- sh -c 'kill -STOP $PPID; ./marking flood 200000; kill -CONT $PPID'");
    yajl_val info = info_json("");
    assert_true(json_number(info, "lost_markers") > 0);
    assert_int_equal(json_number(info, "markers") + json_number(info, "lost_markers"),
                     strtol(written, NULL, 10));
    assert_matches(shell_ok("sps info"), "markers dropped");
}

TEST(a_signal_handler_may_interrupt_a_marker_with_its_own)
{
    prepare();
    const char *written = shell_ok(RECORD " -- ./marking flood 50000"); // they fit into a lane
    assert_int_equal(json_number(info_json(""), "markers"), strtol(written, NULL, 10));
    const char *markers = shell_ok("sps report --markers");
    assert_matches(markers, "^ +50,000 .* flood *$");
    assert_matches(markers, " signal");
}

static void say(const struct job *target, const char *word, const char *answer)
{
    shell_ok("echo %s >input", word);
    wait_until(matches(job_output(target), textf("^%s .*heard$", word)));
    assert_matches(job_output(target), textf("^%s %s$", word, answer));
}

static struct job *attach(const struct job *target, const char *output)
{
    struct job *recorder =
        job_start("exec sps record --no-children --ready-fd 1 -o %s -p %d", output, target->pid);
    wait_until(*job_output(recorder));
    return recorder;
}

static const char *detach(struct job *recorder, const char *output)
{
    kill(recorder->pid, SIGINT);
    assert_status(job_wait(recorder), 0);
    return shell_ok("sps report --markers %s | grep -Eo '(before|one|both|two)' | tr '\\n' ' '",
                    output);
}

TEST(each_recorder_that_attaches_gets_the_markers_of_its_time)
{
    prepare();
    const struct job *target = job_start("mkfifo input && exec ./marking echo <>input");
    wait_until(*job_output(target));
    say(target, "before", "unheard");
    struct job *first = attach(target, "first");
    say(target, "one", "heard");
    struct job *second = attach(target, "second");
    say(target, "both", "heard");
    assert_string_equal(detach(first, "first"), "one both ");
    say(target, "two", "heard");
    assert_string_equal(detach(second, "second"), "both two ");
    say(target, "after", "unheard");
}

TEST(texts_are_cut_between_characters_and_stay_text)
{
    prepare();
    shell_ok(RECORD " -- ./marking long");
    const char *markers = all_markers();
    assert_matches(markers, textf(" long +(é){%d}$", SPS_MARKER_TEXT_MAX / 2));
    assert_matches(markers, " \\\\x1b\\[2J +\\\\x0a$");
    assert_int_equal(json_number(info_json(""), "markers"), 3);
}

TEST(a_span_that_a_crash_left_open_keeps_its_samples)
{
    prepare();
    assert_status(shell(RECORD_FAULTS " -- ./marking crash"), 128 + SIGKILL);
    assert_matches(all_markers(), " stall +for ever \\[unfinished\\]");
    const char *kept = folded_report("--marker stall");
    assert_stack_at(kept, "", ";main;crash");
    assert_int_equal(folded_count(kept, ""), 3);
    assert_int_equal(folded_count(folded_report(""), ""), 5);
}

TEST(a_span_keeps_its_own_waits)
{
    prepare();
    struct job *recorder =
        job_start("mkfifo input && exec sps record --wall -- ./marking waits <>input");
    await_samples(recorder, "--wall", ";waits;.*\\[blocked: read]$", 30000);
    shell_ok("echo >input");
    assert_status(job_wait(recorder), 0);
    const char *kept = folded_report("--wall --marker request");
    assert_true(folded_count(kept, ";waits;.*\\[blocked: read]$") >= 30000);
    assert_no_match(kept, "nanosleep\\] [0-9]{4}");
}

TEST(a_program_that_scribbles_over_the_memory_harms_only_its_markers)
{
    prepare();
    shell_ok("sps record -q -- ./marking scribble");
    assert_true(json_bool(info_json(""), "finished"));
    assert_matches(shell_ok("sps info"), "wrote over the memory that carries its markers");
    shell_ok("sps report --markers && sps export -o profile.json");
}

TEST(a_program_can_pause_its_recorder)
{
    prepare();
    const char *const commands[] = { "./marking pauses", "sh -c './marking pauses; :'" };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        shell_ok(RECORD " -- %s", commands[i]);
        const char *folded = folded_report("");
        assert_true(folded_count(folded, ";inside") > 0);
        assert_no_match(folded, ";outside");
    }
    shell_ok(RECORD " -- sh -c 'kill -STOP $PPID; ./marking flickers; kill -CONT $PPID'");
    assert_matches(shell_ok("sps info"), "calls of sps_pause.* were missed");
}

TEST(a_program_that_is_not_recorded_cannot)
{
    prepare();
    const struct job *parent = job_start(
        "mkfifo gate; (echo forked; read _ <gate; ./marking pauses; echo done) & exec sleep 1000");
    wait_until(*job_output(parent));
    struct job *recorder = attach(parent, "sps.data");
    shell_ok("echo >gate");
    wait_until(strstr(job_output(parent), "done"));
    detach(recorder, "sps.data");
    assert_no_match(all_markers(), "sps:paused");
}

TEST(an_orphan_is_found_later_and_the_profile_says_so)
{
    prepare();
    job_start("mkfifo gate; exec sps record -- sh -c "
              "'( (read _ <gate; exec ./marking idle) & ); echo >gate; exec sleep 1000'");
    wait_until(strstr(shell("sps info")->out, "the first markers of a process may be missing"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(spans_of_threads_and_processes_are_on_the_clock_of_their_samples),
        SCRATCH_TEST(a_recorder_that_stands_still_blocks_nobody_and_counts_each_drop),
        SCRATCH_TEST(a_signal_handler_may_interrupt_a_marker_with_its_own),
        SCRATCH_TEST(each_recorder_that_attaches_gets_the_markers_of_its_time),
        SCRATCH_TEST(texts_are_cut_between_characters_and_stay_text),
        SCRATCH_TEST(a_span_that_a_crash_left_open_keeps_its_samples),
        SCRATCH_TEST(a_span_keeps_its_own_waits),
        SCRATCH_TEST(a_program_that_scribbles_over_the_memory_harms_only_its_markers),
        SCRATCH_TEST(a_program_can_pause_its_recorder),
        SCRATCH_TEST(a_program_that_is_not_recorded_cannot),
        SCRATCH_TEST(an_orphan_is_found_later_and_the_profile_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
