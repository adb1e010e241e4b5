#include "tests/test.h"

#include "lul/expression.h"
#include "tests/lul/eh_frame.h"

#define STACK 0x7000
#define STACK_WORD 0x1122334455667788
#define CFA 0x7100

static bool read_word(void *context, uint64_t avma, size_t size, uint64_t *ret)
{
    (void)context;
    *ret = STACK_WORD & UINT64_MAX >> (64 - 8 * size);
    return avma == STACK;
}

static enum lul_outcome evaluate(struct span expression, uint8_t address_size, uint64_t *ret)
{
    const uint64_t registers[17] = { [7] = STACK, [16] = 0x102b };
    struct lul_frame frame = { registers, 1 << 7 | 1 << 16, 0x500, address_size, read_word, NULL };
    return lul_evaluate(expression, &frame, &(uint64_t){ CFA }, ret);
}

TEST(each_operation_gives_its_value)
{
    const struct {
        struct span code;
        int64_t value;
    } cases[] = {
        { BYTES("\x96"), CFA },
        { BYTES("\x4f"), 31 },
        { BYTES("\x08\xff"), 255 },
        { BYTES("\x09\xff"), -1 },
        { BYTES("\x0a\xfe\xff"), 65534 },
        { BYTES("\x0d\xfe\xff\xff\xff"), -2 },
        { BYTES("\x0e\1\0\0\0\0\0\0\1"), 0x0100000000000001 },
        { BYTES("\x10\x80\x01"), 128 },
        { BYTES("\x11\x7d"), -3 },
        { BYTES("\x03\x10\0\0\0\0\0\0\0"), 0x510 },
        { BYTES("\x57"), STACK },
        { BYTES("\x90\x10"), 0x102b },
        { BYTES("\x77\x78"), STACK - 8 },
        { BYTES("\x92\x07\x10"), STACK + 16 },
        { BYTES("\x77\x00\x06"), STACK_WORD },
        { BYTES("\x77\x00\x94\x02"), 0x7788 },
        { BYTES("\x33\x12\x1e"), 9 },       // dup, mul
        { BYTES("\x33\x34\x13"), 3 },       // drop
        { BYTES("\x33\x34\x14"), 3 },       // over
        { BYTES("\x33\x34\x15\x02"), CFA }, // pick
        { BYTES("\x33\x34\x16\x1c"), 1 },   // swap, minus
        { BYTES("\x31\x32\x33\x17"), 2 },   // rot: 3 1 2
        { BYTES("\x31\x32\x33\x17\x13\x13"), 3 },
        { BYTES("\x35\x1f\x19"), 5 }, // neg, abs
        { BYTES("\x30\x20"), -1 },    // not
        { BYTES("\x23\x08"), CFA + 8 },
        { BYTES("\x3c\x36\x21"), 14 },     // or
        { BYTES("\x3c\x36\x27"), 10 },     // xor
        { BYTES("\x09\xf9\x32\x1b"), -3 }, // div
        { BYTES("\x37\x09\xff\x1b"), -7 },
        { BYTES("\x37\x34\x1d"), 3 },                 // mod
        { BYTES("\x09\xf0\x32\x26"), -4 },            // shra
        { BYTES("\x09\xff\x08\x3f\x25"), 1 },         // shr
        { BYTES("\x31\x08\x40\x24"), 0 },             // shl, by too much
        { BYTES("\x09\xff\x31\x2d"), 1 },             // lt, signed
        { BYTES("\x31\x31\x2c"), 1 },                 // le
        { BYTES("\x31\x31\x2b"), 0 },                 // gt
        { BYTES("\x31\x31\x29"), 1 },                 // eq
        { BYTES("\x31\x31\x2e"), 0 },                 // ne
        { BYTES("\x31\x2f\x01\x00\x32"), 1 },         // skip
        { BYTES("\x33\x31\x1c\x12\x28\xfa\xff"), 0 }, // counts down with bra
        // The PLT's: rsp + 8, and 8 more once the stub has pushed.
        { BYTES("\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"), STACK + 16 },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        uint64_t value;
        assert_int_equal(evaluate(cases[i].code, 8, &value), LUL_OK);
        assert_int_equal(value, cases[i].value);
    }
}

TEST(values_have_the_size_of_an_address)
{
    uint64_t value;
    assert_int_equal(evaluate(BYTES("\x30\x31\x1c"), 4, &value), LUL_OK);
    assert_int_equal(value, UINT32_MAX);
    assert_int_equal(evaluate(BYTES("\x30\x31\x1c\x30\x2d"), 4, &value), LUL_OK);
    assert_int_equal(value, 1);
}

TEST(each_failure_is_told_apart)
{
    const struct {
        struct span code;
        enum lul_outcome outcome;
    } cases[] = {
        { BYTES("\x73\x00"), LUL_UNKNOWN_REGISTER },
        { BYTES("\x92\xff\x01\x00"), LUL_UNKNOWN_REGISTER },
        { BYTES("\x06"), LUL_UNREADABLE_MEMORY },
        { BYTES("\x13"), LUL_INVALID }, // nothing is left
        { BYTES("\x22"), LUL_INVALID }, // too few operands
        { BYTES("\x17"), LUL_INVALID },
        { BYTES("\x15\x05"), LUL_INVALID },
        { BYTES("\x30\x1b"), LUL_INVALID }, // by zero
        { BYTES("\x30\x1d"), LUL_INVALID },
        { BYTES("\x94\x09"), LUL_INVALID },
        { BYTES("\x0c\x01"), LUL_INVALID },         // cut short
        { BYTES("\x30\x9c"), LUL_INVALID },         // call_frame_cfa has no meaning here
        { BYTES("\x2f\x40\x00"), LUL_INVALID },     // out of the expression
        { BYTES("\x2f\xfd\xff"), LUL_INVALID },     // for ever
        { BYTES("\x12\x2f\xfc\xff"), LUL_INVALID }, // ever deeper
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        uint64_t value;
        assert_int_equal(evaluate(cases[i].code, 8, &value), cases[i].outcome);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_gives_its_value),
        cmocka_unit_test(values_have_the_size_of_an_address),
        cmocka_unit_test(each_failure_is_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
