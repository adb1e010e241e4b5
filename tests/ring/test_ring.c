// The test plays the kernel, on a ring in a memory file.
#include <errno.h>
#include <sched.h>

#include "base/thread.h"
#include "tests/ring/memory_ring.h"

#define RING_BYTES (128 * KIB)
/** Two of these fit. */
#define LARGE 60000
#define RECORDS 20000

/** Returns false if there is no room. The record's bytes count up from `number`. */
static bool write_record(const struct ring *ring, uint32_t number, uint16_t size, uint16_t stated)
{
    uint8_t record[UINT16_MAX];
    struct perf_event_header header = { .type = number, .size = stated };
    memcpy(record, &header, sizeof header);
    for (size_t i = sizeof header; i < size; i++)
        record[i] = (uint8_t)(number + i);
    return memory_ring_write(ring, (struct span){ record, size });
}

static bool is_record(struct span record, uint32_t number, size_t size)
{
    struct cursor cursor = cursor_over(record);
    bool is_right = record.size == size && cursor_u32(&cursor) == number;
    for (size_t i = sizeof(struct perf_event_header); is_right && i < size; i++)
        is_right = record.data[i] == (uint8_t)(number + i);
    return is_right;
}

static uint16_t random_size(uint64_t *seed)
{
    return (uint16_t)(8 + 8 * random_below(seed, 40));
}

static void *write_records(void *ring)
{
    uint64_t seed = 1;
    for (uint32_t number = 0; number < RECORDS; number++)
        for (uint16_t size = random_size(&seed); !write_record(ring, number, size, size);)
            sched_yield();
    return NULL;
}

TEST(records_arrive_whole_from_a_concurrent_writer)
{
    SCOPED(ring_unmap) struct ring ring = memory_ring_create(RING_BYTES);
    pthread_t writer;
    assert_ok(thread_start("writer", write_records, &ring, &writer));
    uint64_t seed = 1;
    size_t wrong = 0;
    size_t wrapped = 0;
    for (uint32_t number = 0; number < RECORDS; sched_yield()) {
        ring_refresh(&ring);
        for (struct span record; (record = ring_peek(&ring)).size; ring_consume(&ring, record)) {
            wrong += !is_record(record, number++, random_size(&seed));
            wrapped += record.data == ring.unwrapped;
        }
    }
    pthread_join(writer, NULL);
    assert_int_equal(wrong, 0);
    assert_true(wrapped > 0);
}

TEST(a_record_keeps_its_room_until_it_is_consumed)
{
    SCOPED(ring_unmap) struct ring ring = memory_ring_create(RING_BYTES);
    assert_true(write_record(&ring, 1, LARGE, LARGE));
    assert_true(write_record(&ring, 2, LARGE, LARGE));
    assert_int_equal(ring_peek(&ring).size, 0);
    ring_refresh(&ring);
    struct span record = ring_peek(&ring);
    assert_true(is_record(record, 1, LARGE));
    assert_false(write_record(&ring, 3, LARGE, LARGE));
    ring_consume(&ring, record);
    assert_true(write_record(&ring, 3, LARGE, LARGE));
    assert_true(is_record(ring_peek(&ring), 2, LARGE));
}

static bool may_have_overflowed_after(struct ring *ring, int records)
{
    while (records--)
        write_record(ring, 1, LARGE, LARGE);
    ring_refresh(ring);
    for (struct span record; (record = ring_peek(ring)).size;)
        ring_consume(ring, record);
    return ring->may_have_overflowed;
}

TEST(an_overflow_is_suspected_until_a_later_record_has_room)
{
    SCOPED(ring_unmap) struct ring ring = memory_ring_create(RING_BYTES);
    assert_true(may_have_overflowed_after(&ring, 3));
    assert_true(may_have_overflowed_after(&ring, 0));
    assert_false(may_have_overflowed_after(&ring, 1));
}

TEST(an_impossible_size_costs_only_what_was_waiting)
{
    SCOPED(ring_unmap) struct ring ring = memory_ring_create(RING_BYTES);
    const uint16_t sizes[] = { 0, 12, 72, 65528 };
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        write_record(&ring, 1, 64, sizes[i]);
        ring_refresh(&ring);
        assert_int_equal(ring_peek(&ring).size, 0);
    }
    write_record(&ring, 2, 64, 64);
    ring_refresh(&ring);
    assert_true(is_record(ring_peek(&ring), 2, 64));
}

TEST(a_failed_mapping_gives_its_errno)
{
    struct ring ring;
    assert_int_equal(ring_map(&ring, -1, RING_BYTES), EBADF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_arrive_whole_from_a_concurrent_writer),
        cmocka_unit_test(a_record_keeps_its_room_until_it_is_consumed),
        cmocka_unit_test(an_overflow_is_suspected_until_a_later_record_has_room),
        cmocka_unit_test(an_impossible_size_costs_only_what_was_waiting),
        cmocka_unit_test(a_failed_mapping_gives_its_errno),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
