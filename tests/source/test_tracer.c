// The target of the ptrace source must not notice it.
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "source/ptrace/births.h"
#include "tests/source/observer.h"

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

static void let_time_pass(struct observer *observer)
{
    uint64_t until = clock_now() + 50 * NS_PER_MS;
    wait_until(observer_read(observer)->source->read_until > until);
}

TEST(only_a_handled_signal_ends_a_wait)
{
    struct observer *observer = observer_launch(OPTIONS(), "say=2 await_signal");
    struct job *job = observer->job;
    wait_until(is_in_epoll_wait(job));
    uint64_t blocks = times_blocked(job);
    kill(job->pid, SIGWINCH);
    let_time_pass(observer);
    assert_int_equal(times_blocked(job), blocks);
    kill(job->pid, SIGUSR1);
    assert_int_equal(observer_exit_status(observer), 0);
}

TEST(time_in_the_kernel_is_sampled_without_a_stop)
{
    struct observer *observer = observer_launch(OPTIONS(), "read_zeros=200");
    assert_int_equal(observer_exit_status(observer), 0);
    uint64_t in_kernel = 0;
    vector_for_each (each, &observer->events) {
        if (each->event.type == EVENT_SAMPLE && each->event.sample.in_kernel) {
            assert_int_equal(each->event.sample.registers.size, 0);
            in_kernel += each->event.sample.weight;
        }
    }
    assert_true(2 * in_kernel > total_weight(observer));
}

TEST(every_signal_arrives)
{
    struct observer *observer = observer_launch(OPTIONS(.hz = 5000), "signal_self=500");
    assert_int_equal(observer_exit_status(observer), 0);
}

TEST(the_end_of_a_recording_wakes_no_sleeper)
{
    struct job *job = actor_start("say=1 say=2 await_signal");
    wait_until(is_in_epoll_wait(job));
    uint64_t blocks = times_blocked(job);
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    let_time_pass(observer);
    observer_stop(observer);
    assert_int_equal(times_blocked(job), blocks);
    kill(job->pid, SIGUSR1);
    assert_status(job_wait(job), 0);
}

TEST(a_thread_that_wakes_among_many_sleepers_is_found)
{
    struct job *job = actor_start("crowd=100 say=1 gate work=" FOREVER);
    wait_until(state_of(job) == 'S');
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    let_time_pass(observer);
    open_gate();
    wait_until(count_events(observer_read(observer), EVENT_SAMPLE, job->pid) > 20);
}

TEST(the_end_of_many_sleepers_is_noticed_in_the_middle_of_a_round)
{
    struct job *job = actor_start("crowd=500 say=1 gate work=10");
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    uint64_t idle_by = clock_now() + 300 * NS_PER_MS;
    wait_until(observer_read(observer)->source->read_until > idle_by);
    open_gate();
    observer_until_end(observer);
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 501);
}

TEST(job_control_and_fatal_signals_pass_through)
{
    struct observer *observer = observer_launch(OPTIONS(.switches = true), "work=" FOREVER);
    struct job *job = observer->job;
    struct thread_id thread = { job->pid, job->pid };
    wait_until(count_events(observer_read(observer), EVENT_SAMPLE, ANY));
    kill(job->pid, SIGSTOP);
    uint64_t used;
    wait_until((used = procfs_cpu_ns(thread), let_time_pass(observer),
                procfs_cpu_ns(thread) == used && state_of(job) == 'T'));
    assert_true(count_switches(observer, job->pid, THREAD_BLOCKED) > 0);
    size_t samples = count_events(observer, EVENT_SAMPLE, ANY);
    kill(job->pid, SIGCONT);
    wait_until(count_events(observer_read(observer), EVENT_SAMPLE, ANY) > samples);
    kill(job->pid, SIGTERM);
    assert_int_equal(observer_exit_status(observer), 128 + SIGTERM);
}

TEST(a_stopped_process_stays_stopped)
{
    struct job *job = actor_start("say=1 work=" FOREVER);
    kill(job->pid, SIGSTOP);
    wait_until(state_of(job) == 'T');
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    let_time_pass(observer);
    observer_stop(observer);
    assert_int_equal(count_events(observer, EVENT_SAMPLE, ANY), 0);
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
        wait_until(times_blocked(job) > blocks + 5);
        kill(tracer, SIGKILL);
        waitpid(tracer, NULL, 0);
        uint64_t used = procfs_cpu_ns(thread);
        wait_until(procfs_cpu_ns(thread) > used + 10 * NS_PER_MS);
    }
    assert_true(job_is_running(job));
}

/** Sent to the thread that is stopped, once. */
static _Atomic int signal_during_stop;

/** Takes the place of libc's, to act at the one moment that a test could not hit. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t tid, const struct iovec *ours, unsigned long our_count,
                         const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
    int signal = theirs->iov_base ? atomic_exchange(&signal_during_stop, 0) : 0;
    if (signal)
        kill(tid, signal);
    while (signal == SIGKILL && procfs_state_is_alive(procfs_state((struct thread_id){ tid, tid })))
        sched_yield();
    return syscall(SYS_process_vm_readv, tid, ours, our_count, theirs, their_count, flags);
}

static size_t count_stops(const struct observer *observer)
{
    size_t count = 0;
    vector_for_each (each, &observer->events)
        count += each->event.type == EVENT_SAMPLE && !each->event.sample.in_kernel;
    return count;
}

TEST(a_thread_that_is_killed_during_a_stop_leaves_no_half_sample)
{
    signal_during_stop = SIGKILL;
    struct observer *observer = observer_launch(OPTIONS(), "work=60000");
    assert_int_equal(observer_exit_status(observer), 128 + SIGKILL);
    assert_int_equal(count_stops(observer), 0);
    assert_true(observer->source->cpu_ns > 0);
}

TEST(an_ignored_signal_during_a_stop_fails_no_other_threads_wait)
{
    struct job *job = actor_start("awaiter say=1 work=" FOREVER);
    struct thread_id awaiter = { job->pid, other_thread(job->pid) };
    wait_until(procfs_state(awaiter) == 'S');
    signal_during_stop = SIGWINCH;
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    wait_until(count_events(observer_read(observer), EVENT_NOTE, job->pid) || *job_errors(job));
    assert_int_equal(signal_during_stop, 0);
    assert_string_equal(job_errors(job), "");
    assert_matches(find_event(observer, EVENT_NOTE, "")->event.note.cause, "left a thread alone");
    syscall(SYS_tgkill, awaiter.pid, awaiter.tid, SIGUSR1);
    assert_status(job_wait(job), 0);
}

TEST(a_thread_beside_one_that_waits_is_sampled)
{
    struct observer *observer = observer_launch(OPTIONS(), "awaiter work=" FOREVER);
    wait_until(count_stops(observer_read(observer)) > 20);
    assert_string_equal(job_errors(observer->job), "");
}

TEST(two_recordings_can_share_a_target)
{
    struct job *job = actor_start("say=1 work=" FOREVER);
    struct observer *first = observer_attach(OPTIONS(.target = LIVE_PROCESSES, .hz = 50), job);
    struct observer *second = observer_attach(OPTIONS(.target = LIVE_PROCESSES, .hz = 40), job);
    wait_until(count_stops(observer_read(first)) > 3 && count_stops(observer_read(second)) > 3);
}

TEST(a_debugger_can_take_the_target_and_that_is_told)
{
    struct job *job = actor_start("say=1 gate work=" FOREVER);
    wait_until(state_of(job) == 'S');
    struct live_options options =
        OPTIONS(.target = LIVE_PROCESSES, .ids = &job->pid, .id_count = 1, .hz = 250);
    struct observer *observer = observer_attach(options, job);
    assert_return_code(ptrace(PTRACE_SEIZE, job->pid, NULL, NULL), errno);
    open_gate();
    wait_until(count_events(observer_read(observer), EVENT_NOTE, job->pid));
    assert_matches(find_event(observer, EVENT_NOTE, "")->event.note.cause, "a debugger");

    struct source *source = NULL;
    SCOPED(error_guard) struct error *error = live_open(&options, &source);
    assert_non_null(error);
    assert_matches(error->message, "already traced by [0-9]+");

    ptrace(PTRACE_INTERRUPT, job->pid, NULL, NULL);
    waitpid(job->pid, NULL, 0);
    assert_return_code(ptrace(PTRACE_DETACH, job->pid, NULL, NULL), errno);
    size_t stops = count_stops(observer_read(observer));
    wait_until(count_stops(observer_read(observer)) > stops);
}

static bool has_found(const struct births *births, pid_t pid)
{
    vector_for_each (birth, &births->found)
        if (birth->id.tid == pid)
            return true;
    return false;
}

TEST(an_old_process_among_new_ids_is_no_birth)
{
    struct job *old = actor_start("say=1 gate");
    usleep(150 * 1000);
    SCOPED(births_deinit) struct births births = { 0 };
    births_init(&births);
    births.newest.id = old->pid - 1; // as after the ids have wrapped around
    struct job *young = actor_start("say=1 gate");
    births_look(&births);
    assert_false(has_found(&births, old->pid));
    assert_true(has_found(&births, young->pid));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(only_a_handled_signal_ends_a_wait),
        SCRATCH_TEST(time_in_the_kernel_is_sampled_without_a_stop),
        SCRATCH_TEST(every_signal_arrives),
        SCRATCH_TEST(the_end_of_a_recording_wakes_no_sleeper),
        SCRATCH_TEST(a_thread_that_wakes_among_many_sleepers_is_found),
        SCRATCH_TEST(the_end_of_many_sleepers_is_noticed_in_the_middle_of_a_round),
        SCRATCH_TEST(job_control_and_fatal_signals_pass_through),
        SCRATCH_TEST(a_stopped_process_stays_stopped),
        SCRATCH_TEST(the_target_outlives_a_tracer_that_is_killed),
        SCRATCH_TEST(a_thread_that_is_killed_during_a_stop_leaves_no_half_sample),
        SCRATCH_TEST(an_ignored_signal_during_a_stop_fails_no_other_threads_wait),
        SCRATCH_TEST(a_thread_beside_one_that_waits_is_sampled),
        SCRATCH_TEST(two_recordings_can_share_a_target),
        SCRATCH_TEST(a_debugger_can_take_the_target_and_that_is_told),
        SCRATCH_TEST(an_old_process_among_new_ids_is_no_birth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
