// The rows of processes, and the names that threads had before.
#include "profile/file/reader.h"
#include "tests/replay/replay.h"

#define PARENT 7
#define CHILD 8

/** Returns the event's time in the profile. */
static uint64_t add(struct tape *tape, struct event event)
{
    uint64_t time = tape_add(tape, event)->time;
    return time - tape->batches.items->events.items[0]->time;
}

static uint64_t add_exec(struct tape *tape, uint32_t pid)
{
    return add(tape, (struct event){ EVENT_EXEC, pid, pid, .name = "app" });
}

static uint64_t add_fork(struct tape *tape, uint32_t pid, uint32_t tid)
{
    return add(tape, (struct event){ EVENT_FORK, pid, tid, .fork = { PARENT, PARENT } });
}

static uint64_t add_exit(struct tape *tape, uint32_t pid, uint32_t tid)
{
    return add(tape, (struct event){ EVENT_EXIT, pid, tid, .time = 0 });
}

/** `words` has a '|' for each NUL. */
static void answer_arguments(struct tape *tape, uint32_t pid, const char *words)
{
    char *bytes = textf("%s", words);
    for (char *at = bytes; (at = strchr(at, '|'));)
        *at++ = '\0';
    tape_answer(tape, question_of_path(ASK_FILE, textf("/proc/%u/cmdline", pid)), 0,
                (struct span){ (uint8_t *)bytes, strlen(words) });
}

static const char *arguments_of(const struct profile *profile, process_id id)
{
    return profile_string(profile, profile->processes.items[id].arguments);
}

static struct tape *tape_of_parent(void)
{
    struct tape *tape = tape_create();
    add_exec(tape, PARENT);
    answer_arguments(tape, PARENT, "make|all|");
    tape_end_batch(tape);
    return tape;
}

TEST(a_process_lasts_from_its_fork_through_its_exec_to_its_last_exit)
{
    struct tape *tape = tape_of_parent();
    uint64_t start = add_fork(tape, CHILD, CHILD);
    add_exec(tape, CHILD);
    add(tape, (struct event){ EVENT_FORK, CHILD, 9, .fork = { CHILD, CHILD } });
    answer_arguments(tape, CHILD, "cc|two words||a\nb\\n|");
    tape_end_batch(tape);
    tape_end_batch(tape);
    add_exit(tape, CHILD, CHILD);
    uint64_t end = add_exit(tape, CHILD, 9);

    replay_to_file(tape);
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load("sps.data", &profile, NULL));
    assert_int_equal(profile->processes.count, 1 + 2);
    assert_string_equal(arguments_of(profile, 1), "make\nall\n");
    assert_int_equal(profile->processes.items[1].end, 0);
    const struct profile_process *child = &profile->processes.items[2];
    assert_int_equal(child->pid, CHILD);
    assert_int_equal(child->parent_pid, PARENT);
    assert_int_equal(child->start, start);
    assert_int_equal(child->end, end);
    assert_string_equal(arguments_of(profile, 2), "cc\ntwo words\n\na\\nb\\\\n\n");
    vector_for_each (thread, &profile->threads)
        assert_int_equal(thread->process, thread->pid == PARENT ? 1 : 2);
}

TEST(a_child_has_the_arguments_of_its_parent_only_until_it_execs)
{
    struct tape *tape = tape_of_parent();
    add_fork(tape, CHILD, CHILD);
    add_exit(tape, CHILD, CHILD);
    add_fork(tape, CHILD, CHILD);
    add_exec(tape, CHILD);
    add_exit(tape, CHILD, CHILD);
    answer_arguments(tape, CHILD, "stranger|");

    const struct profile *profile = replay(tape);
    assert_int_equal(profile->processes.count, 1 + 3);
    assert_string_equal(arguments_of(profile, 2), "make\nall\n");
    assert_string_equal(arguments_of(profile, 3), "");
}

TEST(arguments_that_were_read_after_the_exit_are_not_believed)
{
    struct tape *tape = tape_of_parent();
    add_exec(tape, CHILD);
    answer_arguments(tape, CHILD, "stranger|");
    vector_last(&tape->batches).delay = NS_PER_SECOND;
    tape_end_batch(tape);
    add_exit(tape, CHILD, CHILD);
    assert_string_equal(arguments_of(replay(tape), 2), "");
}

TEST(arguments_that_an_exec_has_yet_to_set_are_read_later)
{
    struct tape *tape = tape_create();
    add_exec(tape, PARENT);
    answer_arguments(tape, PARENT, "");
    tape_end_batch(tape);
    answer_arguments(tape, PARENT, textf("app|%40000s|", ""));
    assert_string_equal(arguments_of(replay(tape), 1), textf("app\n%32764s\n…\n", ""));
}

TEST(a_crowd_is_read_over_several_batches)
{
    enum {
        CROWD = 100
    };
    struct tape *tape = tape_create();
    for (uint32_t pid = 1; pid <= CROWD; pid++) {
        add_exec(tape, pid);
        answer_arguments(tape, pid, textf("%u|", pid));
    }
    assert_string_equal(arguments_of(replay(tape), CROWD), "");
    for (int batch = 0; batch < CROWD / 10; batch++)
        tape_end_batch(tape);
    const struct profile *profile = replay(tape);
    for (uint32_t pid = 1; pid <= CROWD; pid++)
        assert_string_equal(arguments_of(profile, pid), textf("%u\n", pid));
}

TEST(a_thread_keeps_each_name_that_it_has_had)
{
    struct tape *tape = tape_of_parent();
    // A thread that is first heard of by its name has had no other.
    add(tape, (struct event){ EVENT_NAME, PARENT, 9, .name = "loader" });
    add(tape, (struct event){ EVENT_NAME, PARENT, 9, .name = "loader" });
    uint64_t time = add(tape, (struct event){ EVENT_NAME, PARENT, 9, .name = "worker" });

    const struct profile *profile = replay(tape);
    assert_int_equal(profile->renames.count, 1);
    const struct profile_rename *rename = profile->renames.items;
    assert_int_equal(rename->time, time);
    assert_string_equal(profile_string(profile, rename->old_name), "loader");
    assert_string_equal(profile_string(profile, profile->threads.items[rename->thread].name),
                        "worker");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_process_lasts_from_its_fork_through_its_exec_to_its_last_exit),
        SCRATCH_TEST(a_child_has_the_arguments_of_its_parent_only_until_it_execs),
        SCRATCH_TEST(arguments_that_were_read_after_the_exit_are_not_believed),
        SCRATCH_TEST(arguments_that_an_exec_has_yet_to_set_are_read_later),
        SCRATCH_TEST(a_crowd_is_read_over_several_batches),
        SCRATCH_TEST(a_thread_keeps_each_name_that_it_has_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
