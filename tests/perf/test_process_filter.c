// Made-up events of whole CPUs. The only real process among them is this one.
#include <malloc.h>

#include "base/clock.h"
#include "perf/read/process_filter.h"
#include "tests/source/observer.h"

/** Above every real pid. */
#define STRANGER (EXITING_PID + 1)

static struct targets targets;

static struct process_filter *follow_ourselves(event_handler *handle, void *context)
{
    static uint32_t own_pid;
    own_pid = (uint32_t)getpid();
    targets = (struct targets){ .pids = { .items = &own_pid, .count = 1 } };
    return process_filter_create(&targets, handle, context);
}

static struct event event_of(enum event_type type, pid_t pid)
{
    return procfs_event(type, (struct thread_id){ pid, pid }, clock_now());
}

static bool pass(struct process_filter *filter, struct event event)
{
    return process_filter_pass(filter, &event);
}

static struct event birth_of(pid_t pid, pid_t parent)
{
    struct event fork = event_of(EVENT_FORK, pid);
    fork.fork.parent_pid = fork.fork.parent_tid = (uint32_t)parent;
    return fork;
}

TEST(a_process_is_told_once_it_runs_and_strangers_never_are)
{
    struct observer *observer = observer_create(NULL);
    struct process_filter *filter = follow_ourselves(observer_handle, observer);
    assert_false(pass(filter, birth_of(STRANGER + 1, STRANGER)));
    assert_false(pass(filter, event_of(EVENT_SAMPLE, STRANGER + 1)));
    assert_int_equal(observer->events.count, 0);

    assert_true(pass(filter, event_of(EVENT_SAMPLE, getpid())));
    find_event(observer, EVENT_MAPPING, "/test_process_filter");
    assert_int_equal(vector_last(&observer->events).event.type, EVENT_SAMPLE);

    assert_true(pass(filter, birth_of(STRANGER, getpid())));
    assert_true(pass(filter, event_of(EVENT_EXIT, getpid())));
    assert_false(process_filter_is_empty(filter));
    assert_true(pass(filter, event_of(EVENT_EXIT, STRANGER)));
    assert_true(process_filter_is_empty(filter));
    process_filter_destroy(filter);
}

static void count(const struct event *event, void *exits)
{
    *(size_t *)exits += event->type == EVENT_EXIT;
}

static size_t heap_bytes(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

TEST(processes_that_come_and_go_leave_nothing_behind)
{
    size_t exits = 0, before = heap_bytes();
    struct process_filter *filter = follow_ourselves(count, &exits);
    for (int i = 0; i < 100000; i++) {
        struct event fork = birth_of(STRANGER + i, getpid());
        struct event exit = event_of(EVENT_EXIT, STRANGER + i);
        fork.time = exit.time = NS_PER_SECOND + (uint64_t)i * NS_PER_MS;
        pass(filter, fork);
        pass(filter, exit);
        process_filter_tidy(filter, exit.time);
    }
    assert_int_equal(exits, 100000);
    assert_true(heap_bytes() < before + 512 * KIB);
    process_filter_destroy(filter);
}

TEST(after_a_loss_missed_exits_are_found_a_few_at_a_time)
{
    size_t exits = 0;
    struct process_filter *filter = follow_ourselves(count, &exits);
    for (int i = 0; i < 1000; i++)
        pass(filter, birth_of(STRANGER + i, getpid()));
    struct event loss = { .type = EVENT_LOST, .lost.records = 1 };
    pass(filter, loss);
    process_filter_tidy(filter, clock_now());
    assert_in_range(exits, 1, 256);
    for (int round = 0; round < 3; round++)
        process_filter_tidy(filter, clock_now());
    assert_int_equal(exits, 1000);
    assert_false(process_filter_is_empty(filter));
    process_filter_destroy(filter);
}

/** The filter is made for this process alone, so it reads no other. */
TEST(the_mappings_of_a_newcomer_are_left_to_the_reader)
{
    struct observer *observer = observer_create(NULL);
    struct process_filter *filter = follow_ourselves(observer_handle, observer);
    targets.is_machine = true;
    struct job *job = actor_start("say=1 gate");
    assert_true(pass(filter, event_of(EVENT_SAMPLE, job->pid)));
    assert_int_equal(count_events(observer, EVENT_NAME, (uint32_t)job->pid), 1);
    assert_int_equal(count_events(observer, EVENT_FOUND, (uint32_t)job->pid), 1);
    assert_int_equal(count_events(observer, EVENT_MAPPING, ANY), 0);
    process_filter_destroy(filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_process_is_told_once_it_runs_and_strangers_never_are),
        cmocka_unit_test(processes_that_come_and_go_leave_nothing_behind),
        cmocka_unit_test(after_a_loss_missed_exits_are_found_a_few_at_a_time),
        SCRATCH_TEST(the_mappings_of_a_newcomer_are_left_to_the_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
