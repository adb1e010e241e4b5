// Processes that were there before an attach, and those that stay after a launched program.
#include <signal.h>

#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

/** Returns the summary. */
static const char *record_server(const char *argument, const char *command)
{
    shell_ok("gcc -O2 $SRC/preforked.c -o app");
    shell_drop_privileges();
    const struct job *server = job_start("exec ./app %s", argument);
    wait_until(strchr(job_output(server), '\n'));
    struct job *recorder = job_start("exec %s -p %d", command, server->pid);
    wait_until(strstr(job_errors(recorder), "ready"));
    kill((pid_t)strtol(job_output(server), NULL, 10), SIGUSR1);
    wait_until(strstr(job_output(server), "done"));
    kill(recorder->pid, SIGINT);
    assert_status(job_wait(recorder), 0);
    return recorder->err;
}

static size_t thread_count(void)
{
    return (size_t)json_number(info_json(""), "threads");
}

TEST(an_attach_takes_in_running_descendants)
{
    assert_null(strstr(record_server("", RECORD_FAULTS), "left out"));
    assert_int_equal(folded_count(folded_report(""), "main;.*serve$"), 5);
    assert_int_equal(thread_count(), 3);
}

TEST(no_children_leaves_them_out)
{
    record_server("", RECORD_FAULTS " --no-children");
    assert_int_equal(json_number(info_json(""), "samples"), 0);
    assert_int_equal(thread_count(), 1);
    assert_status(shell("sps record --no-children -- true"), 2);
}

TEST(a_protected_descendant_costs_only_a_note)
{
    assert_matches(record_server("protected", RECORD_FAULTS), "descendant .* protected");
    assert_int_equal(folded_count(folded_report(""), "main;.*serve$"), 5);
    assert_int_equal(thread_count(), 3);
}

TEST(ptrace_follows_the_same_descendants)
{
    shell_ok("gcc -O2 $SRC/preforked.c -o app");
    const struct job *server = job_start("exec ./app");
    wait_until(strchr(job_output(server), '\n'));
    shell_ok("sps record --source ptrace -d 10ms -p %d", server->pid);
    assert_int_equal(thread_count(), 3);
}

TEST(sps_leaves_itself_out)
{
    shell_ok("sps record -d 10ms -p $$; true");
    assert_int_equal(thread_count(), 1);
}

TEST(a_child_that_outlives_the_command_is_named)
{
    shell_ok("cp /bin/sleep $(printf 'd\\033mon')");
    const struct job *job = shell("sps record -- sh -c './d?mon 999 & echo $!; "
                                  "until grep -q mon /proc/$!/comm; do :; done'");
    long pid = strtol(job->out, NULL, 10);
    assert_matches(job->err, textf("d\\\\x1bmon \\(pid %ld\\) outlived", pid));
    assert_matches(job->err, textf("sps record -p %ld", pid));
    assert_null(strstr(shell("sps record -- sh -c 'true & wait'")->err, "outlived"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_attach_takes_in_running_descendants),
        SCRATCH_TEST(no_children_leaves_them_out),
        SCRATCH_TEST(a_protected_descendant_costs_only_a_note),
        SCRATCH_TEST(ptrace_follows_the_same_descendants),
        SCRATCH_TEST(sps_leaves_itself_out),
        SCRATCH_TEST(a_child_that_outlives_the_command_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
