// -a, as root.
#include "tests/end_to_end/in_guest/guest.h"

#define RECORD "exec sps record -a " THRIFTY
#define RELAY "^runner_0;.*clone.*;start_thread;runner;run_a_leg"

TEST(idle_cpus_and_kernel_threads_have_their_stacks)
{
    struct job *recorder = start_recording(RECORD);
    await_stacks("^\\[idle\\];");
    // Each write has a worker of the kernel run on each CPU.
    job_start("while echo 1 >/proc/sys/vm/stat_refresh; do :; done");
    await_stacks("^kworker.*;worker_thread");
    const char *folded = end_recording(recorder);
    assert_nearly_all(folded, "^\\[idle\\];", "^\\[idle\\];\\[kernel\\];");
    assert_nearly_all(folded, "^kworker.*;worker_thread",
                      "^kworker[^;]*;\\[kernel\\];ret_from_fork;kthread;worker_thread");
    assert_matches(folded, "^\\[idle\\];.*;do_idle;");
    assert_no_match(folded_report("--no-idle"), "^\\[idle\\]");

    yajl_val info = info_json("");
    assert_true(json_bool(info, "whole_machine"));
    assert_true(json_number(info, "idle_seconds") > 0);
    assert_true(json_number(info, "idle_seconds") < json_number(info, "cpu_seconds"));
}

TEST(processes_that_come_and_go_keep_their_stacks_and_their_names)
{
    shell_ok("gcc -O2 -static -pthread $SRC/relay.c -o app");
    const struct job *recorder = shell(
        RECORD " -- sh -c 'for i in $(seq 25); do cp app app$i && ./app$i 1 10; done; exit 5'");
    assert_status(recorder, 5);
    assert_nearly_all(folded_report(""), ";run_a_leg", RELAY);
    const char *processes = shell_ok("sps report --processes");
    assert_matches(processes, " app1?[0-9] .*run_a_leg$");
    assert_matches(processes, " app2[0-9] .*run_a_leg$");
    assert_true(json_number(info_json(""), "processes") >= 50);
}

/** Its pids, mounts and cgroup are its own, and only it can see the program that it runs. */
static void start_container(const char *name, const char *command)
{
    job_start(
        "mkdir -p /sys/fs/cgroup/boxes/%s && echo $$ >/sys/fs/cgroup/boxes/%s/cgroup.procs && "
        "exec unshare --pid --fork --mount-proc --cgroup sh -c "
        "'mount -t tmpfs none /mnt && cp %s /mnt/app && rm %s && %s'",
        name, name, name, name, command);
}

TEST(containers_have_their_own_files_and_are_told_apart_by_cgroup)
{
    shell_ok("gcc -O2 -pthread $SRC/relay.c -o early && "
             "gcc -O2 -pthread -Drun_a_leg=other_leg $SRC/relay.c -o late");
    start_container("early", "/mnt/app >started");
    wait_until(exists("started") && *read_text("started"));
    struct job *recorder = start_recording(RECORD);
    start_container("late", "/mnt/app");
    await_stacks(RELAY);
    await_stacks(";other_leg");
    end_recording(recorder);

    const char *early = folded_report("--cgroup /boxes/early");
    assert_nearly_all(early, "_leg", RELAY);
    assert_nearly_all(folded_report("--cgroup late"), "_leg", ";start_thread;runner;other_leg");
    const char *cgroups = shell_ok("sps report --cgroups");
    assert_matches(cgroups, " /boxes/early .*run_a_leg$");
    assert_matches(cgroups, " /boxes/late +other_leg$");
}

TEST(top_lists_processes_and_functions)
{
    shell_ok("gcc -O2 -pthread $SRC/relay.c -o relay");
    job_start("exec ./relay");
    struct job *top = job_start("exec sps-top -a --no-idle --batch " THRIFTY);
    wait_until(!job_is_running(top) || (matches(job_output(top), " relay .*run_a_leg$") &&
                                        matches(job_output(top), " run_a_leg +relay$")));
    if (!job_is_running(top))
        FAIL("%s", job_errors(top));
    assert_matches(job_output(top), "the whole machine");
    assert_no_match(job_output(top), "\\[idle\\]|do_idle");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(idle_cpus_and_kernel_threads_have_their_stacks),
        SCRATCH_TEST(processes_that_come_and_go_keep_their_stacks_and_their_names),
        SCRATCH_TEST(containers_have_their_own_files_and_are_told_apart_by_cgroup),
        SCRATCH_TEST(top_lists_processes_and_functions),
    };
    return cmocka_run_group_tests(tests, require_guest, NULL);
}
