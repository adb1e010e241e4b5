// A recorder that stalls or ends early, and programs that can't be traced or do damage.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/trace/helpers.h"

/** More than sps takes between two writes, and a ring besides. */
#define MANY_LEAVES 400000
#define FIFO_BYTES 65536
#ifdef SYS_poll
#define POLL_CALL SYS_poll
#else
#define POLL_CALL SYS_ppoll
#endif

static void close_file(void *file)
{
    fclose(file);
}

static bool is_stuck_writing(pid_t pid)
{
    long number = strtol(read_text(textf("/proc/%d/syscall", pid)), NULL, 10);
    return number == POLL_CALL && process_state(pid) == 'S';
}

/** A trace by a steady clock is too small to fill it. What sps has written goes into sps.data. */
static void fill_output(pid_t recorder)
{
    kill(recorder, SIGSTOP);
    wait_until(process_state(recorder) == 'T');
    shell("dd if=output of=sps.data iflag=nonblock");
    shell_ok("head -c %d /dev/zero >output", FIFO_BYTES);
    kill(recorder, SIGCONT);
}

/** Has sps write to the FIFO `output`, which nobody reads, until the program waits for room. */
static struct line_trace stall_recorder(void)
{
    build_app("gcc");
    assert_int_equal(mkfifo("output", 0600), 0);
    FILE *output = keep(fdopen(open("output", O_RDONLY | O_NONBLOCK | O_CLOEXEC), "r"), close_file);
    assert_int_equal(fcntl(fileno(output), F_SETPIPE_SZ, FIFO_BYTES), FIFO_BYTES);
    struct line_trace trace = start_line_trace("-o output");
    fill_output(trace.job->pid);
    send_line(&trace, MANY_LEAVES, "begun");
    wait_until(is_stuck_writing(trace.job->pid));
    wait_until(process_state(trace.program) == 'S');
    return trace;
}

TEST(a_full_ring_costs_no_call_and_no_time)
{
    struct line_trace trace = stall_recorder();
    usleep(300000);
    assert_no_match(job_output(trace.job), "done 40+$");
    struct job *reader = job_start("tail -c +%d output >>sps.data", FIFO_BYTES + 1);
    assert_status(end_line_trace(&trace), 0);
    assert_status(job_wait(reader), 0);

    assert_int_equal(folded_count(counted_calls(""), "work;tiny;leaf$"), 1 + MANY_LEAVES);
    yajl_val info = info_json("");
    double waited = trace_fact(info, "waited_seconds");
    assert_true(waited > 0.29);
    assert_true(trace_fact(info, "traced_seconds") + waited <= json_number(info, "wall_seconds"));
    assert_matches(shell_ok("sps report --markers"), "sps:wait");
}

TEST(a_waiting_program_outlives_its_recorder)
{
    struct line_trace trace = stall_recorder();
    kill(trace.job->pid, SIGKILL);
    send_line(&trace, 2, "done");
    close(trace.input);
}

TEST(a_killed_recorder_leaves_what_it_had_flushed)
{
    build_app("gcc");
    struct line_trace trace = start_line_trace("");
    wait_until(matches(shell("sps report --calls --folded")->out, ";leaf 1$"));
    kill(trace.job->pid, SIGKILL);
    end_line_trace(&trace);
    assert_false(json_bool(info_json(""), "finished"));
    assert_matches(shell_ok("sps report --sequence"), "lines +\\(no exit\\)\n.*work\n");
}

TEST(a_signal_ends_the_trace_in_good_order)
{
    build_app("gcc");
    struct line_trace trace = start_line_trace("");
    kill(trace.job->pid, SIGTERM);
    assert_status(job_wait(trace.job), 128 + SIGTERM);
    close(trace.input);
    assert_true(json_bool(info_json(""), "finished"));
    assert_int_equal(folded_count(counted_calls(""), "^app;main;lines;work;tiny;leaf$"), 1);
}

TEST(a_full_disk_does_not_hold_up_the_program)
{
    build_app("gcc");
    const struct job *job = shell("sps trace -o /dev/full -- ./app recursion 25");
    assert_status(job, 125);
    assert_matches(job->err, "No space left");
}

static void assert_told(const char *arguments, int status, const char *pattern)
{
    const struct job *job = shell("sps trace %s", arguments);
    assert_status(job, status);
    assert_matches(job->err, pattern);
}

TEST(says_why_there_are_no_calls)
{
    assert_told("-- sh -c 'exit 4'", 4, "no instrumented function.*\n.*-finstrument-functions");
    assert_matches(shell("sps report")->err, "-finstrument-functions");
    assert_matches(shell("head -c 40 sps.data | sps report --sequence -")->err, "unfinished");
    shell_ok("gcc -static " INSTRUMENT " $SRC/traced_plugin.c -Dentry=main -o static");
    assert_matches(shell("sps trace ./static")->err,
                   "linked statically.*\n.*-finstrument-functions, and without -static");
    build_app("gcc");
    assert_told("--paused ./app", 0, "it was paused");
    assert_told("--focus nothing ./app", 0, "its limits left out all");
}

TEST(says_so_where_a_child_can_not_reach_it)
{
    const char *contain = "unshare --map-root-user --pid --fork --mount-proc";
    if (shell("%s true", contain)->status)
        skip();
    build_app("gcc");
    assert_told(textf("%s ./app", contain), 0, "a process is not traced");
}

TEST(refuses_wrong_usage)
{
    assert_told("", 2, "name a command");
    assert_told("--focus '(' true", 2, "--focus");
    assert_told("--depth 0 true", 2, "--depth");
    assert_told("--min-duration soon true", 2, "--min-duration");
    assert_told("--clock sundial true", 2, "auto or system");
    assert_told("./absent", 127, "No such file");
    assert_false(exists("sps.data"));
}

TEST(survives_a_program_that_scribbles_on_its_memory)
{
    shell_ok("gcc " INSTRUMENT " -I $SRC/../.. $SRC/traced_scribbler.c -o app");
    assert_told("./app", 0, "calls of [0-9]+ threads? are missing");
    assert_matches(counted_calls(""), "^app;main;traced 1$");
    shell_ok("sps report --sequence && sps export -o trace.json && sps export -o page.html");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_full_ring_costs_no_call_and_no_time),
        SCRATCH_TEST(a_waiting_program_outlives_its_recorder),
        SCRATCH_TEST(a_killed_recorder_leaves_what_it_had_flushed),
        SCRATCH_TEST(a_signal_ends_the_trace_in_good_order),
        SCRATCH_TEST(a_full_disk_does_not_hold_up_the_program),
        SCRATCH_TEST(says_why_there_are_no_calls),
        SCRATCH_TEST(says_so_where_a_child_can_not_reach_it),
        SCRATCH_TEST(refuses_wrong_usage),
        SCRATCH_TEST(survives_a_program_that_scribbles_on_its_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
