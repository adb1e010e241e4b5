#include <poll.h>

#include "source/queue.h"
#include "tests/source/observer.h"

static void release_queue(void *queue)
{
    queue_destroy(queue);
}

static struct queue *small_queue(void)
{
    struct queue *queue;
    assert_ok(queue_create(MIB, &queue));
    return keep(queue, release_queue);
}

static struct observer *read_all(struct queue *queue)
{
    struct observer *observer = observer_create(NULL);
    struct source source = { 0 };
    queue_read(queue, &source, observer_handle, observer);
    assert_false(observer->is_out_of_order);
    return observer;
}

static void push_sample(struct queue *queue, uint64_t time)
{
    static const uint8_t stack[60000];
    queue_push(queue, &(struct event){ .type = EVENT_SAMPLE,
                                       .time = time,
                                       .sample = { 1, .stack = { stack, sizeof stack } } });
}

TEST(events_are_copied_and_times_never_run_backwards)
{
    struct queue *queue = small_queue();
    char text[] = "a mark on the stack";
    struct build_id id = build_id_from_hex("abcdef");
    queue_push(queue, &(struct event){ .type = EVENT_MAPPING,
                                       .time = 9,
                                       .mapping = { .path = text, .build_id = &id } });
    queue_push(queue, &(struct event){ .type = EVENT_NAME, .time = 5, .name = text });
    queue_push(queue, &(struct event){ .type = EVENT_SAMPLE,
                                       .time = 11,
                                       .sample.stack = { (uint8_t *)text, sizeof text } });
    text[0] = id.bytes[0] = 0;
    struct observer *observer = read_all(queue);
    assert_string_equal(
        build_id_to_hex(&find_event(observer, EVENT_MAPPING, "a mark on the stack")->build_id).text,
        "abcdef");
    assert_int_equal(find_event(observer, EVENT_NAME, "a mark on the stack")->event.time, 9);
    assert_true(find_event(observer, EVENT_SAMPLE, "")->is_marked);
}

TEST(a_filling_queue_thins_samples_and_a_full_one_sheds_and_counts_them)
{
    struct queue *queue;
    assert_ok(queue_create(4 * MIB, &queue));
    keep(queue, release_queue);
    for (uint64_t start = 0; start < 4000; start += 2000) {
        for (uint64_t i = 0; i < 1000; i++) {
            push_sample(queue, start + i);
            queue_push(queue, &(struct event){ .type = EVENT_EXIT, .time = start + i });
        }
        queue_publish(queue, (struct progress){ .read_until = start + 1000 });
        struct observer *observer = read_all(queue);
        uint64_t weight = 0, left_out = 0, kept = count_events(observer, EVENT_SAMPLE, ANY);
        vector_for_each (each, &observer->events) {
            weight += each->event.type == EVENT_SAMPLE ? each->event.sample.weight : 0;
            left_out += each->event.type == EVENT_SAMPLE ? each->event.sample.left_out : 0;
        }
        assert_int_equal(kept, 64);
        assert_true(left_out > 0);
        assert_int_equal(weight, kept + left_out);
        assert_int_equal(find_event(observer, EVENT_LOST, "")->event.lost.samples, 1000 - weight);
        assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 1000);
    }
}

TEST(shed_switches_are_not_counted_as_samples)
{
    const size_t switches = 4 * MIB / sizeof(struct event);
    struct queue *queue = small_queue();
    for (uint64_t i = 0; i < switches; i++)
        queue_push(queue, &(struct event){ .type = EVENT_SWITCH, .time = i });
    push_sample(queue, switches);
    queue_publish(queue, (struct progress){ .read_until = switches });
    struct observer *observer = read_all(queue);
    size_t kept = count_events(observer, EVENT_SWITCH, ANY);
    const struct event *loss = &find_event(observer, EVENT_LOST, "")->event;
    assert_int_equal(loss->lost.samples, 1);
    assert_int_equal(loss->lost.switches, switches - kept);
    assert_int_equal(loss->lost.since, kept);
}

TEST(publishing_wakes_the_reader_once)
{
    struct queue *queue = small_queue();
    struct pollfd wanted = { .fd = queue_fd(queue), .events = POLLIN };
    assert_int_equal(poll(&wanted, 1, 0), 0);
    queue_publish(queue, (struct progress){ 5, 6, true });
    assert_int_equal(poll(&wanted, 1, 0), 1);
    struct source source = { 0 };
    queue_read(queue, &source, NULL, NULL);
    assert_true(source.read_until == 5 && source.cpu_ns == 6 && source.ended);
    assert_int_equal(poll(&wanted, 1, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(events_are_copied_and_times_never_run_backwards),
        SCRATCH_TEST(a_filling_queue_thins_samples_and_a_full_one_sheds_and_counts_them),
        SCRATCH_TEST(shed_switches_are_not_counted_as_samples),
        SCRATCH_TEST(publishing_wakes_the_reader_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
