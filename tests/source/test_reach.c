#include "source/stack_trim.h"

#include "source/machine.h"
#include "tests/test.h"

#define TID 1234
#define SP 0x7000
#define MARK 0x401234

static const uint64_t stack[64] = { [10] = MARK };
static const struct stack_base base = { TID, SP + 128, SP + 10 * sizeof *stack, MARK };

/** Returns how many bytes are left of `stack`, as a sample that has it at `sp`. */
static size_t trimmed_size(const struct stack_trim *trim, uint32_t tid, uint64_t sp)
{
    uint64_t registers[] = { 0, sp, 0 };
    struct event event = { .type = EVENT_SAMPLE, .tid = tid };
    event.sample = (struct sample_event){
        .register_mask =
            REGISTER_BIT(REGISTER_ARGUMENT) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP),
        .registers = { (const uint8_t *)registers, sizeof registers },
        .stack = { (const uint8_t *)stack, sizeof stack },
    };
    stack_trim_apply(trim, &event);
    assert_int_equal(event.sample.stack.size + event.sample.trimmed_bytes, sizeof stack);
    return event.sample.stack.size;
}

TEST(only_the_threads_own_stack_is_trimmed)
{
    static struct stack_trim trim;
    assert_int_equal(trimmed_size(&trim, TID, SP), sizeof stack);
    assert_int_equal(trimmed_size(&trim, 0, 0), sizeof stack);
    stack_trim_learn(&trim, base);
    assert_int_equal(trimmed_size(&trim, TID, SP), 128);
    assert_int_equal(trimmed_size(&trim, TID + STACK_TRIM_SLOTS, SP), sizeof stack);
}

TEST(a_stack_without_the_mark_in_its_place_stays_whole)
{
    static struct stack_trim trim;
    stack_trim_learn(&trim, base);
    for (uint64_t sp = SP - 2 * sizeof stack; sp < SP + 2 * sizeof stack; sp++)
        assert_int_equal(trimmed_size(&trim, TID, sp), sp == SP ? 128 : sizeof stack);
}

TEST(a_base_can_be_taken_back)
{
    static struct stack_trim trim;
    stack_trim_learn(&trim, base);
    stack_trim_learn(&trim, (struct stack_base){ .tid = TID });
    assert_int_equal(trimmed_size(&trim, TID, SP), sizeof stack);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_threads_own_stack_is_trimmed),
        cmocka_unit_test(a_stack_without_the_mark_in_its_place_stays_whole),
        cmocka_unit_test(a_base_can_be_taken_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
