// What a live recording holds of its launched program and its host.
#include <signal.h>
#include <sys/utsname.h>

#include "profile/file/reader.h"
#include "tests/support/shell.h"

static void destroy(void *profile)
{
    profile_destroy(profile);
}

static bool file_has_arguments(const char *arguments)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    error_destroy(profile_load("sps.data", &profile, NULL));
    return profile && strcmp(profile_string(profile, vector_last(&profile->processes).arguments),
                             arguments) == 0;
}

/** The program drops its first argument by an exec, waits, and ends as the second says. */
static void assert_recorded(const char *command, const char *ending, enum process_fate fate,
                            int status)
{
    write_text("app.c", "#include <signal.h>\n#include <unistd.h>\n"
                        "int main(int argc, char **argv) {\n"
                        "    if (argc == 3) execl(argv[0], argv[0], argv[2], NULL);\n"
                        "    while (access(\"stop\", F_OK)) usleep(1000);\n"
                        "    return *argv[1] == 'k' ? raise(SIGKILL) : 3;\n"
                        "}\n");
    shell_ok("rm -f stop sps.data && gcc -finstrument-functions app.c -o app");
    struct job *job = job_start("exec sps %s -- ./app first '%s'", command, ending);
    const char *arguments = textf("./app\n%s\n", ending);
    wait_until(file_has_arguments(arguments));
    write_text("stop", "");
    job_wait(job);

    struct profile *profile = NULL;
    assert_ok(profile_load("sps.data", &profile, NULL));
    keep(profile, destroy);
    assert_int_equal(profile->processes.count, 1 + 1);
    const struct profile_process *process = &vector_last(&profile->processes);
    assert_string_equal(profile_string(profile, process->arguments), arguments);
    assert_int_equal(process->parent_pid, job->pid);
    assert_int_equal(process->fate, fate);
    assert_int_equal(process->status, status);
    vector_for_each (thread, &profile->threads) {
        assert_int_equal(thread->process, 1);
        assert_in_range(thread->end, process->start, process->end);
    }
    struct utsname system;
    assert_int_equal(uname(&system), 0);
    assert_string_equal(profile_string(profile, profile->facts.host), system.nodename);
}

TEST(by_perf_events)
{
    assert_recorded("record", "exit now", FATE_EXITED, 3);
    assert_recorded("record", "kill", FATE_KILLED, SIGKILL);
}

TEST(by_ptrace)
{
    assert_recorded("record --source ptrace", "exit now", FATE_EXITED, 3);
}

TEST(in_a_trace)
{
    assert_recorded("trace", "kill", FATE_KILLED, SIGKILL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(by_perf_events),
        SCRATCH_TEST(by_ptrace),
        SCRATCH_TEST(in_a_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
