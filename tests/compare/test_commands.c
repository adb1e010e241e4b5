// Processes and commands, in a sketch of a build and in a real one.
#include "profile/file/writer.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

#define FLAGS                                                                                      \
    "-quiet -I include -I /usr/include/somewhere/far/down -imultiarch x86_64-linux-gnu -DNDEBUG"

struct step {
    uint32_t pid;
    uint32_t parent;
    /** Its words are parted by blanks. */
    const char *command;
    /** In milliseconds. It is busy for the last `busy` of them. */
    uint64_t start;
    uint64_t end;
    size_t busy;
};

static void add_step(struct profile *profile, const struct step *step)
{
    char *words = textf("%s", step->command);
    for (char *at = words; (at = strchr(at, ' '));)
        *at++ = '\0';
    process_id process = profile_add_process(
        profile, (struct profile_process){ step->pid, step->parent,
                                           .arguments = profile_intern_arguments(
                                               profile, words, strlen(step->command) + 1) });
    struct profile_thread thread = { step->pid,
                                     step->pid,
                                     profile_intern_string(profile, "forked"),
                                     step->start * NS_PER_MS,
                                     step->start * NS_PER_MS + 1000,
                                     .process = process };
    profile_add_thread(profile, thread);
    thread.name = profile_intern_string(profile, textf("%.15s", basename(words)));
    thread.start = thread.end;
    thread.end = step->end * NS_PER_MS;
    profile->facts.wall_ns = (step->end - step->busy) * NS_PER_MS;
    sketch_samples(profile, profile_add_thread(profile, thread), "main|work", step->busy);
}

static void sketch_build(size_t busy_make)
{
    const struct step steps[] = {
        { 1, 0, "make -j2", 0, 2000, busy_make },
        { 2, 1, "/usr/lib/gcc/cc1 " FLAGS " src/quick.c -dumpbase quick.c -o /tmp/a.s", 0, 300,
          290 },
        { 3, 1, "/usr/lib/gcc/cc1 " FLAGS " src/slow.c -dumpbase slow.c -o /tmp/b.s", 0, 1000,
          990 },
        { 2, 1, "x86_64-linux-gnu-ld -o a\\b quick.o slow.o", 1000, 1400, 390 },
        { 5, 1, "sleep 0.6", 1400, 2000, 0 },
    };
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    profile_add_argument(profile, "make", false);
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
        add_step(profile, &steps[i]);
    profile->facts.wall_ns = 2 * NS_PER_SECOND;
    assert_ok(profile_save(profile, "sps.data"));
}

TEST(the_first_process_names_the_slowest_source)
{
    sketch_build(0);
    const char *text = shell_ok("sps report --processes");
    assert_matches(text,
                   "Hottest function\n.* 990 ms +0 s +1.00 s +1 +3  cc1 .. src/slow.c .. +work$");
    assert_matches(text, " 1.40 s +2.00 s +1 +5  sleep 0.6$");
    assert_matches(shell_ok("sps report --processes --full-names"),
                   "/usr/lib/gcc/cc1 " FLAGS " src/slow.c");
    assert_no_match(shell_ok("sps report --processes --focus work"), "sleep");
}

TEST(a_pid_that_is_used_again_is_another_process)
{
    sketch_build(0);
    const char *json = shell_ok("sps report --processes --json");
    assert_int_equal(json_get(json_parse(json), "rows")->u.array.len, 5);
    assert_matches(
        json,
        "\"pid\":2,\"parent\":1,.*\"command\":\\[\"x86_64-linux-gnu-ld\",\"-o\",\"a\\\\\\\\b\","
        ".*\"start\":1000000000,\"end\":1400000000,.*\"total\":390000000");
    assert_int_equal(json_number(info_json(""), "processes"), 5);
}

TEST(commands_are_summed_by_program)
{
    sketch_build(0);
    const char *text = shell_ok("sps report --commands");
    assert_matches(text, " 1.28 s +2 +1.00 s  cc1 +2+1+\\.$");
    assert_matches(text, " 390 ms +1 +400 ms  x86_64-linux-gnu-ld {20,}[.1]+$");
    assert_no_match(text, "forked");
    assert_matches(text, "^For 1.70 s \\(85.0%\\), only one command ran.*\n.*\n"
                         " +700 ms +300 ms +1.00 s  cc1 .. src/slow.c ..\n +600 ms .* sleep 0.6\n");
    assert_matches(shell_ok("sps report --commands --json --time ..500ms"),
                   "\"program\":\"cc1\",\"count\":2,\"total\":780000000,.*"
                   "\"alone\":\\[\\{\"pid\":3,\"start\":300000000,\"end\":500000000\\}\\]");
}

TEST(a_command_is_not_alone_beside_a_busy_parent)
{
    sketch_build(600);
    assert_matches(shell_ok("sps report --commands"), "^For 1.10 s ");
}

TEST(no_view_has_empty_rows_from_before_an_exec)
{
    sketch_build(0);
    assert_no_match(shell_ok("sps report --threads; sps report --threads --json; "
                             "sps export -f firefox -o -; sps export -f trace-json -o -"),
                    "forked");
    assert_matches(shell_ok("sps report --threads"), " sleep");
}

TEST(a_live_script_has_the_arguments_of_each_command)
{
    write_text("waiter", "read line <fifo");
    shell_ok("mkfifo fifo");
    struct job *job = job_start("exec sps record -- sh -c 'sh waiter \"two words\"; exit 0'");
    wait_until(matches(shell("sps report --processes --json")->out, "\"two words\""));
    shell_ok("echo >fifo");
    assert_status(job_wait(job), 0);
    assert_matches(
        shell_ok("sps report --processes --json"),
        "\"parent\":[1-9].*\"command\":\\[\"sh\",\"waiter\",\"two words\"\\].*\"ended\":true");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_first_process_names_the_slowest_source),
        SCRATCH_TEST(a_pid_that_is_used_again_is_another_process),
        SCRATCH_TEST(commands_are_summed_by_program),
        SCRATCH_TEST(a_command_is_not_alone_beside_a_busy_parent),
        SCRATCH_TEST(no_view_has_empty_rows_from_before_an_exec),
        SCRATCH_TEST(a_live_script_has_the_arguments_of_each_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
