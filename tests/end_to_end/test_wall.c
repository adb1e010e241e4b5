// --wall, against what the programs know of themselves. Load only adds time that is runnable.
#include <math.h>
#include <signal.h>

#include "profile/file/reader.h"
#include "tests/support/outputs.h"
#include "tests/support/steal.h"

#define PERF "sps"
#define PTRACE "./refuse perf sps"
#define ASLEEP ".*;\\[blocked: clock_nanosleep]$"

// In microseconds.
#define THIRD 500000
#define PERF_PERIOD 1003
#define LONGEST_TICK 10000
/** A thread's CPU clock and its switch events may each count a switch, or not. */
#define LONGEST_SWITCH 50
/** Samples are of whole periods, on each of two CPUs; and under ptrace, of whole ticks. */
#define PERF_ROUNDING (2 * PERF_PERIOD)
#define PTRACE_ROUNDING (2 * LONGEST_TICK)
/** In seconds: that of /proc/stat. */
#define STEAL_STEP 0.01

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

static pid_t child_of(const struct job *recorder)
{
    return (pid_t)strtol(shell_ok("pgrep -P %d", recorder->pid), NULL, 10);
}

struct thirds {
    const char *folded;
    /** What the program says of its sleep. */
    const char *own;
    double stolen;
};

/** The program sleeps until the profile shows that it does. */
static struct thirds record_thirds(const char *sps)
{
    double stolen_before = stolen_seconds();
    struct job *recorder = job_start("exec %s record --wall -- ./waits sleep", sps);
    await_samples(recorder, "--wall", ";main;sleeps;" ASLEEP, 100000);
    kill(child_of(recorder), SIGUSR1);
    assert_int_equal(job_wait(recorder)->status, 0);
    return (struct thirds){ folded_report("--wall"), job_output(recorder),
                            1e6 * (stolen_seconds() - stolen_before + STEAL_STEP) };
}

/** For time that comes in samples of `step` microseconds. */
static void assert_third(const struct thirds *thirds, const char *pattern, double step)
{
    assert_count((uint64_t)(microseconds(thirds->folded, pattern) / step), 0.98 * THIRD / step,
                 (1.02 * THIRD + thirds->stolen) / step);
}

static struct thirds record_exact_thirds(void)
{
    struct thirds thirds = record_thirds(PERF);
    assert_time(thirds.folded, ";main;sleeps;.*nanosleep;(.*;)?\\[(blocked|runnable)",
                microseconds(thirds.own, "blocked") - thirds.stolen,
                microseconds(thirds.own, "^sleep;"));
    assert_third(&thirds, ";main;computes(;[^[]*)?$", PERF_PERIOD);
    return thirds;
}

TEST(an_ordinary_user_sees_computing_sleep_and_kernel)
{
    build("waits", "-O2");
    shell_drop_privileges();
    struct thirds thirds = record_exact_thirds();
    assert_third(&thirds, ";\\[kernel]$", LONGEST_TICK);
    assert_third(&thirds, ";\\[(kernel|unsampled)]$", PERF_PERIOD);
}

TEST(with_privilege_kernel_time_and_waits_have_their_stacks)
{
    build("waits", "-O2");
    struct thirds thirds = record_exact_thirds();
    if (!json_bool(info_json(""), "kernel_sampled"))
        skip();
    assert_third(&thirds, ";main;calls_kernel;.*\\[kernel]$", PERF_PERIOD);
    if (getuid() == 0)
        assert_likely_share(folded_report(""), ";calls_kernel;.*;\\[kernel];.*vfs_read", 0.48, 0.5);
    if (shell("cat /proc/self/stack")->status == 0)
        assert_stack_at(thirds.folded, ASLEEP,
                        ";sleeps;.*;hrtimer_nanosleep;"
                        "(.*;)?\\[blocked");
}

TEST(under_ptrace_sleep_and_kernel_are_told_apart)
{
    build("waits", "-O2");
    shell_drop_privileges();
    struct thirds thirds = record_thirds(PTRACE);
    assert_stack_at(thirds.folded, "\\[blocked: clock_nanosleep", ";main;sleeps;");
    assert_third(&thirds, "^waits;\\[kernel]$", LONGEST_TICK);
}

TEST(waits_of_microseconds_have_their_own_stack)
{
    build("ping_pong", "-O2");
    shell_drop_privileges();
    struct job *recorder = job_start("exec sps record --wall -- ./ping_pong");
    await_samples(recorder, "--wall", ";main;asks;.*\\[blocked: read]$", 100000);
    await_samples(recorder, "--wall", ";main;sleeps;" ASLEEP, 1);
    kill(child_of(recorder), SIGUSR1);
    job_wait(recorder);
    const char *folded = folded_report("--wall");
    assert_time(folded, ";main;sleeps;" ASLEEP, 1, microseconds(job_output(recorder), "slept"));
    assert_stack_at(folded, "^ping_pong;.*;main;.*\\[blocked: read", ";main;asks;");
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

static const char *const crowd[] = { "spinner1", "spinner2", "spinner3", "locker1", "locker2",
                                     "waiter",   "writer",   "reader",   "poller",  "napper" };

static void await_crowd(const struct job *recorder)
{
    static const char *const waits[] = {
        "^locker.;.*;play;locks;.*mutex_lock.*;\\[blocked: futex]$",
        "^waiter;.*;play;awaits;.*cond_wait.*;\\[blocked: futex]$",
        "^reader;.*;play;reads;.*;\\[blocked: read]$",
        "^poller;.*;play;polls;.*;\\[blocked: poll]$",
        "^napper;.*;play;naps;.*;\\[blocked: clock_nanosleep]$",
        "^spinner.;.*;play;.*burn;\\[runnable]$", // three threads share two CPUs
    };
    for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
        await_samples(recorder, "--wall", waits[i], 50000);
    kill(child_of(recorder), SIGUSR1);
    for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
        await_samples(recorder, "--wall", textf("^%s;.*\\[blocked: pause]$", crowd[i]), 1);
}

/** In microseconds. The recording goes on while the kernel tears the process down. */
static double life_of(const struct profile *profile, const char *name)
{
    vector_for_each (thread, &profile->threads)
        if (!strcmp(profile_string(profile, thread->name), name))
            return (double)((thread->end ?: profile->facts.wall_ns) - thread->start) / 1000;
    return 0;
}

static void record_crowd(const char *sps, const char *build_options, double rounding)
{
    build("crowd", build_options);
    shell_drop_privileges();
    double stolen_before = stolen_seconds();
    struct job *recorder = job_start("exec %s record --wall -- ./crowd held", sps);
    await_crowd(recorder);
    kill(recorder->pid, SIGTERM);
    const char *own = job_output(job_wait(recorder));
    double stolen = 1e6 * (stolen_seconds() - stolen_before + STEAL_STEP);

    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load("sps.data", &profile, NULL));
    const char *folded = folded_report("--wall");
    for (size_t i = 0; i < ARRAY_SIZE(crowd); i++) {
        // At each switch, the kernel may hand a period that has begun to another thread.
        double turns = microseconds(own, textf("^turns of %s;", crowd[i]));
        double error = rounding + LONGEST_SWITCH * turns + 6 * PERF_PERIOD * sqrt(turns);
        const char *thread = textf("^%s;", crowd[i]);
        double life = life_of(profile, crowd[i]);
        assert_time(folded, thread, life - rounding, life + error);
        double running = microseconds(own, textf("^cpu of %s;", crowd[i]));
        double shown = microseconds(folded, thread) -
                       microseconds(folded, textf("%s.*\\[(runnable|blocked)", thread));
        if (shown < running - error || shown > running + error + stolen)
            FAIL("%s ran for another time than it says:\n%s%s", crowd[i], own, folded);
    }
}

TEST(the_parts_of_each_thread_add_up)
{
    record_crowd(PERF, "-O2", PERF_ROUNDING);
}

TEST(they_add_up_under_ptrace_with_frame_pointers)
{
    record_crowd(PTRACE, "-O0", PTRACE_ROUNDING);
}

TEST(they_add_up_on_i386_with_frame_pointers)
{
    record_crowd(PERF, "-O0" ON_X86(" -m32"), PERF_ROUNDING);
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

TEST(waits_have_their_stacks_even_if_the_duration_is_over_before_the_first_step)
{
    build("sleepers", "-O2");
    const struct job *target = job_start("exec ./sleepers 2");
    wait_until(matches(job_output(target), "asleep"));
    wait_until(shell("grep -L '^State:.S' /proc/%d/task/*/status", target->pid)->out[0] == '\0');
    const char *commands[] = { PERF, PTRACE };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        shell_ok("%s record --wall -d 1us -p %d", commands[i], target->pid);
        const char *folded = folded_report("--wall");
        assert_matches(folded, ";hibernates;.*;\\[blocked: pause]");
        assert_no_match(folded, "blocked: unknown");
    }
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
        SCRATCH_TEST(with_privilege_kernel_time_and_waits_have_their_stacks),
        SCRATCH_TEST(under_ptrace_sleep_and_kernel_are_told_apart),
        SCRATCH_TEST(waits_of_microseconds_have_their_own_stack),
        SCRATCH_TEST(under_ptrace_an_ignored_signal_disturbs_no_sleep),
        SCRATCH_TEST(the_parts_of_each_thread_add_up),
        SCRATCH_TEST(they_add_up_under_ptrace_with_frame_pointers),
        SCRATCH_TEST(they_add_up_on_i386_with_frame_pointers),
        SCRATCH_TEST(a_thousand_threads_that_never_wake_are_seen_and_take_little_room),
        SCRATCH_TEST(waits_have_their_stacks_even_if_the_duration_is_over_before_the_first_step),
        SCRATCH_TEST(a_stopped_process_is_blocked_where_it_stood),
        SCRATCH_TEST(each_program_of_a_process_keeps_its_own_waits),
        SCRATCH_TEST(threads_that_fell_asleep_during_a_delay_have_their_stacks),
        SCRATCH_TEST(the_live_view_shows_waits_without_perf_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
