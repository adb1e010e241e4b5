// What a recorder makes of a program when it comes late, or loses some of its events.
#include <errno.h>

#include "module/elf_file.h"
#include "tests/replay/capture.h"
#include "tests/replay/replay.h"
#include "tests/support/outputs.h"

#define WHOLE_PLUNGE ";main;outer;(descend;){401}burn$"

static struct tape *capture_program(const char *source, const char *arguments)
{
    shell_ok("gcc -O2 $SRC/%s -o app", source);
    return capture((struct live_options){ 0 }, textf("./app %s", arguments), NULL);
}

/** A child, and then a thread, each with SAMPLES_A_SPIN samples. */
static struct tape *capture_family(void)
{
    shell_ok("gcc -O2 -DBY_FAULTS $SRC/family.c -o app -pthread");
    return capture(CAPTURE_FAULTS, "./app", NULL);
}

static const char *folded_replay(struct tape *tape)
{
    replay_to_file(tape);
    return folded_report("");
}

static uint64_t samples_on(const struct tape *tape)
{
    uint64_t count = 0;
    tape_for_each_event (event, tape)
        count += event->type == EVENT_SAMPLE ? 1 + event->sample.left_out
                 : event->type == EVENT_LOST ? event->lost.samples
                                             : 0;
    return count;
}

TEST(processes_that_are_gone_keep_their_stacks_and_names)
{
    struct tape *tape = capture_family();
    const char *in_time = folded_replay(tape);
    assert_int_equal(folded_count(in_time, ";main;in_child;burn$"), SAMPLES_A_SPIN);
    assert_int_equal(folded_count(in_time, ";in_thread;burn$"), SAMPLES_A_SPIN);
    tape_sleep_through(tape);
    assert_string_equal(folded_replay(tape), in_time);
}

TEST(a_jit_that_is_gone_keeps_the_names_and_times_of_its_jitdump)
{
    struct tape *tape = capture_program("small_jit.c", "dump");
    const char *in_time = folded_replay(tape);
    tape_sleep_through(tape);
    const char *late = folded_replay(tape);
    const char *const stacks[] = { ";main;run;early$", ";main;run;late$" };
    for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
        assert_int_not_equal(folded_count(in_time, stacks[i]), 0);
        assert_int_equal(folded_count(late, stacks[i]), folded_count(in_time, stacks[i]));
    }
}

/** A copy of 64 KiB for each sample also makes this a backlog, which other threads walk ahead. */
TEST(a_deep_stack_needs_no_process_once_it_has_been_read)
{
    struct tape *tape = capture_program("plunge.c", "400");
    const char *in_time = folded_replay(tape);
    assert_int_not_equal(folded_count(in_time, WHOLE_PLUNGE), 0);
    tape_sleep_through(tape);
    assert_string_equal(folded_replay(tape), in_time);
    assert_stack_at(in_time, ";burn$", "^app;\\[truncated\\];(descend;)+burn$|" WHOLE_PLUNGE);
}

/** Its way down has samples too, so its stacks have many depths. */
TEST(a_process_that_goes_at_any_moment_loses_no_sample_and_gains_no_frame)
{
    enum {
        MOMENTS = 5
    };
    struct tape *tape = capture_program("deep.c", "120");
    uint64_t in_burn = folded_count(folded_replay(tape), ";burn$");
    for (size_t moment = 0; moment < MOMENTS; moment++) {
        tape->refusals.count = 0;
        tape_refuse(tape, tape->batches.count * moment / MOMENTS, "/proc/[0-9]*", ENOENT);
        const char *folded = folded_replay(tape);
        assert_int_equal(
            folded_count(folded, "^app;(\\[truncated\\];(descend;)+|.*;main;(descend;){121})burn$"),
            in_burn);
    }
}

TEST(what_a_full_queue_sheds_is_counted_and_marked)
{
    struct tape *tape = capture_program("plunge.c", "400");
    tape_sleep_through(tape);
    tape->queue_bytes = 512 * KIB;
    const struct profile *profile = replay_to_file(tape);
    assert_int_not_equal(profile->facts.lost_samples[MAIN_MEASURE], 0);
    assert_int_equal(profile->samples.count + profile->facts.left_out_samples +
                         profile->facts.lost_samples[MAIN_MEASURE],
                     samples_on(tape));
    assert_int_equal(profile->facts.lost_records, 0);
    assert_matches(shell_ok("sps report --markers"), "sps:lost");
}

static bool is_sample_of_leader(const struct event *event)
{
    return event->type == EVENT_SAMPLE && event->tid == event->pid;
}

TEST(lost_samples_are_counted_and_leave_the_others_alone)
{
    struct tape *tape = capture_family();
    tape_lose(tape, is_sample_of_leader);
    const char *folded = folded_replay(tape);
    assert_int_equal(json_number(info_json(""), "lost_samples"), SAMPLES_A_SPIN);
    assert_int_equal(folded_count(folded, ""), SAMPLES_A_SPIN);
    assert_int_equal(folded_count(folded, ";in_thread;burn$"), SAMPLES_A_SPIN);
}

static bool is_mapping_of_app(const struct event *event)
{
    return event->type == EVENT_MAPPING && matches(event->mapping.path, "/app$");
}

TEST(samples_in_a_mapping_that_was_lost_for_good_are_broken)
{
    struct tape *tape = capture_family();
    size_t lost = tape_lose(tape, is_mapping_of_app);
    tape_sleep_through(tape);
    assert_string_equal(folded_replay(tape), textf("app;[broken] %d\n", 2 * SAMPLES_A_SPIN));
    assert_int_equal(json_number(info_json(""), "lost_records"), lost);
}

#define LOAD_BIAS 0x100000

/** A process had mapped plugin.so, which is gone; /proc shows `successor` in its place by now. */
static const char *folded_after_remapping(const char *successor, bool has_build_id)
{
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    assert_ok(elf_file_open("first.so", &file));
    uint64_t svma = strtoull(shell_ok("nm first.so | grep ' first$'"), NULL, 16);
    struct stat mapped, shown;
    assert_true(stat("first.so", &mapped) == 0 && stat(successor, &shown) == 0);

    struct tape *tape = tape_create();
    tape_add(tape, (struct event){ EVENT_EXEC, 7, 7, .name = "app" });
    tape_add(tape, (struct event){ EVENT_MAPPING, 7, 7,
                                   .mapping = { { LOAD_BIAS, 2 * LOAD_BIAS },
                                                .path = "/no/plugin.so",
                                                .build_id = has_build_id ? &file->build_id : NULL,
                                                .inode = has_build_id ? 0 : mapped.st_ino } });
    tape_add(tape, (struct event){ EVENT_SAMPLE, 7, 7,
                                   .sample = { NS_PER_MS, .avma = LOAD_BIAS + svma } });
    tape_answer_open(tape, "/proc/7/map_files/100000-200000", successor);
    tape_answer_text(tape, "/proc/7/task/7/maps",
                     textf("100000-200000 r-xp 00000000 00:01 %ju /no/plugin.so (deleted)\n",
                           (uintmax_t)shown.st_ino));
    return folded_replay(tape);
}

TEST(a_library_gets_no_names_from_one_that_took_its_place)
{
    // Without separate segments, offsets in the file are addresses.
    shell_ok("for name in first other; do gcc -O2 -shared -fPIC -Wl,--build-id,-z,noseparate-code "
             "-DNAME=$name $SRC/plugin.c -o $name.so; done");
    for (int has_build_id = 0; has_build_id <= 1; has_build_id++) {
        assert_matches(folded_after_remapping("first.so", has_build_id), ";first 1$");
        assert_matches(folded_after_remapping("other.so", has_build_id),
                       ";plugin.so\\+0x[0-9a-f]+ 1$");
        assert_matches(shell_ok("sps info"), "/no/plugin.so");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(processes_that_are_gone_keep_their_stacks_and_names),
        SCRATCH_TEST(a_jit_that_is_gone_keeps_the_names_and_times_of_its_jitdump),
        SCRATCH_TEST(a_deep_stack_needs_no_process_once_it_has_been_read),
        SCRATCH_TEST(a_process_that_goes_at_any_moment_loses_no_sample_and_gains_no_frame),
        SCRATCH_TEST(what_a_full_queue_sheds_is_counted_and_marked),
        SCRATCH_TEST(lost_samples_are_counted_and_leave_the_others_alone),
        SCRATCH_TEST(samples_in_a_mapping_that_was_lost_for_good_are_broken),
        SCRATCH_TEST(a_library_gets_no_names_from_one_that_took_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
