// A service across its restarts, and an agent that is left running.
#include <unistd.h>

#include "session/selector.h"
#include "source/system/system.h"
#include "tests/session/lives.h"

/** No other process has this name. */
static const char *build_service(void)
{
    const char *name = textf("svc%dx", getpid());
    shell_ok("gcc -O2 $SRC/service.c -o %s", name);
    return name;
}

TEST(four_lives_are_one_recording)
{
    const char *name = build_service();
    shell_drop_privileges();
    assert_four_lives(textf("--name '^%s$'", name), textf("exec ./%s", name));
}

TEST(so_they_are_where_perf_events_are_refused)
{
    const char *name = textf("svc%dx", getpid());
    shell_ok("gcc $SRC/refuse.c -o refuse && cp /bin/sh %s", name);
    shell_drop_privileges();
    struct job *recorder = job_start("exec ./refuse perf sps record --name '^%s$'", name);
    for (int life = 0; life < 4; life++) {
        struct job *service = job_start("exec ./%s -c 'while :; do :; done'", name);
        await_word(recorder, textf("(pid %d) is being recorded", service->pid));
        wait_until(folded_count(shell("sps report --folded --pid %d", service->pid)->out, "main"));
        kill_it(recorder, service);
    }
    stop_recorder(recorder);
    assert_string_equal(json_string(info_json(""), "source"), "ptrace");
    assert_int_equal(json_number(info_json(""), "processes"), 4);
}

TEST(a_process_of_another_user_is_told_of_at_once)
{
    if (geteuid() != 0)
        skip();
    const char *name = build_service();
    shell_ok("mkfifo go");
    const struct job *service = job_start("read word <go; exec ./%s", name);
    shell_drop_privileges();
    struct job *recorder = job_start("exec sps record --name '^%s$'", name);
    await_word(recorder, "no process matches yet");
    write_text("go", "\n");
    await_word(recorder, textf("(pid %d) matches, but cannot be recorded", service->pid));
    stop_recorder(recorder);
    assert_matches(shell_ok("sps info"), "another user's");
}

TEST(a_wrapper_is_taken_once_it_becomes_the_service_and_a_worker_shows_its_title)
{
    const char *name = build_service();
    shell_ok("mkfifo go");
    struct job *service = job_start("read word <go; exec ./%s 3", name);
    struct job *recorder = job_start("exec " RECORD_FAULTS " --name '^%s$'", name);
    await_word(recorder, "no process matches yet");
    write_text("go", "\n");
    have_it_serve(recorder, service);
    wait_until(matches(shell("sps report --processes --json")->out, "\\[\"a: worker\"\\]"));
    stop_recorder(recorder);
    assert_int_equal(folded_count(folded_report(""), ";main;serve"), 3);
}

TEST(ended_lives_leave_no_descriptors)
{
    const char *name = build_service();
    struct job *recorder = job_start("exec " RECORD_FAULTS " --name '^%s$'", name);
    const char *counts[6];
    for (size_t life = 0; life < ARRAY_SIZE(counts); life++) {
        struct job *service = job_start("exec ./%s", name);
        await_word(recorder, textf("(pid %d) is being recorded", service->pid));
        counts[life] = shell_ok("ls -l /proc/%d/fd | grep -c perf_event", recorder->pid);
        kill_it(recorder, service);
    }
    assert_string_equal(counts[0], counts[ARRAY_SIZE(counts) - 1]);
}

static const char *cgroup_text;

static int read_cgroup(const char *path, size_t limit, struct byte_vector *ret)
{
    (void)path, (void)limit;
    vector_append(ret, cgroup_text, strlen(cgroup_text));
    return 0;
}

static bool selects(void (*add)(struct selector *, const char *), const char *wanted,
                    const char *group)
{
    SCOPED(selector_deinit) struct selector selector = { 0 };
    add(&selector, wanted);
    cgroup_text = textf("3:cpu:/\n0::%s\n", group);
    system_use(&(struct system_ops){ .read_file = read_cgroup });
    bool is_match = selector_matches(&selector, 1, "init");
    system_use(&real_system);
    return is_match;
}

TEST(groups_and_units_match_by_whole_names_with_all_below)
{
    const char *group = "/system.slice/system-db.slice/db@15-main.service/workers";
    assert_true(selects(selector_add_unit, "db@15-main", group));
    assert_true(selects(selector_add_unit, "db@*.service", group));
    assert_true(selects(selector_add_unit, "system-db.slice", group));
    assert_true(selects(selector_add_unit, "a\\x2db", "/a\\x2db.service"));
    assert_false(selects(selector_add_unit, "db", group));
    assert_false(selects(selector_add_unit, "15-main", group));
    assert_true(selects(selector_add_cgroup, "/system.slice/", group));
    assert_true(selects(selector_add_cgroup, "/sys/fs/cgroup/system.slice", group));
    assert_true(selects(selector_add_cgroup, "workers", group));
    assert_false(selects(selector_add_cgroup, "/system", group));
    assert_false(selects(selector_add_cgroup, "/workers", group));
}

/** Only SIGUSR2 ends its periods. */
static struct job *start_agent(const char *options)
{
    const struct job *target = job_start("exec sleep 999");
    struct job *agent = job_start("exec sps record --rotate 1h %s -p %d", options, target->pid);
    await_word(agent, "ready");
    return agent;
}

/** Several are asked for at once, since each takes a moment to go out. */
static void end_periods(const struct job *agent, const char *last)
{
    wait_until(kill(agent->pid, SIGUSR2) || strstr(job_errors(agent), textf("wrote %s:", last)));
}

TEST(retain_bounds_200_periods_and_removes_only_its_own_files)
{
    shell_ok("mkdir out; echo earlier >out/p.3; echo other >out/p.old");
    struct job *agent = start_agent("-o out/p --retain 20K");
    kill(agent->pid, SIGUSR2);
    await_word(agent, "wrote out/p.4:");
    shell_ok("echo replaced >new; mv new out/p.4");
    end_periods(agent, "out/p.203");
    stop_recorder(agent);
    assert_string_equal(shell_ok("cat out/p.3 out/p.4 out/p.old; rm out/p.3 out/p.4 out/p.old"),
                        "earlier\nreplaced\nother\n");
    assert_in_range(strtol(shell_ok("cat out/* | wc -c"), NULL, 10), 10 * KIB, 20 * KIB);
    assert_false(exists("out/p.5"));
    yajl_val info = info_json(shell_ok("printf %%s $(ls out/* | tail -1)"));
    assert_string_equal(json_string(info, "host"), shell_ok("printf %%s $(uname -n)"));
    assert_true(json_number(info, "start_unix_seconds") > 1e9);
}

TEST(an_agent_at_a_low_rate_ends_its_periods_and_follows_a_restart)
{
    const char *name = build_service();
    struct job *agent = job_start("exec sps record -F 99 --rotate 1h --name '^%s$'", name);
    for (int life = 1; life <= 2; life++) {
        struct job *service = job_start("exec ./%s", name);
        await_word(agent, textf("(pid %d) is being recorded", service->pid));
        kill_it(agent, service);
        kill(agent->pid, SIGUSR2);
        await_word(agent, textf("wrote sps.data.%d:", life));
        assert_matches(shell_ok("sps report --markers sps.data.%d", life),
                       textf("sps:ended .*pid %d", service->pid));
    }
    stop_recorder(agent);
}

TEST(retain_by_age_keeps_the_newest)
{
    struct job *agent = start_agent("--retain 1ms");
    end_periods(agent, "sps.data.3");
    wait_until(!exists("sps.data.2"));
    stop_recorder(agent);
    assert_false(exists("sps.data.1"));
    assert_matches(shell_ok("ls"), "^sps.data.[0-9]+$");
}

TEST(periods_that_cannot_be_written_do_not_end_it)
{
    shell_ok("mkdir out");
    struct job *agent = start_agent("-o out/p --retain 1M");
    shell_ok("mv out away");
    wait_until(kill(agent->pid, SIGUSR2) || strstr(job_errors(agent), "cannot"));
    shell_ok("mv away out");
    wait_until(kill(agent->pid, SIGUSR2) || matches(job_errors(agent), "cannot(.*\n)*sps: wrote"));
}

TEST(misuse_is_refused)
{
    assert_status(shell("sps record --retain 1M -- true"), 2);
    assert_status(shell("sps record --name '^no such name$' -- true"), 2);
    assert_status(shell("sps record --name '('"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(four_lives_are_one_recording),
        SCRATCH_TEST(so_they_are_where_perf_events_are_refused),
        SCRATCH_TEST(a_process_of_another_user_is_told_of_at_once),
        SCRATCH_TEST(a_wrapper_is_taken_once_it_becomes_the_service_and_a_worker_shows_its_title),
        SCRATCH_TEST(ended_lives_leave_no_descriptors),
        SCRATCH_TEST(groups_and_units_match_by_whole_names_with_all_below),
        SCRATCH_TEST(retain_bounds_200_periods_and_removes_only_its_own_files),
        SCRATCH_TEST(an_agent_at_a_low_rate_ends_its_periods_and_follows_a_restart),
        SCRATCH_TEST(retain_by_age_keeps_the_newest),
        SCRATCH_TEST(periods_that_cannot_be_written_do_not_end_it),
        SCRATCH_TEST(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
