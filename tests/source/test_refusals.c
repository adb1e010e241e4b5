// `sps record` where the machine allows less than usual.
#include "tests/source/observer.h"

/** Copies the programs to where any user can run them. */
static void become_ordinary_user(void)
{
    shell_ok("cp '%s' '%s' .", ACTOR, REFUSE);
    shell_drop_privileges();
}

static const char *facts_of(const char *path)
{
    const char *facts = shell_ok("sps info --json %s", path);
    assert_matches(facts, "\"samples\": *[1-9]");
    return facts;
}

TEST(without_perf_events_ptrace_takes_over_and_says_so)
{
    become_ordinary_user();
    const struct job *job = shell("./refuse perf sps record -- ./actor child=800 quit=3");
    assert_status(job, 3);
    assert_matches(job->err, "seccomp filter refuses perf events.*using ptrace");
    assert_matches(facts_of("sps.data"), "\"source\": *\"ptrace\"");
    assert_matches(shell_ok("sps report --folded"), ";main;work;burn[; ]");
}

TEST(without_perf_events_a_library_that_replaces_another_has_its_own_names)
{
    shell_ok("for x in a b; do gcc -O2 -shared -fPIC -DFUNCTION=in_$x $SRC/swaps_libraries.c -o "
             "lib$x.so; done; gcc -O2 $SRC/swaps_libraries.c -o app");
    become_ordinary_user();
    shell_ok("./refuse perf sps record -- ./app 2000");
    const char *folded = shell_ok("sps report --folded");
    assert_matches(folded, ";use_a;.*;in_a ");
    assert_matches(folded, ";use_b;.*;in_b ");
    assert_no_match(folded, "use_a.*in_b|use_b.*in_a");
}

TEST(without_perf_events_leak_sanitizer_works)
{
    shell_ok("gcc -O2 -fsanitize=leak -pthread -I$SRC $SRC/actor.c -o sanitized");
    become_ordinary_user();
    shell_ok("./refuse perf sps record -- sh -ec 'for i in $(seq 20); do "
             "./sanitized work=20; ./sanitized thread=" FOREVER " work=20; done'");
    assert_matches(shell_ok("sps report --folded"), ";work;burn[; ]");
}

TEST(without_perf_events_a_process_that_hides_itself_keeps_its_threads)
{
    become_ordinary_user();
    const struct job *job =
        shell("./refuse perf sps record -- ./actor thread=" FOREVER " work=300 hide work=300");
    assert_matches(job->err, "protected program, and sps let go");
    assert_matches(job->err, ", 2 threads$");
}

TEST(without_a_fallback_the_cause_is_named)
{
    become_ordinary_user();
    const char *commands[] = {
        "./refuse perf sps record --source perf", "./refuse perf sps record -e page-faults",
        "ASAN_OPTIONS=detect_leaks=0 ./refuse both sps record", // LeakSanitizer needs ptrace
    };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        const struct job *job = shell("%s -- ./actor say=1", commands[i]);
        assert_status(job, 125);
        assert_matches(job->err, "seccomp filter refuses perf events");
        assert_matches(job->err, "--cap-add PERFMON");
        assert_string_equal(job->out, "");
    }
}

TEST(a_process_of_another_user_is_refused)
{
    if (geteuid())
        skip();
    struct job *target = actor_start("say=1 gate");
    become_ordinary_user();
    const char *sources[] = { "perf", "ptrace" };
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        const struct job *job = shell("sps record --source %s -p %d", sources[i], target->pid);
        assert_int_not_equal(job->status, 0);
        assert_matches(job->err, "belongs to another user \\(uid 0\\)");
    }
}

TEST(a_second_recording_makes_do_with_the_locked_memory_that_is_left)
{
    become_ordinary_user();
    // The first takes the allowance that all of a user's processes share.
    struct job *first = job_start("exec sps record -q -o first -- ./actor say=1 await_signal");
    wait_until(*job_output(first));
    const char *record = "sps record -q --source perf -- ./actor work=100";
    shell_ok("ulimit -l $((200 * $(getconf _NPROCESSORS_ONLN))); %s", record);
    facts_of("sps.data");
}

TEST(in_a_pid_namespace_ptrace_finds_orphans_and_needs_its_proc)
{
    if (shell("unshare -pf --mount-proc true")->status)
        skip();
    const char *record = "sps record -q --source ptrace --";
    shell_ok("unshare -pf --mount-proc %s sh -c '(\"$0\" work=800 &) | cat' '%s'", record, ACTOR);
    assert_matches(shell_ok("sps report --folded"), ";work;burn[; ]");
    // LeakSanitizer needs that /proc too.
    const struct job *job = shell("ASAN_OPTIONS=detect_leaks=0 unshare -pf %s true", record);
    assert_status(job, 125);
    assert_matches(job->err, "another pid namespace");
}

TEST(a_time_namespace_does_not_hold_samples_back)
{
    if (shell("unshare --time --monotonic -10 true")->status)
        skip();
    shell_ok("unshare --time --monotonic -10 --fork sps record -q -- '%s' work=100", ACTOR);
    facts_of("sps.data");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(without_perf_events_ptrace_takes_over_and_says_so),
        SCRATCH_TEST(without_perf_events_a_library_that_replaces_another_has_its_own_names),
        SCRATCH_TEST(without_perf_events_leak_sanitizer_works),
        SCRATCH_TEST(without_perf_events_a_process_that_hides_itself_keeps_its_threads),
        SCRATCH_TEST(without_a_fallback_the_cause_is_named),
        SCRATCH_TEST(a_process_of_another_user_is_refused),
        SCRATCH_TEST(a_second_recording_makes_do_with_the_locked_memory_that_is_left),
        SCRATCH_TEST(in_a_pid_namespace_ptrace_finds_orphans_and_needs_its_proc),
        SCRATCH_TEST(a_time_namespace_does_not_hold_samples_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
