// sps dump and --locks, on threads that wait for good.
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/syscall.h>

#include "source/machine.h"
#include "tests/support/outputs.h"

#define LOOPBACK "127\\.0\\.0\\.1:[0-9]+"
/** Those of `stuck`, with its child. */
#define THREADS 13

static void build(const char *compiler)
{
    shell_ok("gcc $SRC/refuse.c -o refuse && %s -O2 -g -pthread $SRC/stuck.c -o stuck", compiler);
    shell_drop_privileges();
}

/** They wait for good once all are asleep and none is at a barrier. */
static bool are_settled(pid_t pid, unsigned count)
{
    const char *states = shell_ok("cat /proc/%d/task/*/stat | grep -c ') S ' || true", pid);
    return strtoul(states, NULL, 10) == count &&
           !matches(shell_ok("sps dump %d", pid), "running|barrier");
}

static pid_t start_stuck(void)
{
    pid_t pid = job_start("exec ./stuck")->pid;
    wait_until(are_settled(pid, THREADS - 1));
    return pid;
}

static yajl_val find_row(yajl_val root, const char *list, const char *key, const char *value)
{
    yajl_val rows = json_get(root, list);
    for (size_t i = 0; i < rows->u.array.len; i++)
        if (!strcmp(json_string(rows->u.array.values[i], key), value))
            return rows->u.array.values[i];
    FAIL("no row of %s has the %s %s", list, key, value);
}

static yajl_val thread_named(yajl_val dump, const char *name)
{
    return find_row(dump, "threads", "name", name);
}

static int tid_of(yajl_val dump, const char *name)
{
    return (int)json_number(thread_named(dump, name), "tid");
}

/** `holder` is NULL where there must be none. */
static void assert_waits(yajl_val dump, const char *thread, const char *kind, const char *name,
                         const char *holder)
{
    yajl_val wait = json_get(thread_named(dump, thread), "waits_for");
    assert_string_equal(json_string(wait, "kind"), kind);
    assert_matches(json_string(wait, "name"), name);
    if (holder)
        assert_int_equal((int)json_number(wait, "holder"), tid_of(dump, holder));
    else
        assert_null(yajl_tree_get(wait, (const char *[]){ "holder", NULL }, yajl_t_any));
}

/** `hoarder` is NULL if the C library's plain locks have no owner. */
static const char *assert_dump(pid_t pid, const char *hoarder)
{
    const char *text = shell_ok("sps dump --json %d", pid);
    yajl_val dump = json_parse(text);
    assert_int_equal(json_get(dump, "threads")->u.array.len, THREADS);
    assert_waits(dump, "transfer", "mutex", "^ledger$", "audit");
    assert_waits(dump, "audit", "mutex", "^accounts$", "transfer");
    assert_waits(dump, "want", "mutex", "^plain$", hoarder);
    assert_waits(dump, "browse", "rwlock", "^shelf$", hoarder);
    assert_waits(dump, "revise", "rwlock", "^shelf$", hoarder);
    assert_waits(dump, "idle", "condition", "^(news|0x)", NULL);
    assert_waits(dump, "stuck", "thread", "^want$", "want");
    assert_waits(dump, "hoard", "file", "^/.*/fifo$", NULL);
    assert_waits(dump, "drain", "pipe", "^child ", "child");
    assert_waits(dump, "query", "socket", "^" LOOPBACK "$", NULL);
    assert_waits(dump, "claim", "file lock", "/lockfile$", "child");
    assert_waits(dump, "reap", "child", "^child$", "child");
    int a = tid_of(dump, "transfer"), b = tid_of(dump, "audit");
    assert_matches(text, textf("\"deadlocks\":\\[\\[%d,%d]]", MIN(a, b), MAX(a, b)));
    return text;
}

TEST(a_dump_says_who_waits_for_whom_and_wakes_nobody)
{
    const char *line =
        shell_ok("grep -n 'ledger); // deadlock' $SRC/stuck.c | cut -d: -f1 | tr -d '\\n'");
    build("gcc");
    pid_t pid = start_stuck();
    const char *count_switches = textf("grep ctxt /proc/%d/task/*/status", pid);
    const char *before = shell_ok("%s", count_switches);
    assert_matches(assert_dump(pid, "hoard"),
                   "\"function\":\"start_audit\"[^}]*},\\{\"function\":\"audit\"");

    const char *text = shell_ok("sps dump %d", pid);
    assert_int_equal(strncmp(text, "Deadlock of 2 threads\n", strlen("Deadlock of 2 threads\n")),
                     0);
    assert_matches(
        text, textf("\\(transfer\\) waits for mutex ledger, held by thread [0-9]+ \\(audit\\)\n"
                    " +in transfer at stuck.c:%s$",
                    line));
    assert_matches(text, "^Process [0-9]+ \\(child\\), 1 thread$");
    assert_no_match(shell_ok("sps dump --no-children %d", pid), "^Process .*child");
    assert_string_equal(shell_ok("%s", count_switches), before);
}

TEST(a_dump_knows_the_locks_of_musl)
{
    build("musl-gcc");
    assert_dump(start_stuck(), NULL);
}

TEST(a_dump_names_peers_and_has_the_frames_of_python)
{
    shell_ok("cp $SRC/peers.py .");
    shell_drop_privileges();
    pid_t pid = job_start("exec /usr/bin/python3 peers.py")->pid;
    const char *const last_waits[] = { "\"pair\".*recvfrom", "\"serve\".*recvfrom",
                                       "\"ask\".*recvfrom",  "\"choose\".*select",
                                       "\"enter\".*/fifo",   "\"cat\".*socket" };
    const char *text;
    for (size_t i = 0; i < ARRAY_SIZE(last_waits); i++)
        wait_until(matches(text = shell_ok("sps dump --json %d", pid), last_waits[i]));
    yajl_val dump = json_parse(text);
    assert_waits(dump, "enter", "file", "^/.*/fifo$", NULL);
    assert_waits(dump, "choose", "socket", "^listening on door$", NULL);
    assert_matches(text, "\"function\":\"ask \\(peers.py\\)\"[^}]*\"line\":21}");
    if (shell("test -d /sys/module/unix_diag || zgrep -q UNIX_DIAG=y /proc/config.gz")->status)
        skip();
    assert_waits(dump, "pair", "socket", "^cat$", "cat");
    assert_waits(dump, "ask", "socket", "^door$", "python3");
    assert_waits(dump, "serve", "socket", "^a client of door$", "python3");
}

TEST(a_parent_that_leaves_the_pipe_of_its_child_full_is_in_a_deadlock)
{
    pid_t pid = job_start("exec /usr/bin/python3 -c 'import subprocess;"
                          " subprocess.Popen(\"yes\", stdout=subprocess.PIPE).wait()'")
                    ->pid;
    const char *text;
    wait_until(matches(text = shell("sps dump %d", pid)->out, "^Deadlock"));
    assert_matches(text, "^Deadlock of 2 threads$");
    assert_matches(text, textf("\\(yes\\) waits for a pipe to process %d \\(python3\\)$", pid));
}

TEST(a_dump_groups_equal_stacks)
{
    build("gcc");
    pid_t pid = job_start("exec ./stuck crowd 20")->pid;
    wait_until(are_settled(pid, 22));
    const char *text = shell_ok("sps dump %d", pid);
    assert_matches(text, "^20 threads: blocked in futex\n  ([0-9]+ ){20}\\(want\\): each waits for "
                         "mutex plain, held by");
    assert_no_match(text, "Deadlock");
}

TEST(a_dump_samples_a_thread_that_runs)
{
    build("gcc");
    pid_t pid = job_start("exec ./stuck busy")->pid;
    await_cpu_time(pid, 20);
    const char *spins = "\"name\":\"spin\",\"state\":\"running\",\"stack\":.*\"function\":\"spin\"";
    assert_matches(shell_ok("sps dump --json %d", pid), spins);
    assert_matches(shell_ok("./refuse perf sps dump --json %d", pid), spins);
    kill(pid, SIGSTOP);
    wait_until(matches(read_text(textf("/proc/%d/stat", pid)), "\\) T "));
    assert_matches(shell_ok("sps dump %d", pid), "^Thread [0-9]+ \\(stuck\\): stopped");
}

TEST(a_dump_explains_what_it_cannot_read)
{
    assert_status(shell("sps dump"), 2);
    assert_status(shell("sps dump nonsense"), 2);
    const struct job *job = shell("sps dump 4194304");
    assert_status(job, 1);
    assert_matches(job->err, "there is no process 4194304");

    write_text(
        "parent.c",
        "#include <stdio.h>\n#include <sys/prctl.h>\n#include <sys/wait.h>\n#include <unistd.h>\n"
        "int main(void) { siginfo_t end; int child = fork(); if (!child) return 0;"
        " waitid(P_PID, child, &end, WEXITED | WNOWAIT); prctl(PR_SET_DUMPABLE, 0);"
        " dprintf(1, \"%d\\n\", child); pause(); }");
    shell_ok("gcc parent.c -o parent");
    shell_drop_privileges();
    const struct job *parent = job_start("exec ./parent");
    wait_until(*job_output(parent));
    job = shell("sps dump %s", job_output(parent));
    assert_status(job, 1);
    assert_matches(job->err, textf("is a zombie\n.*sps dump %d$", parent->pid));
    job = shell("sps dump %d", parent->pid);
    assert_status(job, 1);
    assert_matches(job->out, "\\(parent\\): .*\n +no stack: sps may not look");
    assert_matches(job->err, "is protected");
}

static void assert_held(yajl_val report, const char *name, const char *thread, const char *state)
{
    yajl_val lock = find_row(report, "rows", "lock", name);
    yajl_val holder = find_row(lock, "holders", "thread", thread);
    assert_string_equal(json_string(holder, "function"), thread);
    assert_string_equal(json_string(holder, "state"), state);
    assert_true(json_number(holder, "total") == json_number(lock, "total"));
}

static void record_stuck(const char *sps, pid_t pid)
{
    struct job *recorder = job_start("exec %s record --wall -p %d", sps, pid);
    await_samples(recorder, "--wall", ";reap;", 100000);
    kill(recorder->pid, SIGINT);
    job_wait(recorder);
}

TEST(a_recording_keeps_objects_and_holders)
{
    build("gcc");
    pid_t pid = start_stuck();
    const char *commands[] = { "./refuse perf sps", "sps" };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        shell_ok("rm -f sps.data");
        record_stuck(commands[i], pid);
        yajl_val report = json_parse(shell_ok("sps report --locks --json"));
        assert_held(report, "ledger", "audit", "[blocked: futex]");
        assert_held(report, "plain", "hoard", "[blocked: read]");
        assert_held(report, "shelf", "hoard", "[blocked: read]");
        assert_string_equal(json_string(json_get(report, "rows")->u.array.values[0], "lock"),
                            "shelf");
        assert_int_equal(json_get(report, "conditions")->u.array.len, 1);
    }
    assert_matches(shell_ok("sps report --locks"),
                   "mutex plain\n.* waits in want at stuck.c:[0-9]+\n.* 100.0% held by hoard in "
                   "hoard \\[blocked: read]$");
    assert_no_match(shell_ok("sps report --locks --thread audit"), "ledger|plain");
    shell_ok("sps merge -o merged.sps sps.data");
    assert_string_equal(shell_ok("sps report --locks --json merged.sps"),
                        shell_ok("sps report --locks --json"));

    const char *flat = shell_ok("sps report --wall");
    assert_matches(flat, "\\[file: /.*/fifo]");
    assert_matches(flat, "\\[socket: " LOOPBACK "]");
    assert_matches(flat, "\\[pipe: child]");
    assert_matches(flat, "\\[mutex: ledger]");
    assert_stack_at(folded_report("--wall"), ";hoard;", ";\\[blocked: read]$");
}

TEST(exports_have_paths_and_peers_only_on_request)
{
    build("gcc");
    record_stuck("sps", start_stuck());
    const char *formats[] = { "folded", "pprof", "firefox", "speedscope" };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        const char *export = textf("sps export --wall --format %s -o out", formats[i]);
        const char *search = "zcat -f out | grep -aoE 'fifo|lockfile|127\\.0\\.0\\.1' | sort -u";
        assert_string_equal(shell_ok("%s && %s", export, search), "");
        assert_string_equal(shell_ok("%s --with-arguments && %s", export, search),
                            "127.0.0.1\nfifo\nlockfile\n");
    }
}

/** They are more programs than sps keeps open, and each is named after its lock. */
TEST(a_lock_never_gets_the_name_that_an_earlier_program_had_there)
{
    shell_ok("gcc -O2 -pthread $SRC/brief_wait.c -o lock_000 && for i in $(seq 100 299); do "
             "LC_ALL=C sed s/lock_000/lock_$i/g lock_000 >lock_$i; done && chmod +x lock_*");
    job_start(
        "exec sps record -q --wall -- sh -c 'for p in ./lock_[12]*; do $p; done; ./lock_000 1'");
    const char *names = "sps export --wall --with-arguments --format folded -o - | "
                        "sed -nE 's/;.*\\[mutex: (lock_[0-9]+)].*/ \\1/p'";
    wait_until(matches(shell("%s", names)->out, "^lock_000 "));
    assert_string_equal(shell_ok("%s | awk '$1 != $2'", names), "");
}

TEST(a_holder_that_runs_shows_where)
{
    build("gcc");
    struct job *recorder = job_start("exec sps record --wall -- ./stuck busy");
    wait_until(matches(shell("sps report --locks")->out, "held by spin in spin \\[running]"));
    assert_true(job_is_running(recorder));
    assert_no_match(shell_ok("sps report --locks"), "held by (want|stuck)");
}

static bool has_breakpoints(void)
{
    struct perf_event_attr attr = { PERF_TYPE_BREAKPOINT,
                                    sizeof attr,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .bp_type = HW_BREAKPOINT_X,
                                    .bp_addr = (uintptr_t)has_breakpoints,
                                    .bp_len = BREAKPOINT_BYTES };
    SCOPED(fd_guard) int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    return fd >= 0;
}

TEST(a_lock_with_no_owner_field_has_its_waker_as_holder)
{
    if (!has_breakpoints())
        skip();
    const char *builds[] = { "gcc -O2 -g -pthread $SRC/hoarder.c", "musl-gcc -O2 -g $SRC/hoarder.c",
                             "musl-gcc -O2 -g -DRWLOCK $SRC/hoarder.c",
                             "rustc -O -g $SRC/hoarder.rs" };
    for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
        shell_ok("rm -f sps.data && %s -o hoarder", builds[i]);
        struct job *recorder = job_start("exec sps record --wall -- ./hoarder");
        const char *text;
        wait_until(matches(text = shell("sps report --locks --min 0 --thread want")->out,
                           "held by hoarder in (hoarder::)?hoard \\[blocked: (clock_)?nanosleep]"));
        assert_no_match(text, "held by want");
        kill(recorder->pid, SIGTERM);
        job_wait(recorder);
    }
}

TEST(the_gil_has_a_holder)
{
    pid_t pid = job_start("exec /usr/bin/python3 $SRC/gil_hog.py")->pid;
    const char *text;
    wait_until(matches(text = shell_ok("sps dump --json %d", pid), "\"gil\"(.*\n)+.*\"pause\""));
    assert_waits(json_parse(text), "python3", "gil", "^GIL$", "hog");
    struct job *recorder = job_start("exec sps record --wall -p %d", pid);
    await_samples(recorder, "--wall", "\\[blocked: GIL]", 100000);
    assert_matches(shell_ok("sps report --locks"),
                   "  GIL\n(.*\n)+.* held by hog in hog .*\\[blocked: pause]$");
}

TEST(locks_need_wall_time)
{
    shell_ok("echo 'main 1' >stacks.folded && sps import stacks.folded");
    const struct job *job = shell("sps report --locks");
    assert_status(job, 1);
    assert_matches(job->err, "sps record --wall");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_dump_says_who_waits_for_whom_and_wakes_nobody),
        SCRATCH_TEST(a_dump_knows_the_locks_of_musl),
        SCRATCH_TEST(a_dump_names_peers_and_has_the_frames_of_python),
        SCRATCH_TEST(a_parent_that_leaves_the_pipe_of_its_child_full_is_in_a_deadlock),
        SCRATCH_TEST(a_dump_groups_equal_stacks),
        SCRATCH_TEST(a_dump_samples_a_thread_that_runs),
        SCRATCH_TEST(a_dump_explains_what_it_cannot_read),
        SCRATCH_TEST(a_recording_keeps_objects_and_holders),
        SCRATCH_TEST(exports_have_paths_and_peers_only_on_request),
        SCRATCH_TEST(a_lock_never_gets_the_name_that_an_earlier_program_had_there),
        SCRATCH_TEST(a_holder_that_runs_shows_where),
        SCRATCH_TEST(a_lock_with_no_owner_field_has_its_waker_as_holder),
        SCRATCH_TEST(the_gil_has_a_holder),
        SCRATCH_TEST(locks_need_wall_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
