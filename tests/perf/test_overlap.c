// Records that come twice, from a thread that inherited a tap and also got one of its own.
#include <fcntl.h>

#include "base/alloc.h"
#include "perf/read/overlap.h"
#include "tests/test.h"

enum {
    INHERITED_TAP = 1,
    OWN_TAP,
};

static struct taps taps;
static struct overlap overlap;

static int open_taps(void **state __attribute__((unused)))
{
    taps = (struct taps){ 0 };
    overlap = (struct overlap){ 0 };
    vector_push(&taps.channels, { .ring_fd = -1 });
    for (uint64_t id = INHERITED_TAP; id <= OWN_TAP; id++) {
        struct tapped_thread *thread = xcalloc(1, sizeof *thread + sizeof *thread->taps);
        thread->taps[0] = (struct tap){ .fd = open("/dev/null", O_RDONLY | O_CLOEXEC), .id = id };
        vector_push(&taps.threads, thread);
        map_put(&taps.threads_by_tap, id, thread);
    }
    return 0;
}

static int close_taps(void **state __attribute__((unused)))
{
    overlap_deinit(&overlap);
    taps_deinit(&taps);
    return 0;
}

static bool is_duplicate(enum event_type type, uint32_t tid, uint64_t tap)
{
    struct decoded decoded = { .event = { .type = type, .tid = tid },
                               .origin = tap,
                               .writer_tid = tid };
    return overlap_is_duplicate(&overlap, &taps, 0, &decoded);
}

static void let_others_exit(uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        assert_false(is_duplicate(EVENT_EXIT, 1000 + i, INHERITED_TAP));
}

TEST(exits_on_other_cpus_may_come_between_the_two_of_a_thread)
{
    assert_false(is_duplicate(EVENT_EXIT, 7, INHERITED_TAP));
    let_others_exit(20);
    assert_true(is_duplicate(EVENT_EXIT, 7, OWN_TAP));
    assert_false(taps_is_open(&taps, 0, OWN_TAP));
}

TEST(a_thread_that_takes_the_place_of_its_leader_has_other_taps)
{
    assert_false(is_duplicate(EVENT_EXIT, 7, INHERITED_TAP));
    let_others_exit(2);
    assert_false(is_duplicate(EVENT_EXEC, 7, OWN_TAP));
    assert_true(taps_is_open(&taps, 0, OWN_TAP));
}

TEST(threads_that_have_exited_are_forgotten_in_the_end)
{
    let_others_exit(10000);
    assert_in_range(overlap.writers.count, 1, 1000);
}

int main(void)
{
#define WITH_TAPS(test) cmocka_unit_test_setup_teardown(test, open_taps, close_taps)
    const struct CMUnitTest tests[] = {
        WITH_TAPS(exits_on_other_cpus_may_come_between_the_two_of_a_thread),
        WITH_TAPS(a_thread_that_takes_the_place_of_its_leader_has_other_taps),
        WITH_TAPS(threads_that_have_exited_are_forgotten_in_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
