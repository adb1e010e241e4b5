// Python's frames in live programs: those of Debian's python3, or of $SPS_TEST_PYTHON.
#include <signal.h>

#include "tests/support/outputs.h"

#define OWN(name) ";" name " \\(scenes.py\\)"
#define MODULE OWN("<module>")
#define SPIN OWN("spin")

static const char *python(void)
{
    return getenv("SPS_TEST_PYTHON") ?: "/usr/bin/python3";
}

static const char *record(const char *options, const char *scene)
{
    shell_ok("cp $SRC/scenes.py . && sps record %s -- %s scenes.py %s", options, python(), scene);
    return folded_report("");
}

/** Also fails unless some samples match `stack`. */
static void assert_only_chains(const char *root)
{
    // Of all frames, those of scenes.py.
    const char *folded =
        shell_ok("sps report --folded | sed -E 's/ \\(scenes.py\\)/!/g; s/;[^;!]*( [0-9]+)$/\\1/; "
                 ":a; s/;[^;!]*;/;/; s/;[^;!]*( [0-9]+)$/\\1/; ta; s/!//g'");
    assert_stack_at(
        folded, ";(turns|[abc][123]|C\\.[^;]*)(;|$)",
        textf("^[^;]*%s;turns(;a1(;a2(;a3)?)?|;b1(;b2(;b3)?)?|;C.__init__(;C.c2(;c3)?)?|"
              ";rounds)?$",
              root));
}

TEST(no_stack_is_impossible_for_an_ordinary_user)
{
    shell_ok("cp $SRC/scenes.py .");
    if (!getenv("SPS_TEST_PYTHON")) // it may lie in a closed folder
        shell_drop_privileges();
    shell_ok("sps record -F 4999 -- %s scenes.py chains 0.6", python());
    assert_only_chains(";<module>;chains");
}

TEST(nor_among_four_threads)
{
    record("-F 2999", "chains 0.15 4");
    assert_only_chains("");
}

TEST(nor_where_perf_events_are_refused)
{
    shell_ok("cp $SRC/scenes.py . && gcc $SRC/refuse.c -o refuse && "
             "./refuse perf sps record -- %s scenes.py chains 0.6",
             python());
    assert_string_equal(json_string(info_json(""), "source"), "ptrace");
    assert_only_chains(";<module>;chains");
}

TEST(frames_have_their_names_and_their_places_among_the_native_ones)
{
    const char *folded = record("", "names,resumed,callback,forks,deep 0.1");
    assert_stack_at(folded, "inner \\(scenes",
                    MODULE OWN("names") OWN("Outer.Größe.method")
                        OWN("Outer.Größe.method.<locals>.<lambda>")
                            OWN("Outer.Größe.method.<locals>.inner"));
    assert_stack_at(folded, OWN("produce"), OWN("resumed") OWN("relay") OWN("produce"));
    assert_stack_at(folded, OWN("awaited"),
                    OWN("resumed") ".*;Handle._run \\(events.py\\).*" OWN("task") OWN("awaited"));
    assert_stack_at(folded, OWN("compare"), OWN("callback") ";.*;qsort(_r)?;.*" OWN("compare"));
    assert_stack_at(folded, OWN("in_child"), MODULE OWN("forks") OWN("in_child"));
    assert_stack_at(folded, OWN("descend") SPIN, OWN("deep") "(" OWN("descend") "){501}" SPIN);

    assert_int_equal(folded_count(folded, "_PyEval_EvalFrameDefault.*\\.py\\)"), 0);
    assert_stack_at(folded_report("--focus ^Py_BytesMain"), OWN("compare"), MODULE OWN("callback"));
    assert_stack_at(folded_report("--runtime-frames"), OWN("compare"),
                    ";Py_BytesMain;.*;_PyEval_EvalFrameDefault[^;]*;(.*;)?<module> "
                    ".*;qsort(_r)?;.*;_PyEval_EvalFrameDefault");
    assert_stack_at(folded_report("--mine"), OWN("awaited"),
                    "^[^;]*" MODULE OWN("resumed") OWN("task") OWN("awaited"));
    assert_matches(shell_ok("sps report --annotate 'method.<locals>.inner'"),
                   "%.*spin\\(\\)  # the line in inner");
}

static bool holds_in_python(const char *condition)
{
    return !shell("%s -c 'import sys; sys.exit(not %s)'", python(), condition)->status;
}

TEST(a_generator_that_passes_an_exception_on_keeps_its_callers)
{
    const char *folded = record("", "thrown");
    if (holds_in_python("sys.version_info >= (3, 11)")) {
        assert_stack_at(folded, OWN("catch") SPIN,
                        MODULE OWN("thrown") OWN("pass_on") OWN("catch"));
    } else {
        assert_int_equal(folded_count(folded, OWN("catch") SPIN), 0);
        assert_matches(shell_ok("sps info"), "Python's frames could not be read");
    }
}

TEST(a_native_thread_never_gets_the_frames_of_another)
{
    shell_ok("gcc -O0 -shared -fPIC $SRC/stranger.c -o stranger.so");
    const char *folded = record("", "stranger");
    assert_true(folded_count(folded, ";stray") > 0);
    assert_int_equal(folded_count(folded, "scenes.py.*;stray"), 0);
}

static double total_of_line(const char *remark)
{
    return strtod(
        shell_ok(
            "sps report --lines --json --root '^heavy' | tr -d ' \\n' | grep -o "
            "'\"line\":'$(grep -n '%s$' scenes.py | cut -d: -f1)',[^}]*' | sed 's/.*\"total\"://'",
            remark),
        NULL);
}

TEST(functions_and_lines_have_their_shares)
{
    record("", "shares 0.5");
    // A loop's own cost is not quite even.
    assert_likely_share(folded_report("--focus '^(light|heavy) '"), OWN("heavy"), 0.72, 0.78);
    double period = 1e9 / 997, once = total_of_line("once"), twice = total_of_line("twice");
    assert_hits((uint64_t)(twice / period), (uint64_t)((once + twice) / period), 0.64, 0.7);
}

TEST(code_at_the_address_of_freed_code_has_its_own_name)
{
    const char *folded = record("", "reuse");
    assert_stack_at(folded, OWN("work_a"), ";made_a \\(made_a.py\\)" OWN("work_a"));
    assert_stack_at(folded, OWN("work_b"), ";made_b \\(made_b.py\\)" OWN("work_b"));
}

TEST(threads_have_their_names_and_their_waits)
{
    const char *folded = record("--wall", "threads 0.15");
    assert_true(folded_count(folded, "^rival-1;.*" SPIN) > 0);
    assert_true(folded_count(folded, "^rival-2;.*" SPIN) > 0);
    folded = folded_report("--wall");
    assert_stack_at(folded, OWN("nap") ".*\\[blocked: futex",
                    "^a napper with a long name;.*;Event.wait \\(threading.py\\);");
    bool has_gil = holds_in_python("\"t\" not in sys.abiflags");
    assert_int_equal(folded_count(folded, SPIN ";.*\\[blocked: GIL\\]$") > 0, has_gil);
}

TEST(a_short_wait_has_its_own_frames)
{
    struct job *recorder =
        job_start("cp $SRC/scenes.py . && exec sps record --wall -- %s scenes.py doze", python());
    await_samples(recorder, "--wall", OWN("doze_a") ".*\\[blocked: .*(sleep|select)", 10000);
    await_samples(recorder, "--wall", OWN("doze_b") ".*\\[blocked: read", 10000);
    shell_ok("touch enough");
    assert_status(job_wait(recorder), 0);
    const char *folded = folded_report("--wall");
    assert_stack_at(folded, OWN("doze_[ab]") ".*\\[blocked: read", OWN("doze_b"));
    assert_stack_at(folded, OWN("doze_[ab]") ".*\\[blocked: .*(sleep|select)", OWN("doze_a"));
}

TEST(a_running_program_is_found)
{
    struct job *program = job_start("exec %s $SRC/scenes.py forever", python());
    wait_until(strstr(job_output(program), "ready"));
    struct job *recorder = job_start("exec sps record -p %d", program->pid);
    await_samples(recorder, "", MODULE OWN("forever") SPIN, 20);
    kill(recorder->pid, SIGINT);
    assert_status(job_wait(recorder), 0);
}

TEST(so_is_one_with_its_own_files_and_thread_ids)
{
    if (shell("unshare -mpf --mount-proc mount -t tmpfs none .")->status)
        skip();
    shell_ok("mkdir app && sps record -- unshare -mpf --mount-proc sh -c 'mount -t tmpfs none app "
             "&& cp $SRC/scenes.py app && %s app/scenes.py names,threads 0.15; true'",
             python());
    const char *folded = folded_report("");
    assert_stack_at(folded, "inner \\(scenes", OWN("names") OWN("Outer.Größe.method"));
    assert_true(folded_count(folded, "^rival-1;.*" SPIN) > 0);
}

static void embed(const char *libraries)
{
    if (getenv("SPS_TEST_PYTHON"))
        skip();
    shell_ok("cp $SRC/scenes.py . && gcc -O2 $SRC/embedder.c %s "
             "-o app && sps record -- ./app scenes.py names 0.1",
             libraries);
    assert_stack_at(folded_report(""), SPIN,
                    ";main;run_script" MODULE OWN("names") OWN("Outer.Größe.method"));
}

TEST(so_is_a_shared_libpython)
{
    embed("$(/usr/bin/python3-config --embed --ldflags)");
}

TEST(and_one_that_is_linked_in_leaves_the_program_its_own_frames)
{
    embed("-no-pie -rdynamic -fno-lto $(/usr/bin/python3-config --configdir)/libpython3.??.a -lm "
          "-lz -lexpat");
}

TEST(an_unknown_version_gets_a_note)
{
    shell_ok("gcc -O2 -rdynamic $SRC/chain.c -o app "
             "-Wl,--defsym=PyEval_EvalFrameEx=main && sps record -- ./app");
    assert_matches(shell_ok("sps info"), "can't read the frames of this Python");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(no_stack_is_impossible_for_an_ordinary_user),
        SCRATCH_TEST(nor_among_four_threads),
        SCRATCH_TEST(nor_where_perf_events_are_refused),
        SCRATCH_TEST(frames_have_their_names_and_their_places_among_the_native_ones),
        SCRATCH_TEST(a_generator_that_passes_an_exception_on_keeps_its_callers),
        SCRATCH_TEST(a_native_thread_never_gets_the_frames_of_another),
        SCRATCH_TEST(functions_and_lines_have_their_shares),
        SCRATCH_TEST(code_at_the_address_of_freed_code_has_its_own_name),
        SCRATCH_TEST(threads_have_their_names_and_their_waits),
        SCRATCH_TEST(a_short_wait_has_its_own_frames),
        SCRATCH_TEST(a_running_program_is_found),
        SCRATCH_TEST(so_is_one_with_its_own_files_and_thread_ids),
        SCRATCH_TEST(so_is_a_shared_libpython),
        SCRATCH_TEST(and_one_that_is_linked_in_leaves_the_program_its_own_frames),
        SCRATCH_TEST(an_unknown_version_gets_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
