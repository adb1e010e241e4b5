// --wall, against what the programs know of themselves. Load only adds time that is runnable.
#include <math.h>
#include <signal.h>

#include "tests/support/outputs.h"
#include "tests/support/steal.h"

#define PERF "sps"
#define PTRACE "./refuse perf sps"
#define ASLEEP ".*;\\[blocked: clock_nanosleep]$"

static void build(const char *name, const char *options)
{
    shell_ok("gcc $SRC/refuse.c -o refuse && gcc -pthread %s $SRC/%s.c -o %s", options, name, name);
}

static double microseconds(const char *folded, const char *pattern)
{
    return (double)folded_count(folded, pattern);
}

static void assert_time(const char *folded, const char *pattern, double least, double most)
{
    double time = microseconds(folded, pattern);
    if (time < least || time > most)
        FAIL("%s has %.0f us, not %.0f to %.0f:\n%s", pattern, time, least, most, folded);
}

static void assert_third(const char *folded, const char *pattern)
{
    double total = microseconds(folded, "") - microseconds(folded, "\\[runnable]");
    assert_time(folded, pattern, (1. / 3 - 0.05) * total, (1. / 3 + 0.05) * total);
}

static const char *record_waits(const char *sps)
{
    shell_ok("%s record --wall -- ./waits", sps);
    const char *folded = folded_report("--wall");
    assert_third(folded, ";main;computes");
    assert_third(folded, ";main;sleeps;" ASLEEP);
    assert_third(folded, ";\\[kernel]$");
    return folded;
}

TEST(an_ordinary_user_sees_computing_sleep_and_kernel)
{
    build("waits", "-O2");
    shell_drop_privileges();
    record_waits(PERF);
}

TEST(with_privilege_kernel_time_has_its_stack)
{
    build("waits", "-O2");
    const char *folded = record_waits(PERF);
    if (!json_bool(info_json(""), "kernel_sampled"))
        skip();
    assert_third(folded, ";main;calls_kernel;.*\\[kernel]$");
    if (getuid() == 0)
        assert_likely_share(folded_report(""), ";calls_kernel;.*;\\[kernel];.*vfs_read", 0.48, 0.5);
}

TEST(under_ptrace_waits_for_a_cpu_leave_the_sleep_whole)
{
    build("waits", "-O2");
    shell_drop_privileges();
    shell_ok(PTRACE " record --wall -- ./waits");
    const char *folded = folded_report("--wall");
    assert_third(folded, ";main;sleeps;" ASLEEP);
    assert_third(folded, "^waits;\\[kernel]$");
}

TEST(under_ptrace_an_ignored_signal_disturbs_no_sleep)
{
    build("waits", "-O2");
    shell_ok(PTRACE " record --wall -- sh -c 'for i in $(seq 200); do "
                    "sleep 0.03 & sleep 0.002; kill -WINCH $!; done; wait'");
    const char *folded = folded_report("--wall");
    assert_matches(folded, "^sleep;.*\\[blocked: clock_nanosleep] ");
    assert_no_match(folded, "restart_syscall");
}

static const char *record_crowd(const char *sps, const char *build_options)
{
    static const char *const threads[] = {
        "spinner1", "spinner2", "spinner3", "locker1", "locker2",
        "waiter",   "writer",   "reader",   "poller",  "napper"
    };
    build("crowd", build_options);
    shell_drop_privileges();
    double stolen_before = stolen_seconds();
    const char *own = shell_ok("%s record --wall -- ./crowd", sps);
    double stolen = 1e6 * (stolen_seconds() - stolen_before);
    const char *folded = folded_report("--wall");
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
        const char *thread = textf("^%s;", threads[i]);
        double lifetime = microseconds(own, thread);
        assert_time(folded, thread, 0.98 * lifetime, 1.02 * microseconds(own, "^longest"));
        double running = microseconds(own, textf("%srunning", thread));
        double waiting = microseconds(folded, textf("%s.*\\[(runnable|blocked)", thread));
        double excess = microseconds(folded, thread) - waiting - running;
        if (excess < -0.05 * lifetime || excess - stolen > 0.05 * lifetime)
            FAIL("%s ran for another time than it says:\n%s%s", threads[i], own, folded);
    }
    assert_matches(folded, "^locker.;.*;play;locks;.*mutex_lock.*;\\[blocked: futex] ");
    assert_matches(folded, "^waiter;.*;play;awaits;.*cond_wait.*;\\[blocked: futex] ");
    assert_matches(folded, "^reader;.*;play;reads;.*;\\[blocked: read] ");
    assert_matches(folded, "^poller;.*;play;polls;.*;\\[blocked: poll] ");
    // Three threads share two CPUs.
    assert_true(microseconds(folded, "^spinner.;\\[runnable]") >
                0.25 * microseconds(folded, "^spinner"));
    return folded;
}

TEST(the_parts_of_each_thread_add_up)
{
    const char *folded = record_crowd(PERF, "-O2");
    assert_matches(folded, "^napper;.*;play;naps;.*;\\[blocked: clock_nanosleep] ");
}

TEST(they_add_up_under_ptrace_with_frame_pointers)
{
    record_crowd(PTRACE, "-O0");
}

TEST(they_add_up_on_i386_with_frame_pointers)
{
    record_crowd(PERF, "-O0" ON_X86(" -m32"));
}

static void assert_all_asleep(const char *sps, pid_t pid, int threads)
{
    shell_ok("%s record --wall -d 600ms -p %d", sps, pid);
    const char *folded = folded_report("--wall");
    assert_time(folded, ";hibernates;.*;\\[blocked: pause]$", threads * 0.5e6,
                threads * 1e6 * json_number(info_json(""), "wall_seconds"));
    assert_share(folded, ";hibernates;", 0.99, 1);
}

TEST(a_thousand_threads_that_never_wake_are_seen_and_take_little_room)
{
    build("sleepers", "-O2");
    shell_drop_privileges();
    const struct job *target = job_start("exec ./sleepers 1000");
    wait_until(matches(job_output(target), "asleep"));
    wait_until(shell("grep -L '^State:.S' /proc/%d/task/*/status", target->pid)->out[0] == '\0');
    assert_all_asleep(PERF, target->pid, 1001);
    assert_in_range(read_bytes("sps.data").size, 1, 64 * KIB);
    assert_all_asleep(PTRACE, target->pid, 1001);
}

TEST(a_stopped_process_is_blocked_where_it_stood)
{
    build("workers", "-O2");
    const struct job *target = job_start("exec ./workers");
    wait_until(matches(read_text(textf("/proc/%d/status", target->pid)), "^Threads:.[2-9]"));
    kill(target->pid, SIGSTOP);
    wait_until(shell("grep -L '^State:.T' /proc/%d/task/*/status", target->pid)->out[0] == '\0');
    shell_ok("sps record --wall -d 300ms -p %d", target->pid);
    assert_share(folded_report("--wall"), ";.*;\\[blocked: [^u]", 0.99, 1);
}

static void follow_a_family(const char *sps)
{
    shell_ok("rm -f sps.data");
    struct job *recorder =
        job_start("exec %s record --wall -- sh -c 'echo $$; sleep 600 | cat; exec sleep 600'", sps);
    await_samples(recorder, "--wall", "^sh;.*;\\[blocked: wait4]$", 1);
    await_samples(recorder, "--wall", "^cat;.*;\\[blocked: (read|splice)]$", 1);
    await_samples(recorder, "--wall", "^sleep;" ASLEEP, 1);
    pid_t sh = (pid_t)strtol(job_output(recorder), NULL, 10);
    shell_ok("kill $(pgrep -P %d sleep)", sh);
    await_samples(recorder, textf("--wall --pid %d", sh), "^sleep;" ASLEEP, 1);
    kill(sh, SIGTERM);
    job_wait(recorder);
    assert_no_match(folded_report("--wall"), "^sleep;.*wait4|^(sh|cat);.*nanosleep");
}

TEST(each_program_of_a_process_keeps_its_own_waits)
{
    build("sleepers", "-O2");
    follow_a_family(PERF);
    follow_a_family(PTRACE);
}

static void start_late(const char *sps)
{
    struct job *recording = job_start("exec %s record --wall --delay 300ms -- ./sleepers", sps);
    await_samples(recording, "--wall", "sleeper;hibernates", 1);
    kill(recording->pid, SIGTERM);
    job_wait(recording);
    assert_no_match(folded_report("--wall"), "\\[broken]");
    shell_ok("rm sps.data");
}

TEST(threads_that_fell_asleep_during_a_delay_have_their_stacks)
{
    build("sleepers", "-O2");
    start_late(PERF);
    start_late(PTRACE);
}

TEST(the_live_view_shows_waits_without_perf_events)
{
    build("sleepers", "-O2");
    shell_drop_privileges();
    const struct job *top = job_start("exec ./refuse perf sps-top --batch --wall -- ./sleepers");
    wait_until(matches(job_output(top), "\\[blocked: pause]"));
    assert_matches(job_errors(top), "using ptrace");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_ordinary_user_sees_computing_sleep_and_kernel),
        SCRATCH_TEST(with_privilege_kernel_time_has_its_stack),
        SCRATCH_TEST(under_ptrace_waits_for_a_cpu_leave_the_sleep_whole),
        SCRATCH_TEST(under_ptrace_an_ignored_signal_disturbs_no_sleep),
        SCRATCH_TEST(the_parts_of_each_thread_add_up),
        SCRATCH_TEST(they_add_up_under_ptrace_with_frame_pointers),
        SCRATCH_TEST(they_add_up_on_i386_with_frame_pointers),
        SCRATCH_TEST(a_thousand_threads_that_never_wake_are_seen_and_take_little_room),
        SCRATCH_TEST(a_stopped_process_is_blocked_where_it_stood),
        SCRATCH_TEST(each_program_of_a_process_keeps_its_own_waits),
        SCRATCH_TEST(threads_that_fell_asleep_during_a_delay_have_their_stacks),
        SCRATCH_TEST(the_live_view_shows_waits_without_perf_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
