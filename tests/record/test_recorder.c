// Feeds the recorder made-up events, to see what it makes of orders that are hard to bring about.
#include "tests/replay/replay.h"

static struct tape *tape;
static const struct profile *profile;

/** The events are of a stored recording, unless a test says otherwise. */
static int set_up(void **state)
{
    int status = scratch_setup(state);
    tape = tape_create();
    tape->source.is_live = false;
    return status;
}

static void add(enum event_type type, uint32_t pid, uint32_t tid, const char *name)
{
    tape_add(tape, (struct event){ type, pid, tid, .name = name });
}

static struct event *map(uint32_t pid, const char *path, uint64_t start, uint64_t end)
{
    return tape_add(tape, (struct event){ EVENT_MAPPING, pid, pid,
                                          .mapping = { { start, end }, .path = path } });
}

static void sample(uint32_t pid, uint32_t tid, uint64_t avma)
{
    tape_add(tape,
             (struct event){ EVENT_SAMPLE, pid, tid, .sample = { .weight = 1, .avma = avma } });
}

static void fork_from(uint32_t parent, uint32_t pid, uint32_t tid)
{
    tape_add(tape, (struct event){ EVENT_FORK, pid, tid, .fork = { parent, parent } });
}

static void play(void)
{
    profile = replay(tape);
}

/** The modules don't exist, so a leaf is named by its module and offset. */
static void assert_sample(size_t number, const char *thread, const char *leaf)
{
    const struct profile_sample *sample = &profile->samples.items[number];
    const struct profile_frame *frame =
        &profile->frames.items[profile->stacks.items[sample->stack].frame];
    function_id function = profile->places.items[frame->first_place].function;
    assert_string_equal(profile_string(profile, profile->functions.items[function].name), leaf);
    assert_string_equal(profile_string(profile, profile->threads.items[sample->thread].name),
                        thread);
}

TEST(a_mapping_replaces_only_what_it_covers)
{
    add(EVENT_EXEC, 1, 1, "app");
    map(1, "/no/old", 0x1000, 0x4000);
    sample(1, 1, 0x2010);
    map(1, "/no/new", 0x2000, 0x3000);
    for (uint64_t avma = 0x1010; avma < 0x5000; avma += 0x1000)
        sample(1, 1, avma);
    play();
    const char *const leaves[] = { "old+0x1010", "old+0x10", "new+0x10", "old+0x2010", "[broken]" };
    for (size_t i = 0; i < ARRAY_SIZE(leaves); i++)
        assert_sample(i, "app", leaves[i]);
}

TEST(a_child_has_its_parents_mappings_until_it_execs)
{
    add(EVENT_EXEC, 1, 1, "shell");
    map(1, "/no/shell", 0x1000, 0x2000);
    fork_from(1, 2, 2);
    sample(2, 2, 0x1010);
    add(EVENT_EXEC, 2, 2, "tool");
    sample(2, 2, 0x1010);
    map(2, "/no/tool", 0x1000, 0x2000);
    sample(2, 2, 0x1010);
    sample(1, 1, 0x1010);
    play();
    assert_sample(0, "shell", "shell+0x10");
    assert_sample(1, "tool", "[broken]");
    assert_sample(2, "tool", "tool+0x10");
    assert_sample(3, "shell", "shell+0x10");
}

TEST(a_process_outlives_its_leader_and_a_late_sample_finds_its_thread)
{
    add(EVENT_EXEC, 1, 1, "app");
    map(1, "/no/app", 0x1000, 0x2000);
    fork_from(1, 1, 2);
    add(EVENT_NAME, 1, 2, "worker");
    add(EVENT_EXIT, 1, 1, NULL);
    add(EVENT_EXIT, 1, 2, NULL);
    sample(1, 2, 0x1010);
    play();
    assert_sample(0, "worker", "app+0x10");
    assert_int_equal(profile->threads.count, 2);
}

TEST(a_pid_that_is_used_again_starts_afresh)
{
    add(EVENT_EXEC, 1, 1, "shell");
    add(EVENT_EXEC, 2, 2, "first");
    map(2, "/no/first", 0x1000, 0x2000);
    fork_from(1, 2, 2); // the exit was lost
    sample(2, 2, 0x1010);
    play();
    assert_sample(0, "shell", "[broken]");
    assert_int_not_equal(profile->threads.items[1].end, 0);
}

static void map_pages(const char *path, uint64_t first, uint64_t count)
{
    for (uint64_t page = first; page < first + count; page++)
        map(1, path, page << 12, (page + 1) << 12);
}

static bool has_note(const char *part)
{
    vector_for_each (note, &profile->notes)
        if (strstr(profile_string(profile, note->cause), part))
            return true;
    return false;
}

TEST(many_files_of_one_path_are_told_apart_and_found_again)
{
    const uint64_t count = 50000;
    add(EVENT_EXEC, 1, 1, "app");
    for (uint64_t i = 0; i < 2 * count; i++) {
        map(1, "/no/a.out", 0x1000, 0x2000)->mapping.inode =
            1 + (i < count ? i : 2 * count - 1 - i);
    }
    play();
    assert_int_equal(profile->modules.count, 1 + count);
    assert_int_equal(profile->notes.count, count);
}

TEST(too_many_mappings_are_thinned_out_in_the_middle)
{
    add(EVENT_EXEC, 1, 1, "app");
    map_pages("/no/first", 1, 1);
    map_pages("/no/churn", 2, 30000);
    map_pages("//anon", 30002, 1);
    map_pages("/no/churn", 30003, 65536 - 30002);
    sample(1, 1, 30000 << 12 | 0x10);
    map_pages("/no/last", 70000, 1);
    const uint64_t pages[] = { 1, 30000, 30002, 70000 };
    for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
        sample(1, 1, pages[i] << 12 | 0x10);
    play();
    const char *const leaves[] = { "churn+0x10", "first+0x10", "[broken]", "[jit]+0x7532000",
                                   "last+0x10" };
    for (size_t i = 0; i < ARRAY_SIZE(leaves); i++)
        assert_sample(i, "app", leaves[i]);
    assert_true(has_note("limit of 65,536 mappings"));
}

TEST(children_inherit_mappings_only_up_to_a_limit)
{
    add(EVENT_EXEC, 1, 1, "app");
    map_pages("/no/app", 1, 65536);
    for (uint32_t pid = 2; pid <= 129; pid++)
        fork_from(1, pid, pid);
    sample(128, 128, 0x1010);
    sample(129, 129, 0x1010);
    add(EVENT_EXEC, 2, 2, "tool"); // which makes room
    fork_from(1, 130, 130);
    sample(130, 130, 0x1010);
    play();
    assert_sample(0, "app", "app+0x10");
    assert_sample(1, "app", "[broken]");
    assert_sample(2, "app", "app+0x10");
    assert_true(has_note("limit of 8 million mappings"));
}

TEST(losses_are_counted_and_marked)
{
    tape_add(tape, (struct event){ EVENT_EXEC, 1, 1, .time = 1000, .name = "app" });
    tape_add(tape, (struct event){ EVENT_LOST, .lost = { .since = 1000, .samples = 7 } });
    tape_add(tape, (struct event){ EVENT_THROTTLE, .throttle.since = 1000 });
    play();
    assert_int_equal(profile->facts.lost_samples[MAIN_MEASURE], 7);
    assert_int_equal(profile->facts.throttled_ns, 2);
    assert_int_equal(profile->markers.count, 2);
    assert_string_equal(profile_string(profile, profile->markers.items[0].name), "sps:lost");
    assert_int_equal(profile->markers.items[0].end, 1);
}

TEST(the_mappings_of_a_process_that_was_found_are_read)
{
    tape->source.is_live = true;
    add(EVENT_NAME, 1, 2, "worker");
    add(EVENT_FOUND, 1, 2, NULL); // by way of the leader, since that thread is gone
    tape_answer_text(tape, "/proc/1/task/1/maps", "1000-2000 r-xp 00003000 00:01 5 /no/app\n");
    sample(1, 2, 0x1010);
    play();
    assert_sample(0, "worker", "app+0x3010");
}

TEST(mappings_are_read_again_after_records_were_lost)
{
    tape->source.is_live = true;
    add(EVENT_EXEC, 1, 1, "app");
    map(1, "/no/app", 0x1000, 0x2000);
    tape_add(tape, (struct event){ EVENT_LOST, .lost.records = 3 });
    sample(1, 1, 0x5010);
    tape_answer_text(tape, "/proc/1/task/1/maps",
                     "1000-2000 r-xp 00000000 00:01 0 /no/app\n"
                     "5000-6000 r-xp 00000000 00:01 0 /no/plugin\n");
    tape_end_batch(tape);
    sample(1, 1, 0x5010);
    sample(1, 1, 0x1010);
    play();
    assert_sample(0, "app", "[broken]");
    assert_sample(1, "app", "plugin+0x10");
    assert_sample(2, "app", "app+0x10");
    assert_int_equal(profile->facts.lost_records, 3);
    assert_int_equal(profile->facts.lost_samples[MAIN_MEASURE], 0);
}

/** Whether a process is said to have escaped, if /proc shows one born then under its pid. */
static bool escapes_if_born_at(uint64_t birth)
{
    tape = tape_create();
    tape_add(tape, (struct event){ EVENT_EXEC, 1, 1, .time = 2 * NS_PER_SECOND, .name = "app" });
    tape_add(tape, (struct event){ .type = EVENT_EXIT, 1, 1, 3 * NS_PER_SECOND });
    uint64_t ticks = birth * (uint64_t)sysconf(_SC_CLK_TCK) / NS_PER_SECOND;
    tape_answer_text(tape, "/proc/1/task/1/stat",
                     textf("1 (app) R 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 %ju", (uintmax_t)ticks));
    play();
    return has_note("setuid");
}

TEST(a_process_that_outlives_its_exit_is_told_from_one_that_got_its_pid)
{
    assert_true(escapes_if_born_at(2 * NS_PER_SECOND));
    assert_false(escapes_if_born_at(4 * NS_PER_SECOND));
}

TEST(a_thread_that_is_gone_keeps_the_cgroup_that_it_inherited)
{
    tape->source.is_live = tape->source.is_whole_machine = true;
    add(EVENT_EXEC, 1, 1, "shell");
    tape_answer_text(tape, "/proc/1/task/1/cgroup", "0::/before\n");
    tape_end_batch(tape);
    fork_from(1, 2, 2);
    tape_answer_text(tape, "/proc/1/task/1/cgroup", "0::/after\n");
    add(EVENT_EXEC, 2, 2, "tool");
    play();
    assert_string_equal(profile_string(profile, vector_last(&profile->threads).cgroup), "/after");
}

#define SCRIPT_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, scratch_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT_TEST(a_mapping_replaces_only_what_it_covers),
        SCRIPT_TEST(a_child_has_its_parents_mappings_until_it_execs),
        SCRIPT_TEST(a_process_outlives_its_leader_and_a_late_sample_finds_its_thread),
        SCRIPT_TEST(a_pid_that_is_used_again_starts_afresh),
        SCRIPT_TEST(the_mappings_of_a_process_that_was_found_are_read),
        SCRIPT_TEST(mappings_are_read_again_after_records_were_lost),
        SCRIPT_TEST(many_files_of_one_path_are_told_apart_and_found_again),
        SCRIPT_TEST(too_many_mappings_are_thinned_out_in_the_middle),
        SCRIPT_TEST(children_inherit_mappings_only_up_to_a_limit),
        SCRIPT_TEST(a_process_that_outlives_its_exit_is_told_from_one_that_got_its_pid),
        SCRIPT_TEST(a_thread_that_is_gone_keeps_the_cgroup_that_it_inherited),
        SCRIPT_TEST(losses_are_counted_and_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
