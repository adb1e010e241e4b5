// A machine with eight CPUs, of which number 3 is offline.
#include "perf/open/cpus.h"
#include "tests/end_to_end/in_guest/guest.h"

#define THREADS 500
#define RELAY "^runner_[0-9]+;.*clone.*;start_thread;runner;run_a_leg"

static void set_online(int cpu, bool online)
{
    write_text(textf("/sys/devices/system/cpu/cpu%d/online", cpu), online ? "1" : "0");
}

static void take_offline_again(void *unused)
{
    (void)unused;
    set_online(3, false);
}

TEST(the_whole_machine_shows_three_workloads)
{
    assert_string_equal(shell_ok("cat /sys/devices/system/cpu/online"), "0-2,4-7\n");
    shell_ok("gcc -O2 -pthread $SRC/relay.c -o relay && gcc -O2 -static $SRC/deep.c -o deep && "
             "gcc -O2 -m32 $SRC/chain.c -o chain");
    // One is there first, and two come and go; each on its own side of the gap.
    struct job *relay = job_start("exec taskset -c 7 ./relay 4");
    wait_until(*job_output(relay));
    struct job *recorder = start_recording("exec sps record -a " THRIFTY);
    job_start("exec taskset -c 2 sh -c 'while ./deep 20; do :; done'");
    job_start("exec taskset -c 4 sh -c 'while ./chain; do :; done'");
    await_stacks(RELAY);
    await_stacks("^deep;.*;burn");
    await_stacks("^chain;.*;burn");
    const char *folded = end_recording(recorder);

    assert_nearly_all(folded, "^runner_", "^runner_[0-3];.*clone.*;start_thread;runner");
    assert_nearly_all(folded, "^deep;.*burn", "^deep;_start;.*main;(descend;){21}burn");
    assert_nearly_all(folded, "^chain;.*burn", "^chain;_start;.*main;outer;inner;burn");
    yajl_val info = info_json("");
    assert_string_equal(json_string(info, "plan.kind"), "cpus");
    assert_int_equal(json_number(info, "plan.cpus"), 7);
}

TEST(a_cpu_that_comes_online_is_sampled_too)
{
    shell_ok("gcc -O2 -pthread $SRC/relay.c -o relay");
    struct job *relay = job_start("exec taskset -c 0 ./relay 1");
    wait_until(*job_output(relay));
    shell_ok("kill -STOP %d", relay->pid);
    struct job *recorder = start_recording("exec sps record -a " THRIFTY);
    keep(NULL, take_offline_again);
    set_online(3, true);
    shell_ok("taskset -a -cp 3 %d && kill -CONT %d", relay->pid, relay->pid);
    await_stacks(RELAY);
    assert_nearly_all(end_recording(recorder), ";run_a_leg", RELAY);
}

TEST(a_target_that_moves_to_another_cpuset_is_noticed)
{
    shell_ok("cd /sys/fs/cgroup && echo +cpuset >cgroup.subtree_control && mkdir narrow wide && "
             "echo 0 >narrow/cpuset.cpus && echo 0-2 >wide/cpuset.cpus");
    struct job *target = job_start("exec sleep 1000");
    struct u32_vector pids = { .items = &(uint32_t){ (uint32_t)target->pid }, .count = 1 };
    shell_ok("echo %d >/sys/fs/cgroup/narrow/cgroup.procs", target->pid);
    SCOPED(cpus_deinit) struct cpus cpus;
    cpus_init(&cpus, &pids);
    cpus_look_again(&cpus, &pids);
    assert_int_equal(cpus.usable.count, 1);
    assert_int_equal(cpus_count_newcomers(&cpus, true), 0);

    shell_ok("echo %d >/sys/fs/cgroup/wide/cgroup.procs", target->pid);
    cpus_look_again(&cpus, &pids);
    kill(target->pid, SIGKILL);
    job_wait(target);
    cpus_look_again(&cpus, &pids);
    assert_int_equal(cpus_count_newcomers(&cpus, true), 2);
    assert_int_equal(cpus_count_newcomers(&cpus, false), 0);
}

static int count_runners(void)
{
    const char *count =
        shell_ok("sleep 3; sps report --folded | grep -E '" RELAY "' | cut -d ';' -f 1 | "
                 "sort -u | wc -l");
    return (int)strtol(count, NULL, 10);
}

TEST(an_ordinary_user_attaches_to_500_threads_with_1024_descriptors)
{
    shell_ok("gcc -O2 -pthread $SRC/relay.c -DTURNS=150000000 -o relay");
    shell_drop_privileges();
    // On one CPU: else each of the events costs interrupts between emulated CPUs, which can be
    // slow.
    struct job *relay = job_start("exec taskset -c 7 ./relay %d", THREADS);
    wait_until(*job_output(relay));
    kill(relay->pid, SIGSTOP);
    struct job *recorder = start_recording(
        textf("ulimit -n 1024 && exec taskset -c 7 sps record --no-inline -p %d", relay->pid));
    kill(relay->pid, SIGCONT);
    // Each gets a sample by chance, so the last one can take many looks.
    for (int seen = 0, looks = 0; seen < THREADS; looks++) {
        assert_true(looks < 300);
        print_message("%d threads have samples\n", seen = count_runners());
    }
    assert_nearly_all(end_recording(recorder), "^runner_", "^[^;]*;.*clone.*;start_thread;runner");

    yajl_val info = info_json("");
    assert_string_equal(json_string(info, "source"), "perf");
    assert_string_equal(json_string(info, "plan.kind"), "threads");
    assert_int_equal(json_number(info, "threads"), THREADS + 1);
    assert_true(json_number(info, "plan.events") >= 7 * THREADS);
    const char *plan = shell_ok("sps info | grep -E 'Plan|Samples'");
    print_message("%s", plan);
    assert_matches(plan, "threads: [0-9,]+ events on 7 CPUs in [0-9]+ descriptor tables");
}

#define PLUNGE ";main;outer;(descend;){401}burn$"

static void allow_tracing_again(void *unused)
{
    (void)unused;
    write_text("/proc/sys/kernel/yama/ptrace_scope", "0");
}

TEST(under_yama_deep_stacks_are_read_after_a_launch_and_else_cut_with_a_note)
{
    shell_ok("gcc -O2 -DTURNS=50000000000L $SRC/plunge.c -o app");
    keep(NULL, allow_tracing_again);
    write_text("/proc/sys/kernel/yama/ptrace_scope", "1");
    shell_drop_privileges();
    struct job *recorder = start_recording("ulimit -l 0; exec sps record -F 99 -- ./app 400");
    await_stacks(PLUNGE);
    kill(recorder->pid, SIGTERM);
    job_wait(recorder);
    assert_stack_at(folded_report(""), ";burn$", "^app;\\[truncated\\];(descend;)+burn$|" PLUNGE);
    assert_true(json_number(info_json(""), "stack_bytes") > 63 * KIB);

    shell_ok("rm sps.data");
    struct job *app = job_start("exec ./app 400");
    await_cpu_time(app->pid, 300);
    recorder = start_recording(textf("exec sps record -F 99 -p %d", app->pid));
    await_stacks(";burn$");
    assert_stack_at(end_recording(recorder), ";burn$", "^app;\\[truncated\\];(descend;)+burn$");
    assert_matches(shell_ok("sps info"), "may not read the program");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_whole_machine_shows_three_workloads),
        SCRATCH_TEST(a_cpu_that_comes_online_is_sampled_too),
        SCRATCH_TEST(an_ordinary_user_attaches_to_500_threads_with_1024_descriptors),
        SCRATCH_TEST(under_yama_deep_stacks_are_read_after_a_launch_and_else_cut_with_a_note),
        SCRATCH_TEST(a_target_that_moves_to_another_cpuset_is_noticed),
    };
    return cmocka_run_group_tests(tests, require_guest, NULL);
}
