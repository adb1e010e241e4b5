// Code that was moved or inherited before sps came.
#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

static void record_after(const char *pid, const char *start)
{
    struct job *recorder = job_start("exec " RECORD_FAULTS " -p %s", pid);
    wait_until(strstr(job_errors(recorder), "ready"));
    shell_ok("%s", start);
    assert_status(job_wait(recorder), 0);
}

TEST(text_that_was_copied)
{
    shell_ok("gcc -O2 -D_GNU_SOURCE -DBY_FAULTS -DLASTING $SRC/moved_text.c -o app");
    const struct job *program = job_start("exec ./app anonymous moved");
    wait_until(exists("moved"));
    record_after(textf("%d", program->pid), "rm moved");
    assert_int_equal(folded_count(folded_report(""), ";main;outer;inner$"), SAMPLES_A_SPIN);
}

TEST(a_child_of_a_jit)
{
    shell_ok("gcc -O2 -DBY_FAULTS -DLASTING $SRC/forking_jit.c -o app");
    const struct job *program = job_start("exec ./app wait >pids");
    wait_until(exists("pids") && matches(read_text("pids"), "[0-9]\n[0-9]+\n"));
    record_after("$(tail -1 pids)", "touch go");
    shell_ok("rm /tmp/perf-%d.map", program->pid);
    assert_int_equal(folded_count(folded_report(""), ";main;inherited;called_back$"),
                     SAMPLES_A_SPIN);
}

TEST(a_map_that_is_older_than_the_process_is_not_its_own)
{
    shell_ok("gcc -O2 -DBY_FAULTS -DLASTING $SRC/forking_jit.c -o app");
    const struct job *program = job_start("exec ./app wait >pids");
    wait_until(exists("pids") && matches(read_text("pids"), "[0-9]\n[0-9]+\n"));
    shell_ok("touch -d yesterday /tmp/perf-%d.map", program->pid);
    record_after("$(tail -1 pids)", "touch go");
    shell_ok("rm /tmp/perf-%d.map", program->pid);
    assert_int_equal(folded_count(folded_report(""), ";main;\\[jit][^;]*;called_back$"),
                     SAMPLES_A_SPIN);
}

TEST(a_trace_names_text_that_was_copied)
{
    shell_ok("gcc -O2 -D_GNU_SOURCE -DTURNS=1 -finstrument-functions "
             "-finstrument-functions-exclude-function-list=main $SRC/moved_text.c -o app && "
             "sps trace ./app anonymous");
    assert_int_equal(folded_count(folded_report("--calls"), "^app;outer;inner$"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(text_that_was_copied),
        SCRATCH_TEST(a_child_of_a_jit),
        SCRATCH_TEST(a_map_that_is_older_than_the_process_is_not_its_own),
        SCRATCH_TEST(a_trace_names_text_that_was_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
