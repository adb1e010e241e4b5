// The encodings are those of the Arm Architecture Reference Manual, chapter C4.
#include "unwind/aarch64_effect.h"

static uint32_t field(uint32_t instruction, unsigned lowest, unsigned width)
{
    return instruction >> lowest & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t instruction, unsigned lowest, unsigned width)
{
    return (int32_t)(instruction << (32 - lowest - width)) >> (32 - width);
}

/** For the operands in which 31 is the zero register, and not the stack pointer. */
static uint8_t register_or_zero(uint32_t instruction, unsigned lowest)
{
    uint8_t number = (uint8_t)field(instruction, lowest, 5);
    return number == A64_SP ? A64_NONE : number;
}

static struct a64_effect effect(enum a64_action action, uint8_t first, int64_t amount)
{
    return (struct a64_effect){ action, first, A64_NONE, A64_NONE, .amount = amount };
}

static struct a64_effect decode_branch_to_register(uint32_t instruction)
{
    unsigned kind = field(instruction, 21, 3);
    if (kind == 1)
        return effect(A64_CALL, A64_NONE, 0);
    struct a64_effect jump = effect(kind == 0 ? A64_INDIRECT_JUMP : A64_RETURN, A64_NONE, 0);
    bool authenticates_link = kind == 2 && field(instruction, 11, 1);
    jump.base = authenticates_link ? A64_LINK : register_or_zero(instruction, 5);
    return kind <= 2 ? jump : effect(A64_DEAD_END, A64_NONE, 0);
}

static struct a64_effect decode_control(uint32_t instruction)
{
    if ((instruction & 0x7c000000) == 0x14000000) // b, bl
        return effect(instruction >> 31 ? A64_CALL : A64_JUMP, A64_NONE,
                      signed_field(instruction, 0, 26) * 4);
    if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000)
        return effect(A64_BRANCH, A64_NONE, signed_field(instruction, 5, 19) * 4); // b.cond, cbz
    if ((instruction & 0x7e000000) == 0x36000000)
        return effect(A64_BRANCH, A64_NONE, signed_field(instruction, 5, 14) * 4); // tbz
    if ((instruction & 0xfe000000) == 0xd6000000)
        return decode_branch_to_register(instruction);
    if ((instruction & 0xff000000) == 0xd4000000)
        return effect(instruction == 0xd4000001 ? A64_SYSCALL : A64_DEAD_END, A64_NONE, 0);
    // nop, bti c, paciasp, pacibsp. A signed return address is as good as a plain one here.
    if (instruction == 0xd503201f || instruction == 0xd503245f ||
        (instruction & ~0x40U) == 0xd503233f)
        return effect(A64_PADDING, A64_NONE, 0);
    bool reads_system_register = (instruction & 0xffe00000) == 0xd5200000;
    return effect(A64_OTHER, reads_system_register ? register_or_zero(instruction, 0) : A64_NONE,
                  0);
}

static struct a64_effect decode_with_immediate(uint32_t instruction)
{
    uint8_t first = register_or_zero(instruction, 0);
    uint8_t first_or_sp = (uint8_t)field(instruction, 0, 5);
    if ((instruction & 0xbf800000) == 0x91000000) { // add, sub
        int64_t amount = field(instruction, 10, 12) << 12 * field(instruction, 22, 1);
        struct a64_effect sum =
            effect(A64_ADD, first_or_sp, field(instruction, 30, 1) ? -amount : amount);
        sum.base = (uint8_t)field(instruction, 5, 5);
        return sum;
    }
    if ((instruction & 0x7fc00000) == 0x52800000) // movz, of up to 32 bits
        return effect(A64_SET, first,
                      (int64_t)field(instruction, 5, 16) << 16 * field(instruction, 21, 1));
    if ((instruction & 0x9f000000) == 0x90000000) // adrp
        return effect(A64_SET_PAGE, first,
                      (signed_field(instruction, 5, 19) * 4 + field(instruction, 29, 2)) * 4096);
    bool is_logical = (instruction & 0x1f800000) == 0x12000000 && field(instruction, 29, 2) != 3;
    return effect(A64_OTHER, is_logical ? first_or_sp : first, 0);
}

static struct a64_effect decode_with_registers(uint32_t instruction)
{
    struct a64_effect result = effect(A64_OTHER, register_or_zero(instruction, 0), 0);
    if ((instruction & 0xffe0ffe0) == 0xaa0003e0) { // mov
        result.action = A64_ADD;
        result.base = register_or_zero(instruction, 16);
    } else if ((instruction & 0xbfe00000) == 0x8b200000) { // add, sub: the form that may name sp
        result.action = A64_ADD_REGISTER;
        result.first = (uint8_t)field(instruction, 0, 5);
        result.base = (uint8_t)field(instruction, 5, 5);
        result.second = register_or_zero(instruction, 16);
        result.amount = (field(instruction, 30, 1) ? -1 : 1) * (1L << field(instruction, 10, 3));
    } else if ((instruction & 0x1fe00000) == 0x1a400000 ||
               (instruction & 0xffffc01f) == 0xdac1001e ||
               (instruction & 0xfffffbff) == 0xdac143fe) { // ccmp; pac, aut and xpac of the link
        result.first = A64_NONE;
    }
    return result;
}

static void set_indexing(struct a64_effect *access, int64_t offset, bool writes_back, bool is_after)
{
    access->amount = is_after ? 0 : offset;
    access->step = writes_back ? (int32_t)offset : 0;
}

static struct a64_effect decode_access(uint32_t instruction)
{
    bool is_vector = field(instruction, 26, 1);
    unsigned size = field(instruction, 30, 2);
    struct a64_effect access = effect(field(instruction, 22, 1) ? A64_LOAD : A64_STORE,
                                      is_vector ? A64_NONE : register_or_zero(instruction, 0), 0);
    access.base = (uint8_t)field(instruction, 5, 5);
    if ((instruction & 0x38000000) == 0x28000000) { // ldp, stp
        access.second = is_vector ? A64_NONE : register_or_zero(instruction, 10);
        access.is_opaque = size != 2;
        int64_t scale = is_vector ? 4 << size : 4 << (size >> 1);
        set_indexing(&access, signed_field(instruction, 15, 7) * scale, field(instruction, 23, 1),
                     field(instruction, 23, 2) == 1);
        return access;
    }
    bool is_single = (instruction & 0x38000000) == 0x38000000;
    bool extends_sign = is_single && !is_vector && field(instruction, 23, 1);
    bool is_literal = (instruction & 0x38000000) == 0x18000000;
    if (extends_sign && size == 3) // prfm
        return effect(A64_OTHER, A64_NONE, 0);
    if (extends_sign || is_literal)
        access.action = A64_LOAD;
    access.is_opaque = size != 3;
    if (is_single && field(instruction, 24, 1))
        access.amount = (int64_t)field(instruction, 10, 12) << size;
    else if (is_single && !field(instruction, 21, 1))
        set_indexing(&access, signed_field(instruction, 12, 9), field(instruction, 10, 1),
                     field(instruction, 10, 2) == 1);
    else
        access.is_opaque = true;
    return access;
}

struct a64_effect a64_effect_of(uint32_t instruction)
{
    if ((instruction & 0x1c000000) == 0x10000000)
        return decode_with_immediate(instruction);
    if ((instruction & 0x1c000000) == 0x14000000)
        return decode_control(instruction);
    if ((instruction & 0x0a000000) == 0x08000000)
        return decode_access(instruction);
    if ((instruction & 0x0e000000) == 0x0a000000)
        return decode_with_registers(instruction);
    if ((instruction & 0xffa0f800) == 0x04205000) // addvl: by a size that only the CPU knows
        return effect(A64_OTHER, (uint8_t)field(instruction, 0, 5), 0);
    return effect(instruction >> 16 ? A64_OTHER : A64_DEAD_END, A64_NONE, 0);
}
