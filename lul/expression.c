// The operations are those of DWARF 5, section 2.5, less those that section 6.4.2 rules out.
#include "lul/expression.h"

enum {
    DW_OP_addr = 0x03,
    DW_OP_deref = 0x06,
    // From here, unsigned and signed in turn, of 1, 2, 4 and 8 bytes.
    DW_OP_const1u = 0x08,
    DW_OP_const8s = 0x0f,
    DW_OP_constu = 0x10,
    DW_OP_consts = 0x11,
    DW_OP_dup = 0x12,
    DW_OP_drop = 0x13,
    DW_OP_over = 0x14,
    DW_OP_pick = 0x15,
    DW_OP_swap = 0x16,
    DW_OP_rot = 0x17,
    DW_OP_abs = 0x19,
    DW_OP_and = 0x1a,
    DW_OP_div = 0x1b,
    DW_OP_minus = 0x1c,
    DW_OP_mod = 0x1d,
    DW_OP_mul = 0x1e,
    DW_OP_neg = 0x1f,
    DW_OP_not = 0x20,
    DW_OP_or = 0x21,
    DW_OP_plus = 0x22,
    DW_OP_plus_uconst = 0x23,
    DW_OP_shl = 0x24,
    DW_OP_shr = 0x25,
    DW_OP_shra = 0x26,
    DW_OP_xor = 0x27,
    DW_OP_bra = 0x28,
    DW_OP_eq = 0x29,
    DW_OP_ge = 0x2a,
    DW_OP_gt = 0x2b,
    DW_OP_le = 0x2c,
    DW_OP_lt = 0x2d,
    DW_OP_ne = 0x2e,
    DW_OP_skip = 0x2f,
    DW_OP_lit0 = 0x30,
    DW_OP_lit31 = 0x4f,
    DW_OP_reg0 = 0x50,
    DW_OP_reg31 = 0x6f,
    DW_OP_breg0 = 0x70,
    DW_OP_breg31 = 0x8f,
    DW_OP_regx = 0x90,
    DW_OP_bregx = 0x92,
    DW_OP_deref_size = 0x94,
    DW_OP_nop = 0x96,
};

struct evaluator {
    const struct lul_frame *frame;
    struct span expression;
    struct cursor code;
    /** The first failure. Operations go on with zeros, and the loop then ends. */
    enum lul_outcome outcome;
    size_t depth;
    uint64_t stack[LUL_MAX_EXPRESSION_DEPTH];
};

static uint64_t fail(struct evaluator *evaluator, enum lul_outcome outcome)
{
    if (evaluator->outcome == LUL_OK)
        evaluator->outcome = outcome;
    return 0;
}

static void push(struct evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth == LUL_MAX_EXPRESSION_DEPTH)
        fail(evaluator, LUL_INVALID);
    else
        evaluator->stack[evaluator->depth++] =
            evaluator->frame->address_size == 4 ? (uint32_t)value : value;
}

static uint64_t pop(struct evaluator *evaluator)
{
    return evaluator->depth ? evaluator->stack[--evaluator->depth] : fail(evaluator, LUL_INVALID);
}

static void pick(struct evaluator *evaluator, size_t from_top)
{
    push(evaluator, from_top < evaluator->depth ? evaluator->stack[evaluator->depth - 1 - from_top]
                                                : fail(evaluator, LUL_INVALID));
}

/** Moves the top entry down, under the `distance` entries that were below it. */
static void bury(struct evaluator *evaluator, size_t distance)
{
    if (distance >= evaluator->depth) {
        fail(evaluator, LUL_INVALID);
        return;
    }
    uint64_t *target = &evaluator->stack[evaluator->depth - 1 - distance];
    uint64_t top = target[distance];
    memmove(target + 1, target, distance * sizeof top);
    *target = top;
}

static int64_t as_signed(const struct evaluator *evaluator, uint64_t value)
{
    return evaluator->frame->address_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct evaluator *evaluator, uint64_t number, bool has_offset)
{
    uint64_t value = 0;
    fail(evaluator, lul_frame_register(evaluator->frame, number, &value));
    push(evaluator, value + (has_offset ? (uint64_t)cursor_sleb(&evaluator->code) : 0));
}

static void dereference(struct evaluator *evaluator, size_t size)
{
    const struct lul_frame *frame = evaluator->frame;
    uint64_t value = 0;
    if (size == 0 || size > frame->address_size)
        fail(evaluator, LUL_INVALID);
    else if (!frame->read(frame->context, pop(evaluator), size, &value))
        fail(evaluator, LUL_UNREADABLE_MEMORY);
    push(evaluator, value);
}

static void branch(struct evaluator *evaluator, bool taken)
{
    int64_t distance = cursor_int(&evaluator->code, 2);
    size_t here = evaluator->expression.size - cursor_left(&evaluator->code);
    if (taken && !evaluator->code.failed)
        evaluator->code = cursor_at(evaluator->expression, here + (uint64_t)distance);
}

static uint64_t combine(struct evaluator *evaluator, uint8_t operation)
{
    uint64_t right = pop(evaluator);
    uint64_t left = pop(evaluator);
    int64_t signed_right = as_signed(evaluator, right);
    int64_t signed_left = as_signed(evaluator, left);
    switch (operation) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (signed_right == -1) // the one case that can overflow
            return -left;
        return signed_right ? (uint64_t)(signed_left / signed_right) : fail(evaluator, LUL_INVALID);
    case DW_OP_mod:
        return right ? left % right : fail(evaluator, LUL_INVALID);
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_left >> MIN(right, 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_lt:
        return signed_left < signed_right;
    default:
        return fail(evaluator, LUL_INVALID);
    }
}

/** The operations that work on what is on the stack. */
static void run_stack_operation(struct evaluator *evaluator, uint8_t operation)
{
    struct cursor *code = &evaluator->code;
    switch (operation) {
    case DW_OP_deref:
        dereference(evaluator, evaluator->frame->address_size);
        break;
    case DW_OP_deref_size:
        dereference(evaluator, cursor_u8(code));
        break;
    case DW_OP_dup:
        pick(evaluator, 0);
        break;
    case DW_OP_over:
        pick(evaluator, 1);
        break;
    case DW_OP_pick:
        pick(evaluator, cursor_u8(code));
        break;
    case DW_OP_drop:
        pop(evaluator);
        break;
    case DW_OP_swap:
        bury(evaluator, 1);
        break;
    case DW_OP_rot:
        bury(evaluator, 2);
        break;
    case DW_OP_abs: {
        uint64_t value = pop(evaluator);
        push(evaluator, as_signed(evaluator, value) < 0 ? -value : value);
        break;
    }
    case DW_OP_neg:
        push(evaluator, -pop(evaluator));
        break;
    case DW_OP_not:
        push(evaluator, ~pop(evaluator));
        break;
    case DW_OP_plus_uconst:
        push(evaluator, pop(evaluator) + cursor_uleb(code));
        break;
    case DW_OP_skip:
        branch(evaluator, true);
        break;
    case DW_OP_bra:
        branch(evaluator, pop(evaluator) != 0);
        break;
    default:
        push(evaluator, combine(evaluator, operation));
    }
}

static void run_operation(struct evaluator *evaluator, uint8_t operation)
{
    struct cursor *code = &evaluator->code;
    const struct lul_frame *frame = evaluator->frame;
    switch (operation) {
    case DW_OP_nop:
        break;
    case DW_OP_lit0 ... DW_OP_lit31:
        push(evaluator, operation - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_const8s: {
        size_t size = (size_t)1 << (operation - DW_OP_const1u) / 2;
        push(evaluator, operation % 2 ? (uint64_t)cursor_int(code, size) : cursor_uint(code, size));
        break;
    }
    case DW_OP_constu:
        push(evaluator, cursor_uleb(code));
        break;
    case DW_OP_consts:
        push(evaluator, (uint64_t)cursor_sleb(code));
        break;
    case DW_OP_addr:
        push(evaluator, cursor_uint(code, frame->address_size) + frame->load_bias);
        break;
    case DW_OP_reg0 ... DW_OP_reg31: // not a value in DWARF, but libgcc takes it as one
        push_register(evaluator, operation - DW_OP_reg0, false);
        break;
    case DW_OP_regx:
        push_register(evaluator, cursor_uleb(code), false);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(evaluator, operation - DW_OP_breg0, true);
        break;
    case DW_OP_bregx:
        push_register(evaluator, cursor_uleb(code), true);
        break;
    default:
        run_stack_operation(evaluator, operation);
    }
}

enum lul_outcome lul_evaluate(struct span expression, const struct lul_frame *frame,
                              const uint64_t *cfa, uint64_t *ret)
{
    struct evaluator evaluator = {
        .frame = frame,
        .expression = expression,
        .code = cursor_over(expression),
    };
    if (cfa)
        push(&evaluator, *cfa);
    for (unsigned steps = 0; cursor_left(&evaluator.code) && evaluator.outcome == LUL_OK; steps++) {
        if (steps == LUL_MAX_EXPRESSION_STEPS)
            return LUL_INVALID;
        run_operation(&evaluator, cursor_u8(&evaluator.code));
    }
    *ret = pop(&evaluator);
    return evaluator.code.failed ? LUL_INVALID : evaluator.outcome;
}
