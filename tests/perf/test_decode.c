// Records are built word by word, as perf_event_open(2) lays them out.
#include "base/alloc.h"
#include "base/clock.h"
#include "perf/read/decode.h"
#include "tests/test.h"

#define PAIR(low, high) ((uint64_t)(low) | (uint64_t)(high) << 32)
#define HEADER(type, misc) PAIR(type, misc)
#define RECORD(words) ((struct span){ (const uint8_t *)(words), sizeof(words) })
#define TRAILER(time) PAIR(7, 8), time, 55, 55

static const struct perf_event_attr attr = {
    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                   PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ |
                   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |
                   PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
    .branch_sample_type = BRANCH_HAS_HW_INDEX,
    .sample_regs_user = 0x180,
    .sample_id_all = 1,
};

// clang-format off
static const uint64_t full_sample[] = {
    HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL),
    55, 0xf00, PAIR(7, 8), 1000, 0, 55, 250,    // identifier to period
    2, 0, 0, 0, 0, 0,                           // a group of two counts
    5, PERF_CONTEXT_KERNEL, 0xf00, 0xf10, PERF_CONTEXT_USER, 0x400,
    PAIR(4, 0),                                 // raw
    1, 0, 0, 0, 0,                              // one branch
    PERF_SAMPLE_REGS_ABI_32, 0x7000, 0x400,
    24, 0xaa, 0xbb, 0xcc, 16,                   // the stack, of which two words are filled
};
// clang-format on

static uint64_t first_word(struct span span)
{
    struct cursor cursor = cursor_over(span);
    return cursor_u64(&cursor);
}

TEST(a_sample_is_found_among_fields_that_we_skip)
{
    struct decoded decoded;
    assert_int_equal(decode_record(&attr, RECORD(full_sample), &decoded), DECODE_EVENT);
    const struct sample_event *sample = &decoded.event.sample;
    assert_true(decoded.event.pid == 7 && decoded.event.tid == 8 && decoded.event.time == 1000);
    assert_true(sample->in_kernel && sample->weight == 250 && sample->address_size == 4);
    assert_true(sample->kernel_chain.size == 16 && first_word(sample->kernel_chain) == 0xf00);
    assert_true(sample->user_chain.size == 8 && first_word(sample->user_chain) == 0x400);
    assert_true(sample->registers.size == 16 && first_word(sample->registers) == 0x7000);
    assert_true(sample->stack.size == 16 && first_word(sample->stack) == 0xaa);
    assert_false(sample->stack_is_cut);
    assert_int_equal(decode_origin(&attr, RECORD(full_sample)), 55);
}

TEST(a_record_that_is_cut_is_malformed)
{
    struct decoded decoded;
    for (struct span part = RECORD(full_sample); part.size--;)
        assert_int_equal(decode_record(&attr, part, &decoded), DECODE_MALFORMED);
    const uint64_t endless_name[] = { HEADER(PERF_RECORD_COMM, 0), PAIR(7, 8), 0x6161616161616161,
                                      TRAILER(1) };
    assert_int_equal(decode_record(&attr, RECORD(endless_name), &decoded), DECODE_MALFORMED);
}

static bool is_within(struct span part, const uint8_t *start, size_t size)
{
    return !part.size || (part.data >= start && part.size <= (size_t)(start + size - part.data));
}

TEST(damaged_counts_never_reach_outside_the_record)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        SCOPED(free_guard) uint8_t *bytes = xmemdup(full_sample, sizeof full_sample);
        for (int i = 0; i < 3; i++) {
            size_t at = 8 + random_below(&seed, sizeof full_sample - 8);
            bytes[at] = (uint8_t)random_below(&seed, 256);
        }
        struct decoded decoded;
        decode_record(&attr, (struct span){ bytes, sizeof full_sample }, &decoded);
        const struct sample_event *sample = &decoded.event.sample;
        const struct span parts[] = { sample->stack, sample->registers, sample->user_chain,
                                      sample->kernel_chain };
        for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
            assert_true(is_within(parts[i], bytes, sizeof full_sample));
    }
}

TEST(a_switch_tells_why_the_thread_left)
{
    const uint16_t miscs[] = {
        [THREAD_RUNNING] = 0,
        [THREAD_RUNNABLE] = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
        [THREAD_BLOCKED] = PERF_RECORD_MISC_SWITCH_OUT,
    };
    for (size_t i = 0; i < ARRAY_SIZE(miscs); i++) {
        const uint64_t record[] = { HEADER(PERF_RECORD_SWITCH, miscs[i]), TRAILER(9) };
        struct decoded decoded;
        assert_int_equal(decode_record(&attr, RECORD(record), &decoded), DECODE_EVENT);
        assert_true(decoded.event.state == i && decoded.event.tid == 8 && decoded.event.time == 9);
    }
}

/** How long the throttling lasted that this record ends; 0 if it ends none. */
static uint64_t throttled_for(struct throttles *throttles, uint32_t type, uint64_t stream,
                              uint64_t time)
{
    const uint64_t record[] = { HEADER(type, 0), time, 55, stream, TRAILER(time) };
    struct decoded decoded;
    if (!throttles_pair(throttles, decode_record(&attr, RECORD(record), &decoded), &decoded))
        return 0;
    assert_int_equal(decoded.event.type, EVENT_THROTTLE);
    return decoded.event.time - decoded.event.throttle.since;
}

TEST(throttling_is_paired_by_stream_and_lasts_a_tick_at_most)
{
    SCOPED(throttles_deinit) struct throttles throttles = { 0 };
    assert_int_equal(throttled_for(&throttles, PERF_RECORD_UNTHROTTLE, 1, 50), 0);
    assert_int_equal(throttled_for(&throttles, PERF_RECORD_THROTTLE, 1, 100), 0);
    assert_int_equal(throttled_for(&throttles, PERF_RECORD_THROTTLE, 2, 200), 0);
    assert_int_equal(throttled_for(&throttles, PERF_RECORD_UNTHROTTLE, 1, 400), 300);
    assert_int_equal(throttled_for(&throttles, PERF_RECORD_UNTHROTTLE, 2, NS_PER_SECOND),
                     10 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_is_found_among_fields_that_we_skip),
        cmocka_unit_test(a_record_that_is_cut_is_malformed),
        cmocka_unit_test(damaged_counts_never_reach_outside_the_record),
        cmocka_unit_test(a_switch_tells_why_the_thread_left),
        cmocka_unit_test(throttling_is_paired_by_stream_and_lasts_a_tick_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
