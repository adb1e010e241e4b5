// The target of the ptrace source must not notice it.
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "perf/machine.h"
#include "tests/perf/capture.h"

#define OPTIONS(...) ((struct live_options){ .method = LIVE_PTRACE, __VA_ARGS__ })

static char state_of(const struct job *job)
{
    return procfs_state((struct thread_id){ job->pid, job->pid });
}

static bool is_in_epoll_wait(const struct job *job)
{
    return state_of(job) == 'S' && strstr(job_output(job), "at 2");
}

static uint64_t times_blocked(const struct job *job)
{
    return procfs_field(read_text(textf("/proc/%d/status", job->pid)), "voluntary_ctxt_switches",
                        10, 0);
}

static void let_time_pass(struct capture *capture)
{
    uint64_t until = clock_now() + 50 * NS_PER_MS;
    wait_until(capture_read(capture)->source->read_until > until);
}

/** As on newer AArch64 kernels, where no call can then be made again. The first test finds out. */
static bool arguments_are_lost;

TEST(only_a_handled_signal_ends_a_wait)
{
    struct capture *capture = capture_launch(OPTIONS(), "say=2 await_signal");
    struct job *job = capture->job;
    wait_until(is_in_epoll_wait(job));
    uint64_t blocks = times_blocked(job);
    let_time_pass(capture);
    assert_int_equal(times_blocked(job), blocks);
    kill(job->pid, SIGWINCH);
    wait_until(matches(job_errors(job), "\n") ||
               (is_in_epoll_wait(job) && times_blocked(job) > blocks + 1));
    if (HOST_MACHINE == EM_AARCH64 && *job_errors(job)) {
        assert_matches(job_errors(job), "woken for nothing"); // not made with another argument
        arguments_are_lost = true;
        return;
    }
    kill(job->pid, SIGUSR1);
    assert_int_equal(capture_exit_status(capture), 0);
}

TEST(calls_that_wait_do_not_fail)
{
    if (arguments_are_lost)
        skip();
    // A tracer that never rests gets a CPU that it shares only while its target sleeps.
    unsigned hz = sysconf(_SC_NPROCESSORS_ONLN) > 1 ? 10000 : 997;
    struct capture *capture = capture_launch(OPTIONS(.hz = hz), "wait_briefly=1500");
    assert_int_equal(capture_exit_status(capture), 0);
    assert_true(count_events(capture, EVENT_SAMPLE, ANY) > 0);
}

TEST(endless_reads_are_not_cut_short)
{
    if (arguments_are_lost)
        skip();
    struct capture *capture = capture_launch(OPTIONS(.hz = 5000), "read_zeros=200");
    assert_int_equal(capture_exit_status(capture), 0);
    size_t in_kernel = 0;
    vector_for_each (each, &capture->events)
        in_kernel += each->event.type == EVENT_SAMPLE && each->event.sample.in_kernel;
    assert_true(in_kernel > 0);
}

TEST(every_signal_arrives)
{
    struct capture *capture = capture_launch(OPTIONS(.hz = 5000), "signal_self=500");
    assert_int_equal(capture_exit_status(capture), 0);
}

TEST(the_end_of_a_recording_wakes_no_sleeper)
{
    struct job *job = actor_start("say=1 say=2 await_signal");
    wait_until(is_in_epoll_wait(job));
    uint64_t blocks = times_blocked(job);
    struct capture *capture = capture_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    let_time_pass(capture);
    capture_stop(capture);
    assert_int_equal(times_blocked(job), blocks);
    kill(job->pid, SIGUSR1);
    assert_status(job_wait(job), 0);
}

TEST(a_thread_that_wakes_among_many_sleepers_is_found)
{
    struct job *job = actor_start("crowd=100 say=1 gate work=" FOREVER);
    wait_until(state_of(job) == 'S');
    struct capture *capture = capture_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    let_time_pass(capture);
    open_gate();
    wait_until(count_events(capture_read(capture), EVENT_SAMPLE, job->pid) > 20);
}

TEST(job_control_and_fatal_signals_pass_through)
{
    struct capture *capture = capture_launch(OPTIONS(.switches = true), "work=" FOREVER);
    struct job *job = capture->job;
    struct thread_id thread = { job->pid, job->pid };
    wait_until(count_events(capture_read(capture), EVENT_SAMPLE, ANY));
    kill(job->pid, SIGSTOP);
    uint64_t used;
    wait_until((used = procfs_cpu_ns(thread), let_time_pass(capture),
                procfs_cpu_ns(thread) == used && state_of(job) == 't'));
    assert_true(count_switches(capture, job->pid, THREAD_BLOCKED) > 0);
    size_t samples = count_events(capture, EVENT_SAMPLE, ANY);
    kill(job->pid, SIGCONT);
    wait_until(count_events(capture_read(capture), EVENT_SAMPLE, ANY) > samples);
    kill(job->pid, SIGTERM);
    assert_int_equal(capture_exit_status(capture), 128 + SIGTERM);
}

TEST(a_stopped_process_stays_stopped)
{
    struct job *job = actor_start("say=1 work=" FOREVER);
    kill(job->pid, SIGSTOP);
    wait_until(state_of(job) == 'T');
    struct capture *capture = capture_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    let_time_pass(capture);
    capture_stop(capture);
    assert_int_equal(count_events(capture, EVENT_SAMPLE, ANY), 0);
    wait_until(state_of(job) == 'T');
}

TEST(the_target_outlives_a_tracer_that_is_killed)
{
    struct job *job = actor_start("thread=" FOREVER " say=1 work=" FOREVER);
    struct thread_id thread = { job->pid, job->pid };
    for (int round = 0; round < 5; round++) {
        uint64_t blocks = times_blocked(job);
        pid_t tracer = fork();
        if (!tracer) {
            struct source *source;
            if (!live_open(&OPTIONS(.target = LIVE_PROCESSES, .ids = &job->pid, .id_count = 1,
                                    .hz = 10000),
                           &source))
                sleep(60);
            _exit(1);
        }
        wait_until(times_blocked(job) > blocks + 20);
        kill(tracer, SIGKILL);
        waitpid(tracer, NULL, 0);
        uint64_t used = procfs_cpu_ns(thread);
        wait_until(procfs_cpu_ns(thread) > used + 10 * NS_PER_MS);
    }
    assert_true(job_is_running(job));
}

static _Atomic bool kills_when_read;

/** Takes the place of libc's, to end a thread at the one moment that a test could not hit. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t tid, const struct iovec *ours, unsigned long our_count,
                         const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
    if (atomic_exchange(&kills_when_read, false)) {
        kill(tid, SIGKILL);
        while (procfs_state_is_alive(procfs_state((struct thread_id){ tid, tid })))
            sched_yield();
    }
    return syscall(SYS_process_vm_readv, tid, ours, our_count, theirs, their_count, flags);
}

TEST(a_thread_that_is_killed_during_a_stop_leaves_no_half_sample)
{
    kills_when_read = true;
    struct capture *capture = capture_launch(OPTIONS(), "work=60000");
    assert_int_equal(capture_exit_status(capture), 128 + SIGKILL);
    assert_int_equal(count_events(capture, EVENT_SAMPLE, ANY), 0);
    assert_true(capture->source->cpu_ns > 0);
}

TEST(a_second_tracer_is_told_of_the_first)
{
    struct job *job = actor_start("say=1 gate");
    struct live_options options =
        OPTIONS(.target = LIVE_PROCESSES, .ids = &job->pid, .id_count = 1, .hz = 100);
    capture_attach(options, job);
    struct source *source = NULL;
    SCOPED(error_guard) struct error *error = live_open(&options, &source);
    assert_non_null(error);
    assert_matches(error->message, "already traced by [0-9]+");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(only_a_handled_signal_ends_a_wait),
        SCRATCH_TEST(calls_that_wait_do_not_fail),
        SCRATCH_TEST(endless_reads_are_not_cut_short),
        SCRATCH_TEST(every_signal_arrives),
        SCRATCH_TEST(the_end_of_a_recording_wakes_no_sleeper),
        SCRATCH_TEST(a_thread_that_wakes_among_many_sleepers_is_found),
        SCRATCH_TEST(job_control_and_fatal_signals_pass_through),
        SCRATCH_TEST(a_stopped_process_stays_stopped),
        SCRATCH_TEST(the_target_outlives_a_tracer_that_is_killed),
        SCRATCH_TEST(a_thread_that_is_killed_during_a_stop_leaves_no_half_sample),
        SCRATCH_TEST(a_second_tracer_is_told_of_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
