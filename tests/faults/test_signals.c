// A launched program gets each signal once, and sps ends as the program does.
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "source/system/procfs.h"
#include "tests/faults/ordeal.h"

#define LISTENER "'" HERE "/listener'"

static const struct way ways[] = {
    { "sps record --source perf", KEEPS_ALL, false },
    { "sps record --source ptrace", KEEPS_ALL, false },
    { "sps trace", KEEPS_ALL, false },
    { "sps-top --batch", KEEPS_NOTHING, false },
    { "sps record --rotate 1m", KEEPS_PERIODS, false },
    { "sps record -d 10ms", KEEPS_ALL, false },
};

struct launched {
    struct job *job;
    pid_t program;
    /** What it should have heard so far. */
    const char *heard;
};

static struct launched launch(const char *prefix, const struct way *way, const char *argument)
{
    struct job *job = job_start("%s %s -- " LISTENER " %s", prefix, way->command, argument);
    wait_until(exists("pid"));
    return (struct launched){ job, (pid_t)strtol(read_text("pid"), NULL, 10), "" };
}

static void expect(struct launched *launched, int number)
{
    launched->heard = textf("%s%d\n", launched->heard, number);
    wait_until(strlen(read_text("heard")) >= strlen(launched->heard));
    assert_string_equal(read_text("heard"), launched->heard);
}

/** sps passes signals on in order, so once a later one has come, no copy of an earlier one will. */
static void expect_only(struct launched *launched, int number)
{
    expect(launched, number);
    kill(launched->job->pid, SIGRTMIN + 1);
    expect(launched, SIGRTMIN + 1);
}

static void end(struct launched *launched)
{
    kill(launched->job->pid, SIGPWR);
    assert_status(job_wait(launched->job), SURVIVOR_STATUS);
    assert_string_equal(read_text("heard"), launched->heard);
}

static struct u32_vector children_of(pid_t parent)
{
    struct u32_vector children = { 0 };
    for (char *rest = (char *)shell_ok("pgrep -P %d", parent); *rest; rest++)
        vector_push(&children, strtoul(rest, &rest, 10));
    return children;
}

/** As systemd does: the main process, and then the others. */
static void signal_each(pid_t sps, int number)
{
    SCOPED(vector_guard) struct u32_vector children = children_of(sps);
    kill(sps, number);
    vector_for_each (child, &children)
        kill((pid_t)*child, number);
}

TEST(a_signal_comes_once_however_it_is_sent)
{
    for_each_way (way, ways) {
        begin_round();
        struct launched launched = launch("exec", way, "");
        pid_t sps = launched.job->pid;
        kill(-sps, SIGTERM);
        expect_only(&launched, SIGTERM);
        kill(sps, SIGTERM);
        expect_only(&launched, SIGTERM);
        signal_each(sps, SIGHUP);
        expect_only(&launched, SIGHUP);
        kill(sps, SIGALRM); // as timeout(1) does
        kill(-sps, SIGALRM);
        expect_only(&launched, SIGALRM);
        end(&launched);
    }
}

TEST(a_program_that_left_the_group_gets_each_once_too)
{
    begin_round();
    struct launched launched = launch("exec", ways, "alone");
    kill(-launched.job->pid, SIGTERM);
    expect_only(&launched, SIGTERM);
    signal_each(launched.job->pid, SIGTERM);
    expect_only(&launched, SIGTERM);
    end(&launched);
}

TEST(a_search_for_sps_by_name_finds_no_witness)
{
    begin_round();
    struct launched launched = launch("exec", ways, "");
    pid_t sps = launched.job->pid;
    const char *children = textf("pgrep -P %d", sps);
    wait_until(strcmp(shell("%s -cf '^witness .*listener'", children)->out, "2\n") == 0);
    assert_string_equal(shell_ok("pgrep -s %d sps", sps), textf("%d\n", sps));
    assert_string_equal(shell_ok("pgrep -s %d -f 'sps record'", sps), textf("%d\n", sps));
    end(&launched);
}

TEST(a_signal_that_missed_sps_hides_no_later_one)
{
    begin_round();
    struct launched launched = launch("exec", ways, "");
    SCOPED(vector_guard) struct u32_vector children = children_of(launched.job->pid);
    vector_for_each (child, &children)
        kill((pid_t)*child, SIGTERM);
    expect_only(&launched, SIGTERM);
    kill(launched.job->pid, SIGQUIT);
    expect(&launched, SIGQUIT);
    kill(launched.job->pid, SIGTERM);
    expect(&launched, SIGTERM);
    end(&launched);
}

TEST(the_recording_outlasts_any_number_of_ctrl_c)
{
    static int terminal;
    for_some_ways (way, ways, 0) {
        begin_round();
        struct launched launched = launch(on_terminal(&terminal), way, "");
        for (int i = 0; i < 20; i++) {
            assert_int_equal(write(terminal, "\3", 1), 1);
            expect(&launched, SIGINT);
        }
        uint64_t last = clock_read(CLOCK_REALTIME);
        end(&launched);
        if (way->keeping == KEEPS_NOTHING)
            continue;
        const struct profile *profile = load(first_file_of(way));
        assert_true(profile->facts.finished);
        if (!strstr(way->command, " -d "))
            assert_true(profile->facts.start_unix_ns + profile->facts.wall_ns > last);
    }
}

TEST(a_hang_up_reaches_the_program)
{
    static int terminal;
    begin_round();
    struct launched launched = launch(on_terminal(&terminal), ways, "");
    close(take_fd(&terminal));
    expect_only(&launched, SIGHUP);
    end(&launched);
}

TEST(sigint_ends_the_recording_of_a_program_that_ignores_it_from_the_start)
{
    begin_round();
    struct job *job = start_recording("trap '' INT; exec", ways, "");
    await_pulse(1);
    kill(job->pid, SIGINT);
    wait_until(exists("sps.data") && load("sps.data")->facts.finished);
    assert_survives();
    assert_status(job_wait(job), SURVIVOR_STATUS);
}

TEST(sps_dies_of_the_programs_signal_but_dumps_no_core)
{
    static const int numbers[] = { SIGINT, SIGQUIT, SIGSEGV, SIGPIPE, SIGKILL };
    for_each_way (way, ways) {
        for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
            begin_round();
            struct job *job = job_start("ulimit -Sc $(ulimit -Hc); exec %s -- sh -c "
                                        "'ulimit -c 0; kill -%d $$'",
                                        way->command, numbers[i]);
            job_wait(job);
            siginfo_t end;
            assert_return_code(waitid(P_PID, (id_t)job->pid, &end, WEXITED | WNOWAIT), errno);
            assert_int_equal(end.si_code, CLD_KILLED);
            assert_int_equal(end.si_status, numbers[i]);
            if (way->keeping != KEEPS_NOTHING)
                assert_true(load(first_file_of(way))->facts.finished);
        }
    }
}

TEST(ctrl_c_stops_a_script_around_sps)
{
    begin_round();
    struct job *job = job_start("exec bash -c 'sps record -- ./app; touch next'");
    await_pulse(1);
    kill(-job->pid, SIGINT);
    assert_status(job_wait(job), 128 + SIGINT);
    assert_false(exists("next"));
    assert_true(load("sps.data")->facts.finished);
}

TEST(a_killed_sps_leaves_only_the_program)
{
    begin_round();
    struct launched launched = launch("exec", ways, "");
    SCOPED(vector_guard) struct u32_vector children = children_of(launched.job->pid);
    kill(launched.job->pid, SIGKILL);
    vector_for_each (child, &children) {
        pid_t pid = (pid_t)*child;
        wait_until(procfs_state_is_alive(procfs_state((struct thread_id){ pid, pid })) ==
                   (pid == launched.program));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_signal_comes_once_however_it_is_sent),
        SCRATCH_TEST(a_program_that_left_the_group_gets_each_once_too),
        SCRATCH_TEST(a_search_for_sps_by_name_finds_no_witness),
        SCRATCH_TEST(a_signal_that_missed_sps_hides_no_later_one),
        SCRATCH_TEST(the_recording_outlasts_any_number_of_ctrl_c),
        SCRATCH_TEST(a_hang_up_reaches_the_program),
        SCRATCH_TEST(sigint_ends_the_recording_of_a_program_that_ignores_it_from_the_start),
        SCRATCH_TEST(sps_dies_of_the_programs_signal_but_dumps_no_core),
        SCRATCH_TEST(ctrl_c_stops_a_script_around_sps),
        SCRATCH_TEST(a_killed_sps_leaves_only_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
