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
    bool has_gil =
        !*shell_ok("%s -c 'import sys; print(end=sys.abiflags)' | grep t || true", python());
    assert_int_equal(folded_count(folded, SPIN ";.*\\[blocked: GIL\\]$") > 0, has_gil);
}

TEST(a_short_wait_has_its_own_frames)
{
    record("--wall", "doze");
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
        SCRATCH_TEST(functions_and_lines_have_their_shares),
        SCRATCH_TEST(code_at_the_address_of_freed_code_has_its_own_name),
        SCRATCH_TEST(threads_have_their_names_and_their_waits),
        SCRATCH_TEST(a_short_wait_has_its_own_frames),
        SCRATCH_TEST(a_running_program_is_found),
        SCRATCH_TEST(so_is_a_shared_libpython),
        SCRATCH_TEST(and_one_that_is_linked_in_leaves_the_program_its_own_frames),
        SCRATCH_TEST(an_unknown_version_gets_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
