// Records that come twice, from a thread that inherited an event and also got one of its own.
#include <fcntl.h>

#include "base/alloc.h"
#include "perf/read/overlap.h"
#include "tests/test.h"

enum {
    INHERITED_EVENT = 1,
    OWN_EVENT,
};

static struct perf_events perf;
static struct overlap overlap;

static int open_events(void **state __attribute__((unused)))
{
    perf = (struct perf_events){ 0 };
    overlap = (struct overlap){ 0 };
    vector_push(&perf.channels, { .ring_fd = -1 });
    for (uint64_t id = INHERITED_EVENT; id <= OWN_EVENT; id++) {
        struct watched_thread *thread = xcalloc(1, sizeof *thread + sizeof *thread->events);
        thread->events[0] =
            (struct open_event){ .fd = open("/dev/null", O_RDONLY | O_CLOEXEC), .id = id };
        vector_push(&perf.threads, thread);
        map_put(&perf.threads_by_event, id, thread);
    }
    return 0;
}

static int close_events(void **state __attribute__((unused)))
{
    overlap_deinit(&overlap);
    perf_events_deinit(&perf);
    return 0;
}

static bool is_duplicate(enum event_type type, uint32_t tid, uint64_t event)
{
    struct decoded decoded = { .event = { .type = type, .tid = tid },
                               .origin = event,
                               .writer_tid = tid };
    return overlap_is_duplicate(&overlap, &perf, 0, &decoded);
}

static void let_others_exit(uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        assert_false(is_duplicate(EVENT_EXIT, 1000 + i, INHERITED_EVENT));
}

TEST(exits_on_other_cpus_may_come_between_the_two_of_a_thread)
{
    assert_false(is_duplicate(EVENT_EXIT, 7, INHERITED_EVENT));
    let_others_exit(20);
    assert_true(is_duplicate(EVENT_EXIT, 7, OWN_EVENT));
    assert_false(perf_events_is_open(&perf, 0, OWN_EVENT));
}

TEST(a_thread_that_takes_the_place_of_its_leader_has_other_events)
{
    assert_false(is_duplicate(EVENT_EXIT, 7, INHERITED_EVENT));
    let_others_exit(2);
    assert_false(is_duplicate(EVENT_EXEC, 7, OWN_EVENT));
    assert_true(perf_events_is_open(&perf, 0, OWN_EVENT));
}

TEST(threads_that_have_exited_are_forgotten_in_the_end)
{
    let_others_exit(10000);
    assert_in_range(overlap.writers.count, 1, 1000);
}

int main(void)
{
#define WITH_EVENTS(test) cmocka_unit_test_setup_teardown(test, open_events, close_events)
    const struct CMUnitTest tests[] = {
        WITH_EVENTS(exits_on_other_cpus_may_come_between_the_two_of_a_thread),
        WITH_EVENTS(a_thread_that_takes_the_place_of_its_leader_has_other_events),
        WITH_EVENTS(threads_that_have_exited_are_forgotten_in_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
