// What is left out of a stack's copy, and what is read beside it. The memory is the test's own.
#include "source/event_payload.h"
#include "source/live/reach.h"
#include "source/machine.h"
#include "tests/support/scratch.h"

#define MARK 0x401234
#define COPY_WORDS 64
#define COPY_BYTES (COPY_WORDS * sizeof(uint64_t))

static uint64_t stack[4 * COPY_WORDS] = { [10] = MARK, [3 * COPY_WORDS] = MARK };
static uint64_t other_stack[8] = { 1, 2, 3, 4, 5, 6, 7, 8 };

static uint64_t avma_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

static void release_reach(void *reach)
{
    reach_destroy(reach);
}

static struct stack_reach *reach_with(struct wish wish)
{
    struct stack_reach *reach = keep(reach_create(), release_reach);
    reach_tell(reach, (uint32_t)gettid(), &wish);
    return reach;
}

static struct stack_base base_at(size_t mark_word)
{
    return (struct stack_base){ avma_of(&stack[mark_word + 6]), avma_of(&stack[mark_word]), MARK };
}

/** A cut copy of the start of `stack`, said to be at `sp`, as the recorder gets it. */
static struct sample_event take(struct stack_reach *reach, uint64_t sp, enum need expected)
{
    uint64_t registers[] = { 0, sp, 0 };
    struct event event = { .type = EVENT_SAMPLE };
    event.sample = (struct sample_event){
        .register_mask =
            REGISTER_BIT(REGISTER_ARGUMENT) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP),
        .registers = { (const uint8_t *)registers, sizeof registers },
        .stack = { (const uint8_t *)stack, COPY_BYTES },
        .stack_is_cut = true,
    };
    struct errand errand;
    SCOPED(vector_guard) struct byte_vector buffer = { 0 };
    struct thread_id self = { getpid(), gettid() };
    assert_int_equal(reach_assess(reach, self, &event.sample, COPY_BYTES, &errand), expected);
    if (expected == NEED_READ)
        reach_read(reach, &errand, &event.sample, &buffer);
    event_stow_payload(&event, keep(malloc(event_payload_size(&event)), free));
    return event.sample;
}

TEST(a_copy_ends_at_the_base_of_its_stack)
{
    struct stack_reach *reach = reach_with((struct wish){ .base = base_at(10) });
    struct sample_event sample = take(reach, avma_of(stack), NEED_NONE);
    assert_int_equal(sample.stack.size, 16 * sizeof *stack);
    assert_int_equal(sample.stack.size + sample.trimmed_bytes, COPY_BYTES);
}

TEST(a_copy_without_the_mark_in_its_place_stays_whole)
{
    struct stack_reach *reach = reach_with((struct wish){ base_at(10), .is_content = true });
    for (uint64_t offset = 1; offset < 2 * COPY_BYTES; offset++)
        assert_int_equal(take(reach, avma_of(stack) + offset, NEED_NONE).stack.size, COPY_BYTES);
}

TEST(a_stack_past_half_of_the_copy_gives_warning)
{
    stack[40] = MARK;
    take(reach_with((struct wish){ .base = base_at(40) }), avma_of(stack), NEED_SOON);
}

TEST(a_deep_stack_is_read_up_to_its_base)
{
    struct stack_reach *reach = reach_with((struct wish){ .base = base_at(3 * COPY_WORDS) });
    struct sample_event sample = take(reach, avma_of(stack), NEED_READ);
    assert_int_equal(sample.stack.size, 3 * COPY_BYTES + 6 * sizeof *stack);
    assert_int_equal(sample.read_bytes, sample.stack.size - COPY_BYTES);
    assert_memory_equal(sample.stack.data, stack, sample.stack.size);
}

TEST(a_forgotten_thread_is_read_in_case_it_is_deep)
{
    struct stack_reach *reach = reach_with((struct wish){ .is_content = true });
    take(reach, avma_of(stack), NEED_NONE);
    reach_forget(reach, (uint32_t)gettid());
    assert_true(take(reach, avma_of(stack), NEED_READ).stack.size >= sizeof stack);
}

static void assert_has_other_stack(const struct sample_event *sample)
{
    struct span last = sample_piece_at(sample, avma_of(&other_stack[7]), sizeof *other_stack);
    assert_memory_equal(last.data, &other_stack[7], sizeof *other_stack);
    assert_int_equal(sample_piece_at(sample, avma_of(&other_stack[7]) + 1, 8).size, 0);
    assert_int_equal(sample_piece_at(sample, avma_of(other_stack) - 1, 8).size, 0);
    assert_int_equal(sample->stack.size, COPY_BYTES);
}

TEST(windows_come_as_pieces_and_one_that_is_gone_spoils_no_other)
{
    struct wish wish = { .is_content = true };
    wish.windows[0] = (struct address_range){ 4096, 8192 };
    wish.windows[1] = (struct address_range){ avma_of(other_stack), avma_of(other_stack + 8) };
    struct sample_event sample = take(reach_with(wish), avma_of(stack), NEED_READ);
    assert_has_other_stack(&sample);
}

static bool gather_at_second_try(struct reading *reading)
{
    if (reading->memo[0]++)
        reading->windows[0] =
            (struct address_range){ avma_of(other_stack), avma_of(other_stack + 8) };
    return true;
}

TEST(a_gatherer_keeps_its_memo_and_decides_alone)
{
    struct stack_reach *reach = reach_with((struct wish){ .top_avma = avma_of(stack + 200) });
    reach_brief(reach, (uint32_t)getpid(),
                &(struct briefing){ gather_at_second_try, .memo_size = sizeof(uint64_t) });
    assert_int_equal(take(reach, avma_of(stack), NEED_READ).pieces.size, 0);
    struct sample_event sample = take(reach, avma_of(stack), NEED_READ);
    assert_has_other_stack(&sample);
}

static bool find_the_facts(struct reading *reading)
{
    vector_append(reading->findings, reading->facts, sizeof(uint64_t));
    return false;
}

TEST(findings_come_beside_what_the_thread_wishes)
{
    struct wish wish = { .is_content = true };
    wish.windows[0] = (struct address_range){ avma_of(other_stack), avma_of(other_stack + 8) };
    struct stack_reach *reach = reach_with(wish);
    reach_brief(reach, (uint32_t)getpid(), &(struct briefing){ find_the_facts, .facts = { 42 } });
    struct sample_event sample = take(reach, avma_of(stack), NEED_READ);
    assert_has_other_stack(&sample);
    struct cursor findings = cursor_over(sample_findings(&sample));
    assert_int_equal(cursor_u64(&findings), 42);
    assert_int_equal(cursor_left(&findings), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_copy_ends_at_the_base_of_its_stack),
        SCRATCH_TEST(a_copy_without_the_mark_in_its_place_stays_whole),
        SCRATCH_TEST(a_stack_past_half_of_the_copy_gives_warning),
        SCRATCH_TEST(a_deep_stack_is_read_up_to_its_base),
        SCRATCH_TEST(a_forgotten_thread_is_read_in_case_it_is_deep),
        SCRATCH_TEST(windows_come_as_pieces_and_one_that_is_gone_spoils_no_other),
        SCRATCH_TEST(a_gatherer_keeps_its_memo_and_decides_alone),
        SCRATCH_TEST(findings_come_beside_what_the_thread_wishes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
