// What exports leave out.
#include "profile/file/writer.h"
#include "profile/sharing.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

#define ARGUMENTS "in.txt --password=hunter2 -p hunter2 --config=in.txt"
#define SHOWN "in.txt … --config=in.txt"

static void add_sample_at(struct profile *profile, module_id module, uint64_t avma,
                          const char *name)
{
    frame_id frame = profile_add_frame(profile, FRAME_KIND_NATIVE, module, avma, avma);
    if (name)
        profile_name_frame(
            profile, frame,
            &(struct profile_place){ .function = profile_intern_function(profile, name, module) },
            1);
    sketch_samples(profile, 0, "main", 1);
    struct profile_sample *sample = &vector_last(&profile->samples);
    sample->stack = profile_intern_stack(profile, sample->stack, frame);
}

/** Returns each kind of export, one after another, so that no encoding can hide a difference. */
static const char *export_all(const char *secret, uint64_t kernel_avma, const char *options)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    profile_add_argument(profile, textf("app --title=%s", secret), false);
    profile_add_argument(profile, secret, false);
    sketch_thread(profile, "app", 1, 1);
    module_id kernel = profile_add_module(profile, KERNEL_NAME, "");
    add_sample_at(profile, kernel, kernel_avma, "do_syscall_64");
    add_sample_at(profile, kernel, kernel_avma + 64, NULL);
    add_sample_at(profile, 0, kernel_avma + 128, NULL);
    add_sample_at(profile, 0, 0, textf("[unknown <%jx>]", (uintmax_t)kernel_avma));
    assert_ok(profile_save(profile, "sps.data"));
    return shell_ok("for format in html svg firefox pprof speedscope trace-json folded; do "
                    "sps export %s -f $format -o $format || exit; done && "
                    "BROWSER=true sps view %s -o view >/dev/null && "
                    "sps diff -o diff.svg sps.data sps.data && "
                    "sps diff -o diff.html sps.data sps.data && "
                    "cksum html svg firefox pprof speedscope trace-json folded view diff.*",
                    options, options);
}

TEST(no_byte_depends_on_a_secret_or_on_where_the_kernel_lies)
{
    const char *first = export_all("hunter2", 0xffffffff81000000, "");
    assert_string_equal(first, export_all("sesame", 0xffff800008a00000, ""));
    assert_string_equal(read_text("folded"),
                        "app;main;do_syscall_64 1\napp;main;[kernel: unnamed] 3\n");
    assert_matches(shell_ok("sps info"), "app --title=sesame sesame$");
}

TEST(with_arguments_adds_those_and_no_address)
{
    const char *first = export_all("hunter2", 0xffffffff81000000, "--with-arguments");
    assert_string_equal(first, export_all("hunter2", 0xffff800008a00000, "--with-arguments"));
    shell_ok("mkdir first && cp html view pprof first");
    export_all("sesame", 0xffff800008a00000, "--with-arguments");
    shell_ok("for f in html view pprof; do ! cmp -s $f first/$f || exit 1; done");
    shell_ok("for f in svg firefox speedscope trace-json; do "
             "grep -q 'app --title=sesame sesame' $f || exit; done");
}

TEST(the_host_goes_and_a_process_keeps_only_its_program)
{
    static const char *const rows[][2] = {
        { "/bin/db\n--password=hunter2\nin.txt\n", "db\n…\n" },
        { "db --password=/hunter2\n", "db\n" },
        { "db\\nhunter2\n", "db\n" },
        { "", "" },
    };
    for (int with_arguments = 0; with_arguments <= 1; with_arguments++) {
        SCOPED(profile_guard) struct profile *profile = sketch_profile();
        profile->facts.host = profile_intern_string(profile, "example");
        for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
            string_id arguments = profile_intern_string(profile, rows[i][0]);
            profile_add_process(profile, (struct profile_process){ .arguments = arguments });
        }
        profile_prepare_to_share(profile, with_arguments);
        assert_int_equal(profile->facts.host, 0);
        for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
            assert_string_equal(profile_string(profile, profile->processes.items[1 + i].arguments),
                                rows[i][!with_arguments]);
    }
}

/** It is exported in another folder, where the secret is a file's name and `in.txt` is none. */
static void assert_exported_as(const char *path, const char *wanted)
{
    const char *text = shell_ok("mkdir -p other && cd other && touch hunter2 && "
                                "sps export -f speedscope -o - ../%s",
                                path);
    assert_string_equal(json_string(json_parse(text), "name"), wanted);
}

/** It works until `stop` is there, and a little longer. */
static void build_program(const char *flags)
{
    write_text("app.c", "#include <fcntl.h>\n#include <time.h>\n#include <unistd.h>\n"
                        "int main(void) {\n"
                        "    creat(\"made\", 0600);\n"
                        "    while (access(\"stop\", F_OK)) usleep(1000);\n"
                        "    for (clock_t end = clock() + 100000; clock() < end;)\n"
                        "        for (volatile int i = 0; i < 1000000; i++) {}\n"
                        "}\n");
    shell_ok("gcc %s app.c -o app && touch in.txt", flags);
}

TEST(an_argument_stays_if_it_named_a_file_when_the_program_started)
{
    build_program("");
    shell_ok("touch stop 'a b' && mkdir root && ln -s absent dangling && sps record -- ./app "
             "'a b' made /dev/null root root/ -pSECRET=in.txt app.c u://pw@h?--f=in.txt stop "
             "'' dangling --empty= " ARGUMENTS);
    assert_exported_as("sps.data", "./app a b … /dev/null … root/ … app.c … stop … " SHOWN);
    assert_matches(shell_ok("sps info"), ARGUMENTS "$");
}

TEST(so_it_does_in_a_trace_and_in_a_part_of_a_recording)
{
    build_program("-finstrument-functions");
    shell_ok("touch stop && sps trace -o trace -- ./app " ARGUMENTS);
    assert_exported_as("trace", "./app " SHOWN);
    shell_ok("PATH=$PWD:$PATH && mkdir -p run && cd run && touch stop in.txt && "
             "sps record --keep-last 1h -- app " ARGUMENTS);
    assert_exported_as("run/sps.data", "app " SHOWN);
}

TEST(the_files_of_a_running_process_are_those_of_its_own_folder)
{
    build_program("");
    struct job *program = job_start("exec ./app " ARGUMENTS);
    wait_until(exists("made"));
    struct job *recorder =
        job_start("mkdir other && cd other && touch hunter2 && exec sps record -o ../out -p %d",
                  program->pid);
    wait_until(matches(job_errors(recorder), "sps: ready") || !job_is_running(recorder));
    write_text("stop", "");
    assert_status(job_wait(recorder), 0);
    assert_exported_as("out", "./app " SHOWN);
}

TEST(an_old_profile_shows_only_the_name)
{
    shell_ok("cp '" SOURCE_DIR "/tests/profile/version1.sps' old");
    assert_matches(json_string(json_parse(shell_ok("sps export -f speedscope -o - old")), "name"),
                   "^app( …)?$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(no_byte_depends_on_a_secret_or_on_where_the_kernel_lies),
        SCRATCH_TEST(with_arguments_adds_those_and_no_address),
        SCRATCH_TEST(the_host_goes_and_a_process_keeps_only_its_program),
        SCRATCH_TEST(an_argument_stays_if_it_named_a_file_when_the_program_started),
        SCRATCH_TEST(so_it_does_in_a_trace_and_in_a_part_of_a_recording),
        SCRATCH_TEST(the_files_of_a_running_process_are_those_of_its_own_folder),
        SCRATCH_TEST(an_old_profile_shows_only_the_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
