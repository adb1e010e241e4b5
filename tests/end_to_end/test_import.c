// sps import, on what the installed perf records.
#include <signal.h>

#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

/** With BPF events, perf takes up to a second to end. */
#define PERF_RECORD "perf record -q -N --no-bpf-event --user-callchains "
#define PERF PERF_RECORD "-e cpu-clock:u -F 997 "
#define PERF_FAULTS PERF_RECORD "-e page-faults:u -c 1000 "
#define CHAIN "^app;_start;.*main;outer;inner;burn"

static void build_chain(const char *flags)
{
    shell_ok("gcc -O2 %s $SRC/chain.c -o app", flags);
}

static void assert_chain(const char *folded)
{
    assert_stack_at(folded, ";burn", CHAIN);
    assert_likely_share(folded, CHAIN, 0.995, 1);
}

TEST(a_file_and_a_pipe_give_whole_stacks)
{
    build_chain("");
    shell_drop_privileges();
    shell_ok(PERF "--call-graph dwarf ./app && sps import perf.data -o file.data");
    assert_chain(folded_report("file.data"));
    yajl_val info = info_json("file.data");
    assert_string_equal(json_string(info, "source"), "perf.data");
    assert_true(json_bool(info, "finished"));
    assert_int_equal(json_number(info, "samples"),
                     strtol(shell_ok("perf script -F tid -G | wc -l"), NULL, 10));

    shell_ok(PERF "--call-graph dwarf -z -o - ./app | sps import - -o pipe.data");
    assert_chain(folded_report("pipe.data"));
}

TEST(deep_stacks_are_joined_from_earlier_samples)
{
    shell_ok("gcc -O2 -DBY_FAULTS $SRC/deep.c -o app");
    shell_ok(PERF_FAULTS "-m 1024 --call-graph dwarf,65528 ./app 300 && sps import");
    assert_stack_at(folded_report(""), "", "_start;.*main;descend");
    assert_int_equal(folded_count(folded_report(""), "main(;descend){301};burn"), SAMPLES_A_SPIN);
}

TEST(short_copies_of_stacks_are_noted_with_the_option_of_perf)
{
    build_chain("-DBY_FAULTS");
    assert_matches(shell(PERF_FAULTS "--call-graph dwarf,8 ./app && sps import")->err,
                   "deeper than the kernel's copy.*\n.*--call-graph dwarf,65528");
}

TEST(the_vdso_of_a_32_bit_program_is_noted_as_out_of_reach)
{
#ifndef __x86_64__
    skip();
#endif
    shell_ok("gcc -m32 -O2 $SRC/vdso.c -o app");
    assert_matches(shell(PERF "--call-graph dwarf ./app && sps import && sps info >&2")->err,
                   "32-bit vdso can be read only while its program runs");
}

TEST(a_chain_that_skips_a_caller_counts_as_guessed)
{
    shell_ok("gcc -O0 -DBY_FAULTS $SRC/chain.c -o app && " PERF_FAULTS "-g ./app && sps import");
    assert_stack_at(folded_report(""), "", "^app;[^[]*main;outer;inner;burn");
    assert_int_equal(kinds_count(info_json(""), "complete"), SAMPLES_A_SPIN);

    shell_ok("gcc -O1 -fno-omit-frame-pointer -momit-leaf-frame-pointer $SRC/chain.c "
             "-o app");
    const struct job *job = shell(PERF "-g ./app && sps import");
    assert_matches(job->err, "keeps no frame pointer");
    assert_likely_kinds(info_json(""), "guessed", 0.995);
}

static void assert_rebuilt_program_is_refused(const char *perf_options)
{
    build_chain("-DBY_FAULTS");
    shell_ok(PERF_FAULTS "--call-graph dwarf %s ./app", perf_options);
    shell_ok("sleep 0.05; gcc -O2 $SRC/deep.c -o other && cp other app");
    const struct job *job = shell("HOME=$PWD sps import");
    assert_status(job, 0);
    assert_matches(job->err, "app has changed");
    assert_share(folded_report(""), ";(descend|main)", 0, 0);
}

TEST(a_program_with_another_build_id_is_not_used)
{
    assert_rebuilt_program_is_refused("");
}

TEST(nor_is_one_that_changed_where_the_recording_has_no_ids)
{
    assert_rebuilt_program_is_refused("-z");
}

TEST(a_rebuilt_program_is_found_in_the_cache_that_perf_made)
{
    build_chain("-DBY_FAULTS");
    shell_ok("export HOME=$PWD; perf record -q --no-bpf-event -e page-faults:u -c 1000 "
             "--call-graph dwarf ./app && rm app && gcc -O2 $SRC/deep.c -o app && "
             "gzip perf.data && sps import perf.data.gz");
    assert_int_equal(folded_count(folded_report(""), CHAIN), SAMPLES_A_SPIN);
}

TEST(ctrl_c_ends_perf_and_keeps_the_profile)
{
    shell_ok("gcc -O2 -pthread $SRC/workers.c -o app && mkfifo pipe");
    struct job *import = job_start("exec sps import pipe");
    struct job *perf = job_start("exec " PERF "--call-graph dwarf -o - ./app >pipe");
    wait_until(*job_errors(perf) && shell("ls sps.data.*")->status == 0);
    kill(import->pid, SIGINT);
    write_text("stop", "");
    assert_status(job_wait(import), 0);
    assert_true(json_bool(info_json(""), "finished"));
}

TEST(a_recording_that_was_cut_off_gives_what_it_has)
{
    build_chain("");
    shell_ok(PERF "--call-graph dwarf ./app && head -c 1000000 perf.data >cut.data");
    const struct job *job = shell("sps import cut.data");
    assert_status(job, 0);
    assert_matches(job->err, "cut off");
    assert_false(json_bool(info_json(""), "finished"));
    assert_chain(folded_report(""));
    assert_string_equal(shell_ok("sps report 2>&1 | grep -c 'cut off\\|finish'"), "1\n");
}

TEST(a_cut_before_the_first_sample_is_named_as_the_cause)
{
    build_chain("-DBY_FAULTS");
    shell_ok(PERF_FAULTS "-o - ./app >piped");
    assert_matches(shell("head -c 12 piped | sps import -")->err, "header is damaged or cut off");
    assert_matches(shell("head -c 50 piped | sps import -")->err, "header is damaged or cut off");
    const char *data_offset = "$(od -An -tu8 -j40 -N8 perf.data)";
    shell_ok(PERF_FAULTS "./app && head -c $((%s + 5)) perf.data >cut && sps import cut",
             data_offset);
    assert_matches(shell("sps report")->err, "perf.data ends before the first");
}

TEST(bad_input_leaves_every_file_as_it_was)
{
    write_text("sps.data", "earlier");
    write_text("notes.txt", "these are only some words, and no recording of any kind\n");
    const char *const commands[] = { "sps import", "sps import notes.txt", "sps import sps.data" };
    const char *const causes[] = { "perf.data: .*No such file", "not a perf.data",
                                   "both the input" };
    write_text("other.old", "kept");
    assert_matches(shell("sps import other.old -o other")->err, "its backup");
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        const struct job *job = shell("%s", commands[i]);
        assert_status(job, 1);
        assert_matches(job->err, causes[i]);
        assert_string_equal(shell_ok("cat sps.data*"), "earlier");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_and_a_pipe_give_whole_stacks),
        SCRATCH_TEST(deep_stacks_are_joined_from_earlier_samples),
        SCRATCH_TEST(short_copies_of_stacks_are_noted_with_the_option_of_perf),
        SCRATCH_TEST(the_vdso_of_a_32_bit_program_is_noted_as_out_of_reach),
        SCRATCH_TEST(a_chain_that_skips_a_caller_counts_as_guessed),
        SCRATCH_TEST(a_program_with_another_build_id_is_not_used),
        SCRATCH_TEST(nor_is_one_that_changed_where_the_recording_has_no_ids),
        SCRATCH_TEST(a_rebuilt_program_is_found_in_the_cache_that_perf_made),
        SCRATCH_TEST(ctrl_c_ends_perf_and_keeps_the_profile),
        SCRATCH_TEST(a_recording_that_was_cut_off_gives_what_it_has),
        SCRATCH_TEST(a_cut_before_the_first_sample_is_named_as_the_cause),
        SCRATCH_TEST(bad_input_leaves_every_file_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
