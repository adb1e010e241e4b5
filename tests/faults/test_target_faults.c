// What the target does to a recording: it crashes, execs, changes its user, or loses its files.
#include <signal.h>
#include <sys/stat.h>

#include "tests/faults/ordeal.h"

static const struct way ways[] = {
    { "sps record --source perf", KEEPS_ALL, false },
    { "sps record --source perf", KEEPS_ALL, true },
    { "sps record --source ptrace", KEEPS_ALL, false },
    { "sps record --source ptrace", KEEPS_ALL, true },
    { "sps trace", KEEPS_ALL, false },
};

static struct job *begin_recording(const struct way *way, const char *argument)
{
    struct job *job = start_recording("ulimit -c 0; exec", way, argument);
    await_profile_of("sps.data", "work");
    return job;
}

TEST(a_crash_leaves_a_whole_profile)
{
    for_some_ways (way, ways, 2) {
        begin_round();
        struct job *job = begin_recording(way, "crash");
        write_text("stop", "");
        assert_status(job_wait(job), way->attaches ? 0 : 128 + SIGSEGV);
        assert_true(load("sps.data")->facts.finished);
    }
}

TEST(a_flight_recorder_keeps_what_led_to_a_crash)
{
    begin_round();
    struct job *job = job_start("ulimit -c 0; exec sps record --keep-last 1m -- ./app crash");
    await_pulse(30);
    write_text("stop", "");
    assert_status(job_wait(job), 128 + SIGSEGV);
    assert_true(count_in(load("sps.data"), "work"));
}

TEST(an_exec_is_followed)
{
    for_some_ways (way, ways, 0) {
        begin_round();
        shell_ok("objcopy -g --redefine-sym work=next_work %s next", program_for(way));
        struct job *job = begin_recording(way, "exec");
        write_text("stop", "");
        await_profile_of("sps.data", "next_work");
        assert_survives();
        assert_status(job_wait(job), way->attaches ? 0 : SURVIVOR_STATUS);
        assert_no_match(shell_ok("sps info"), "setuid");
    }
}

/** Makes ./next a setuid program of another user's. Later commands run as nobody. */
static void plant_setuid_program(void)
{
    begin_round();
    if (geteuid() != 0 || matches(shell_ok("findmnt -no OPTIONS -T ."), "nosuid") ||
        matches(read_text("/proc/self/status"), "^NoNewPrivs:\t1"))
        skip();
    shell_ok("cp app next; cp --remove-destination next app; touch pulse; chmod 666 pulse");
    shell_drop_privileges();
    assert_false(chown("next", 65533, 65533) || chmod("next", 04755) || chmod(".", 0777));
}

TEST(a_setuid_program_runs_on_and_the_profile_says_why_it_ends)
{
    for_some_ways (way, ways, 0) {
        if (!strstr(way->command, "perf"))
            continue;
        plant_setuid_program();
        struct job *job = begin_recording(way, "exec");
        write_text("stop", "");
        wait_until(load("sps.data")->facts.finished);
        assert_survives();
        assert_matches(job_wait(job)->err, "setuid");
        assert_matches(shell_ok("sps info"), "setuid");
        assert_string_equal(shell_ok("stat -c %%u survived"), "65533\n");
    }
}

TEST(under_ptrace_a_setuid_program_gains_its_privileges_too)
{
    plant_setuid_program();
    struct job *job = job_start("exec sps record --source ptrace -- ./next");
    wait_until(matches(shell("sps info")->out, "setuid.* let go"));
    write_text("stop", "");
    assert_status(job_wait(job), SURVIVOR_STATUS);
    assert_string_equal(shell_ok("stat -c %%u survived"), "65533\n");
}

/** Through the loader, as the kernel keeps writers from a program that it started itself. */
static struct job *record_a_copy(const struct way *way)
{
    begin_round();
    return job_start("cp traced copy; ulimit -c 0; "
                     "exec %s -- \"$(readelf -l copy | grep -o '/lib[^]]*')\" ./copy",
                     way->command);
}

static bool has_names_or_their_cause(const struct profile *profile)
{
    vector_for_each (note, &profile->notes)
        if (strcmp(profile_module_name(profile, note->module), "copy") == 0)
            return true;
    return count_in(profile, "work");
}

TEST(a_mapped_file_may_be_cut_short)
{
    for_some_ways (way, ways, 0) {
        if (way->attaches)
            continue;
        // The program keeps what it needs; sps loses the symbols and the DWARF.
        struct job *job = record_a_copy(way);
        await_pulse(1);
        shell_ok("truncate -s $((0x$(readelf -SW copy | "
                 "sed -n 's/.* .comment  *[A-Z]*  *[0-9a-f]*  *\\([0-9a-f]*\\).*/\\1/p'))) copy");
        wait_until(exists("sps.data") && has_names_or_their_cause(load("sps.data")));
        assert_survives();
        assert_status(job_wait(job), SURVIVOR_STATUS);
        assert_true(load("sps.data")->facts.finished);

        // The program loses its code, and dies of that as it would without sps.
        job = record_a_copy(way);
        await_profile_of("sps.data", "work");
        assert_return_code(truncate("copy", 0), 0);
        assert_status(job_wait(job), 128 + SIGBUS);
        assert_true(load("sps.data")->facts.finished);
    }
}

/**
 * The first target ends, and a stranger gets its pid while the second keeps the recording going.
 * sps is stopped meanwhile, or a new thread of its own could get that pid.
 */
#define REUSE_A_PID                                                                                \
    "mkdir first second; cp app stranger\n"                                                        \
    "(cd first; exec ../app) & first=$!\n"                                                         \
    "(cd second; exec ../app) & second=$!\n"                                                       \
    "until [ -s first/pulse -a -s second/pulse ]; do sleep 0.01; done\n"                           \
    "\"$@\" -p $first,$second 2>messages & sps=$!\n"                                               \
    "until grep -q ready messages; do sleep 0.01; done\n"                                          \
    "[ -z $UNSEEN ] || kill -STOP $sps\n"                                                          \
    "touch first/stop; wait $first; sleep 0.02; kill -STOP $sps; sleep 0.02\n"                     \
    "echo $((first - 1)) >/proc/sys/kernel/ns_last_pid\n"                                          \
    "./stranger & [ $! = $first ] || exit 3; [ $UNSEEN ] || kill -CONT $sps\n"                     \
    "until [ -s pulse ] && [ $(stat -c %s pulse) -gt 60 ]; do sleep 0.01; done\n"                  \
    "kill -CONT $sps; grep TracerPid /proc/$first/status\n"                                        \
    "touch second/stop; wait $sps; status=$?; cat messages >&2; exit $status\n"

TEST(a_stranger_with_the_pid_of_a_target_is_left_alone)
{
    // ns_last_pid belongs to the namespace.
    if (shell("unshare -pf --mount-proc sh -c 'echo 9 >/proc/sys/kernel/ns_last_pid'")->status)
        skip();
    static const char *const commands[] = {
        "sh script sps record --plan threads",
        "sh script sps record --plan busy --wall",
        "sh script sps record --source ptrace --wall",
        "env UNSEEN=1 sh script sps record --source ptrace --wall",
    };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        begin_round();
        write_text("script", REUSE_A_PID);
        const char *said = shell_ok("unshare -pf --kill-child --mount-proc %s", commands[i]);
        assert_matches(said, "^TracerPid:\t0$");
        const struct profile *profile = load("sps.data");
        assert_int_equal(profile->threads.count, 2);
        vector_for_each (thread, &profile->threads)
            assert_string_equal(profile_string(profile, thread->name), "app");
        assert_no_match(shell_ok("sps info"), "setuid");
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_crash_leaves_a_whole_profile),
        SCRATCH_TEST(a_flight_recorder_keeps_what_led_to_a_crash),
        SCRATCH_TEST(an_exec_is_followed),
        SCRATCH_TEST(a_setuid_program_runs_on_and_the_profile_says_why_it_ends),
        SCRATCH_TEST(under_ptrace_a_setuid_program_gains_its_privileges_too),
        SCRATCH_TEST(a_mapped_file_may_be_cut_short),
        SCRATCH_TEST(a_stranger_with_the_pid_of_a_target_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
