// An ordinary user on Debian's kernel, whose own patch refuses perf events by default.
#include "tests/end_to_end/in_guest/guest.h"

#define CHAIN "^app;_start;.*main;outer;inner;burn"

TEST(the_setting_is_debians_default_and_doctor_names_it)
{
    assert_string_equal(shell_ok("cat /proc/sys/kernel/perf_event_paranoid"), "3\n");
    shell_drop_privileges();
    const char *findings = shell("sps doctor")->out;
    assert_matches(findings, "^perf_event_paranoid: 3$");
    assert_matches(findings, "sudo sysctl kernel.perf_event_paranoid=2");
}

TEST(a_launched_program_is_sampled_through_ptrace)
{
    shell_ok("gcc -O2 -DTURNS=50000000 $SRC/chain.c -o app");
    shell_drop_privileges();
    const struct job *recorder = shell("sps record " THRIFTY " -- ./app");
    assert_status(recorder, 0);
    assert_matches(recorder->err, "perf_event_paranoid is 3");
    assert_string_equal(json_string(info_json(""), "source"), "ptrace");
    const char *folded = folded_report("");
    assert_nearly_all(folded, ";burn", CHAIN);
    assert_share(folded, CHAIN, 0.5, 1); // emulating the dynamic linker takes the rest
}

TEST(so_is_one_that_runs_already)
{
    shell_ok("gcc -O2 -pthread $SRC/workers.c -o app");
    shell_drop_privileges();
    struct job *target = job_start("exec ./app");
    wait_until(*job_output(target));
    struct job *recorder = start_recording(textf("exec sps record " THRIFTY " -p %d", target->pid));
    await_stacks("^first;.*;burn");
    await_stacks("^second;.*;burn");
    const char *folded = end_recording(recorder);
    assert_string_equal(json_string(info_json(""), "source"), "ptrace");
    assert_nearly_all(folded, "^first;", "^first;.*clone.*;start_thread;first_work");
    assert_nearly_all(folded, "^second;", "^second;.*clone.*;start_thread;second_work");
    write_text("stop", "");
    assert_status(job_wait(target), 7);
}

TEST(cap_perfmon_does_not_lift_it)
{
    const char *run = "setpriv --reuid 65534 --inh-caps +perfmon --ambient-caps +perfmon ./sps";
    shell_ok("cp \"$(command -v sps)\" . && chmod 777 .");
    assert_matches(shell("%s doctor", run)->out, "sudo sysctl kernel.perf_event_paranoid=2");
    assert_matches(shell("%s record -a -d 1s", run)->err, "perf_event_paranoid is 3");
}

TEST(the_whole_machine_is_refused_with_a_remedy)
{
    shell_drop_privileges();
    const struct job *recorder = shell("sps record -a -d 1s");
    assert_status(recorder, 1);
    assert_matches(recorder->err, "perf_event_paranoid is 3");
    assert_matches(recorder->err, "sudo");
    assert_false(exists("sps.data"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_setting_is_debians_default_and_doctor_names_it),
        SCRATCH_TEST(a_launched_program_is_sampled_through_ptrace),
        SCRATCH_TEST(so_is_one_that_runs_already),
        SCRATCH_TEST(cap_perfmon_does_not_lift_it),
        SCRATCH_TEST(the_whole_machine_is_refused_with_a_remedy),
    };
    return cmocka_run_group_tests(tests, require_guest, NULL);
}
