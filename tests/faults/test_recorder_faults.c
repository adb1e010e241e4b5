// What befalls sps itself while it records: signals, and a lack of room, readers or resources.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "tests/faults/ordeal.h"

static const struct way ways[] = {
    { "sps record --source perf", KEEPS_ALL, false },
    { "sps record --source perf", KEEPS_ALL, true },
    { "sps record --source ptrace", KEEPS_ALL, false },
    { "sps record --source ptrace", KEEPS_ALL, true },
    { "sps record --source perf --keep-last 1m", KEEPS_LAST, true },
    { "sps record --source ptrace --keep-last 1m", KEEPS_LAST, false },
    { "sps record --source perf --rotate 1m", KEEPS_PERIODS, false },
    { "sps record --source ptrace --rotate 1m", KEEPS_PERIODS, true },
    { "sps trace", KEEPS_ALL, false },
    { "sps-top --source perf --batch --interval 50ms", KEEPS_NOTHING, true },
    { "sps-top --source ptrace --batch --interval 50ms", KEEPS_NOTHING, true },
};

static bool has_begun(const struct way *way, const struct job *job)
{
    if (way->keeping == KEEPS_NOTHING)
        return *job_output(job);
    return way->keeping == KEEPS_ALL ? exists("sps.data") : matches(job_errors(job), "ready");
}

static struct job *begin_recording(const char *prefix, const struct way *way)
{
    begin_round();
    struct job *job = start_recording(prefix, way, "");
    wait_until(has_begun(way, job));
    await_pulse(10);
    return job;
}

static void assert_whole(const struct way *way)
{
    if (way->keeping != KEEPS_NOTHING)
        assert_true(load(first_file_of(way))->facts.finished);
}

TEST(a_signal_leaves_a_whole_profile)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
    uint64_t seed = 5;
    for_some_ways (way, ways, 1) {
        size_t chosen = random_below(&seed, ARRAY_SIZE(signals));
        for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
            if (i != chosen && !campaign_is_whole())
                continue;
            struct job *job = begin_recording("exec", way);
            kill(job->pid, signals[i]);
            assert_status(job_wait(job), way->attaches ? 0 : 128 + signals[i]);
            assert_whole(way);
            if (way->attaches)
                assert_survives();
        }
    }
}

TEST(a_second_ctrl_c_does_not_wait_for_names)
{
    for_some_ways (way, ways, 0) {
        struct job *job = begin_recording(PRELOADING "STALL_THREAD=sps:names", way);
        wait_until(exists("injected"));
        if (way->keeping != KEEPS_NOTHING) {
            kill(-job->pid, SIGINT);
            wait_until(matches(job_errors(job), "reading names"));
        }
        kill(job->pid, SIGINT);
        assert_status(job_wait(job), way->attaches ? 0 : 128 + SIGINT);
        assert_whole(way);
        if (way->attaches)
            assert_survives();
        if (way->keeping == KEEPS_NOTHING)
            continue;
        assert_matches(shell_ok("sps info %s", first_file_of(way)), "names are missing");
        shell_ok("sps symbolize %s", first_file_of(way));
        assert_true(count_in(load(first_file_of(way)), "live"));
    }
}

TEST(a_period_that_cannot_wait_for_names_says_so)
{
    const struct way way = { "sps record --source perf --rotate 500ms", KEEPS_PERIODS, false };
    struct job *job = begin_recording(PRELOADING "STALL_THREAD=sps:names", &way);
    wait_until(exists("sps.data.1"));
    assert_matches(shell_ok("sps info sps.data.1"), "names are missing: sps was still reading");
    kill(-job->pid, SIGKILL);
    shell_ok("sps symbolize sps.data.1");
    assert_true(count_in(load("sps.data.1"), "live"));
}

TEST(a_stopped_recorder_does_not_stop_the_target)
{
    for_some_ways (way, ways, 0) {
        struct job *job = begin_recording("exec", way);
        kill(job->pid, SIGSTOP);
        await_pulse(10);
        kill(job->pid, SIGCONT);
        assert_survives();
        assert_status(job_wait(job), way->attaches ? 0 : SURVIVOR_STATUS);
        assert_whole(way);
    }
}

TEST(a_stopped_trace_goes_on_by_itself)
{
    struct job *job = begin_recording("exec", &(struct way){ "sps trace", KEEPS_ALL, false });
    uint64_t reach = load("sps.data")->facts.wall_ns;
    kill(job->pid, SIGSTOP);
    wait_until(load("sps.data")->facts.wall_ns > reach + NS_PER_SECOND);
    assert_survives();
}

TEST(what_a_stopped_recorder_missed_is_counted)
{
    struct job *job = begin_recording(
        "exec", &(struct way){ "sps record --source perf -F 4999", .attaches = true });
    kill(job->pid, SIGSTOP);
    await_cpu_time(attached_pid(), 200);
    kill(job->pid, SIGCONT);
    assert_survives();
    assert_matches(job_wait(job)->err, "samples lost");
    assert_true(load("sps.data")->facts.lost_samples[MAIN_MEASURE] > 0);
}

/** A file system of one page, which sps alone sees. */
#define ON_A_SMALL_DISK                                                                            \
    "mkdir disk; exec unshare -m sh -c 'mount -t tmpfs -o size=4k none disk && \"$@\"; "           \
    "status=$?; cp -r disk copy; exit $status' sh"

TEST(a_full_disk_keeps_what_fitted)
{
    if (shell("unshare -m mount -t tmpfs none .")->status != 0)
        skip();
    static const struct way filling[] = {
        { "sps record --source perf -o disk/p", KEEPS_ALL, true },
        { "sps record --source ptrace -o disk/p", KEEPS_ALL, false },
        { "sps trace -o disk/p", KEEPS_ALL, false },
        { "sps record --rotate 100ms -o disk/p", KEEPS_PERIODS, false },
    };
    for_some_ways (way, filling, 0) {
        begin_round();
        struct job *job = start_recording(ON_A_SMALL_DISK, way, "");
        wait_until(matches(job_errors(job), "cannot write disk/p.*No space left") &&
                   (way->keeping == KEEPS_ALL || matches(job_errors(job), "wrote|kept the unf")));
        assert_survives();
        assert_status(job_wait(job), way->attaches ? EXIT_FAILURE : OWN_FAILURE);
        const char *left = shell_ok("printf %%s copy/*");
        assert_matches(left, "^copy/p(\\.[0-9]+(\\.part)?)?$");
        const struct profile *profile = load(left);
        assert_int_equal(profile->facts.finished, matches(left, "[0-9]$"));
        assert_true(profile->facts.finished || profile->samples.count || profile->call_sums.count);
    }
}

TEST(a_dump_that_fails_leaves_the_recording_and_the_earlier_file)
{
    begin_round();
    write_text("sps.data", "earlier");
    struct job *job = job_start("exec sps record --keep-last 1m -- ./app");
    await_pulse(100);
    shell_ok("prlimit --pid %d --fsize=400:", job->pid);
    kill(job->pid, SIGUSR2);
    wait_until(matches(job_errors(job), "cannot write sps.data.1"));
    assert_string_equal(shell_ok("ls sps.*"), "sps.data\n");
    shell_ok("prlimit --pid %d --fsize=unlimited:", job->pid);
    assert_survives();
    assert_status(job_wait(job), OWN_FAILURE);
    assert_true(count_in(load("sps.data"), "work"));
    assert_string_equal(read_text("sps.data.old"), "earlier");
}

TEST(a_closed_pipe_ends_the_recording_alone)
{
    static const struct way piping[] = {
        { "sps record --source perf -o -", KEEPS_ALL, false },
        { "sps record --source ptrace -o -", KEEPS_ALL, true },
        { "sps trace -o -", KEEPS_ALL, false },
        { "sps-top --source ptrace --batch --interval 50ms", KEEPS_NOTHING, true },
    };
    for_some_ways (way, piping, 0) {
        begin_round();
        struct job *job =
            start_recording("mkfifo pipe; head -c 100 <pipe >part & exec >pipe", way, "");
        wait_until(matches(job_errors(job), "Broken pipe") || !job_is_running(job));
        assert_survives();
        job_wait(job);
        if (way->keeping == KEEPS_NOTHING) {
            assert_status(job, 0);
        } else {
            assert_status(job, way->attaches ? EXIT_FAILURE : OWN_FAILURE);
            assert_false(load("part")->facts.finished);
        }
    }
}

static const char *const writers[] = { "sps record", "sps trace" };

TEST(a_signal_ends_the_wait_for_a_reader)
{
    shell_ok("mkfifo pipe");
    for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
        assert_status(shell("exec timeout 0.3 %s -o pipe -- true", writers[i]), 124);
}

static bool has_room(int fd)
{
    return poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 0);
}

TEST(a_signal_ends_the_wait_for_a_reader_that_has_stopped)
{
    for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
        shell_ok("rm -f pipe ran; mkfifo pipe");
        SCOPED(fd_guard) int fd = open("pipe", O_RDWR | O_NONBLOCK | O_CLOEXEC);
        struct job *job = job_start("exec %s -o pipe -- sh -c ': >ran; exec sleep 60'", writers[i]);
        wait_until(exists("ran"));
        while (has_room(fd))
            assert_true(write(fd, (char[PIPE_BUF]){ 0 }, PIPE_BUF) > 0 || errno == EAGAIN);
        // The first may be taken before sps writes again.
        wait_until(kill(job->pid, SIGTERM) == 0 && matches(job_errors(job), "reader has stopped"));
        assert_status(job_wait(job), OWN_FAILURE);
    }
}

TEST(nobody_has_to_read_the_messages)
{
    for_some_ways (way, ways, 2) {
        if (way->attaches)
            continue;
        begin_round();
        struct job *job =
            start_recording("mkfifo pipe; true <pipe & exec 2>pipe; wait; exec", way, "brief");
        assert_status(job_wait(job), SURVIVOR_STATUS);
        assert_whole(way);
    }
}

static bool has_output(int terminal)
{
    char byte;
    return read(terminal, &byte, 1) == 1;
}

TEST(a_terminal_that_closes_leaves_the_profile_whole)
{
    static const struct way watching[] = {
        { "sps record --source perf", KEEPS_ALL, true },
        { "sps record --source ptrace --keep-last 1m", KEEPS_LAST, true },
        { "sps-top --source perf", KEEPS_NOTHING, true },
        { "sps-top --source ptrace", KEEPS_NOTHING, true },
    };
    static int terminal;
    for_some_ways (way, watching, 0) {
        begin_round();
        struct job *job = start_recording(on_terminal(&terminal), way, "");
        wait_until(has_output(terminal));
        close(take_fd(&terminal));
        assert_in_range(job_wait(job)->status, 0, way->keeping == KEEPS_NOTHING);
        assert_survives();
        assert_whole(way);
    }
}

TEST(ctrl_z_and_fg_work_on_a_launched_program_under_ptrace)
{
    static int terminal;
    begin_round();
    write_text("script", "sps record --source ptrace -- ./app\n"
                         "sleep 0.5; jobs >jobs; fg; echo $? >status\n");
    struct job *job = job_start("%s bash -m script", on_terminal(&terminal));
    await_pulse(10);
    assert_int_equal(write(terminal, "\x1a", 1), 1);
    wait_until(exists("jobs") && *read_text("jobs"));
    assert_matches(read_text("jobs"), "Stopped");
    assert_survives();
    job_wait(job);
    assert_string_equal(read_text("status"), "7\n");
}

TEST(each_limit_on_descriptors_gives_a_profile_or_its_cause)
{
    uint64_t seed = 6;
    for_some_ways (way, ways, 0) {
        for (int limit = 4; limit < 32; limit++) {
            if (!campaign_is_whole() && random_below(&seed, 32))
                continue;
            begin_round();
            const char *end = way->keeping == KEEPS_NOTHING ? "-n 1"
                              : way->attaches               ? "-d 20ms"
                                                            : "";
            struct way brief = { textf("%s %s", way->command, end), way->keeping, way->attaches };
            struct job *job = start_recording(textf("exec prlimit --nofile=%d", limit), &brief,
                                              way->attaches ? "" : "brief");
            const char *complaint = judge(&brief, job);
            if (complaint || (has_failed(job) && !matches(job->err, "open files|descriptors")))
                FAIL("%s with %d descriptors: %s\n%s", way->command, limit, complaint ?: "",
                     job_errors(job));
        }
    }
}

TEST(no_locked_memory_still_gives_a_profile)
{
    begin_round();
    shell_ok("cp --remove-destination \"$(readlink app)\" app");
    shell_become_new_user();
    const struct job *target = job_start("exec ./app");
    await_pulse(1);
    // The rings shrink to what the kernel allows each user anyway; else ptrace takes over.
    const struct job *job = shell("ulimit -l 0; exec sps record -F 99 -d 100ms -p %d", target->pid);
    assert_status(job, 0);
    assert_true(load("sps.data")->facts.finished);
    assert_survives();
}

TEST(a_period_that_cannot_be_written_leaves_its_part)
{
    const struct way way = { "sps record -q --source perf --rotate 1m", KEEPS_PERIODS, true };
    begin_round();
    struct job *job = start_recording("exec", &way, "");
    await_profile_of("sps.data.1.part", "live");
    shell_ok("prlimit --pid %d --fsize=400:", job->pid);
    assert_survives();
    assert_status(job_wait(job), EXIT_FAILURE);
    assert_matches(job->err, "kept the unfinished sps.data.1.part");
    assert_true(count_in(load("sps.data.1.part"), "live"));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else // sps waits for ten seconds
        cmocka_set_skip_filter("a_period_that_cannot_wait_*");
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_signal_leaves_a_whole_profile),
        SCRATCH_TEST(a_second_ctrl_c_does_not_wait_for_names),
        SCRATCH_TEST(a_period_that_cannot_wait_for_names_says_so),
        SCRATCH_TEST(a_stopped_recorder_does_not_stop_the_target),
        SCRATCH_TEST(a_stopped_trace_goes_on_by_itself),
        SCRATCH_TEST(what_a_stopped_recorder_missed_is_counted),
        SCRATCH_TEST(a_full_disk_keeps_what_fitted),
        SCRATCH_TEST(a_dump_that_fails_leaves_the_recording_and_the_earlier_file),
        SCRATCH_TEST(a_closed_pipe_ends_the_recording_alone),
        SCRATCH_TEST(a_signal_ends_the_wait_for_a_reader),
        SCRATCH_TEST(a_signal_ends_the_wait_for_a_reader_that_has_stopped),
        SCRATCH_TEST(nobody_has_to_read_the_messages),
        SCRATCH_TEST(a_terminal_that_closes_leaves_the_profile_whole),
        SCRATCH_TEST(ctrl_z_and_fg_work_on_a_launched_program_under_ptrace),
        SCRATCH_TEST(each_limit_on_descriptors_gives_a_profile_or_its_cause),
        SCRATCH_TEST(no_locked_memory_still_gives_a_profile),
        SCRATCH_TEST(a_period_that_cannot_be_written_leaves_its_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
