// --locks and deadlocks, on sketches.
#include "profile/dump.h"
#include "profile/file/writer.h"
#include "profile/live/excerpt.h"
#include "profile/memory/thinning.h"
#include "tests/profile/sketch_locks.h"
#include "tests/support/shell.h"

TEST(locks_come_by_their_time_and_conditions_apart)
{
    SCOPED(profile_guard) struct profile *profile = sketch_locks();
    assert_ok(profile_save(profile, "sps.data"));
    assert_matches(shell_ok("sps report --locks"),
                   "400 ms  mutex cache\n"
                   " +400 ms +100.0% waits in update at app.c:1\n"
                   " +300 ms +75.0% held by flusher in flush \\[blocked: fsync]\n"
                   " +100 ms +25.0% held by flusher in flush \\[running]\n"
                   ".* 50.0 ms  rwlock 0x7000\n.*\n.* holder unknown\n"
                   "\n.*Condition.*\n.* 1.00 s  condition 0x8000\n.* waits in rest ");
    const char *part = shell_ok("sps report --locks --json --time 250ms..350ms --ignore rest");
    assert_matches(part, "\"lock\":\"cache\",\"kind\":\"mutex\",\"total\":100000000,");
    assert_no_match(part, "0x7000|0x8000");
    assert_matches(shell_ok("sps report --locks --hide update"), "waits in run ");
}

TEST(a_lock_that_was_free_is_told_from_an_unknown_holder)
{
    SCOPED(profile_guard) struct profile *profile = sketch_locks();
    struct profile_wait wait = profile->waits.items[2];
    wait.time = 700;
    wait.weight = 150;
    wait.holder_stack = sketch_stack(profile, FREE_LOCK_NAME);
    sketch_wait(profile, wait);
    assert_ok(profile_save(profile, "sps.data"));
    assert_matches(shell_ok("sps report --locks"), " 75.0% free, .*\n.* 25.0% holder unknown$");
    assert_matches(shell_ok("sps report --locks --json"), "\"\\[free]\",\"total\":150000000");
}

TEST(no_thread_is_said_to_hold_the_lock_that_it_waits_for_unless_it_does)
{
    // By tid, from 1. The first two were seen at different times, and the fourth has locked twice.
    const uint32_t holders[] = { 2, 1, 4, 4 }, certain[] = { 0, 0, 4, 4 };
    SCOPED(dump_deinit) struct dump dump = { 0 };
    for (uint32_t i = 0; i < ARRAY_SIZE(holders); i++)
        vector_push(&dump.threads, { .tid = i + 1, .avma = 1 + i / 2, .holder = holders[i] });
    dump_doubt_holders(&dump);
    for (uint32_t i = 0; i < ARRAY_SIZE(holders); i++)
        assert_int_equal(dump.threads.items[i].holder, certain[i]);
}

TEST(an_excerpt_has_its_part_of_each_wait)
{
    SCOPED(profile_guard) struct profile *profile = sketch_locks();
    SCOPED(window_deinit) struct window window = { .profile = profile };
    window_forget(&window, 320 * NS_PER_MS);
    SCOPED(profile_guard)
    struct profile *part = excerpt_create(&window, (struct excerpt_part){ .to = 500 * NS_PER_MS });
    assert_int_equal(part->waits.count, 2);
    const struct profile_wait *wait = part->waits.items;
    assert_true(wait->time == 0 && wait->weight == 80 * NS_PER_MS);
    assert_string_equal(profile_string(part, wait->name), "cache");
    assert_string_equal(profile_string(part, part->threads.items[wait->holder].name), "flusher");
}

TEST(thinning_keeps_the_total_of_locks_apart_from_idleness)
{
    SCOPED(vector_guard) struct profile_waits waits = { 0 };
    for (uint64_t i = 0; i < 10000; i++)
        vector_push(&waits, { 10 * i, i % 2 ? 1 : 9, .kind = i % 2 ? WAIT_MUTEX : WAIT_CONDITION });
    thin_waits(&waits, waits.count, 100);
    assert_in_range(waits.count, 50, 200);
    uint64_t totals[WAIT_KIND_COUNT] = { 0 };
    vector_for_each (wait, &waits)
        totals[wait->kind] += wait->weight;
    assert_int_equal(totals[WAIT_MUTEX], 5000);
    assert_int_equal(totals[WAIT_CONDITION], 45000);
}

TEST(only_the_threads_of_a_cycle_are_a_deadlock)
{
    // By tid, from 1. The first only leads to a cycle, and the fifth waits for itself.
    const uint32_t holders[] = { 3, 4, 2, 3, 5, 7, 0, 99 };
    SCOPED(dump_deinit) struct dump dump = { 0 };
    for (uint32_t i = 0; i < ARRAY_SIZE(holders); i++)
        vector_push(&dump.threads,
                    { .tid = i + 1, .holder = holders[i], .is_stuck_on_holder = holders[i] });
    dump_find_deadlocks(&dump);
    assert_int_equal(dump.deadlocks.count, 2);
    assert_int_equal(dump.deadlocks.items[0].count, 3);
    assert_memory_equal(dump.deadlocks.items[0].items, ((uint32_t[]){ 1, 3, 2 }),
                        3 * sizeof(uint32_t));
    assert_int_equal(dump.deadlocks.items[1].count, 1);
    assert_int_equal(dump.deadlocks.items[1].items[0], 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(locks_come_by_their_time_and_conditions_apart),
        SCRATCH_TEST(a_lock_that_was_free_is_told_from_an_unknown_holder),
        cmocka_unit_test(no_thread_is_said_to_hold_the_lock_that_it_waits_for_unless_it_does),
        cmocka_unit_test(an_excerpt_has_its_part_of_each_wait),
        cmocka_unit_test(thinning_keeps_the_total_of_locks_apart_from_idleness),
        cmocka_unit_test(only_the_threads_of_a_cycle_are_a_deadlock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
