#include "unwind/x86_effect.h"

// The operation in the `reg` field of the opcodes 81 and 83, and of FF.
enum {
    ARITHMETIC_ADD = 0,
    ARITHMETIC_SUB = 5,
    ARITHMETIC_CMP = 7,
    INDIRECT_CALL = 2,
    INDIRECT_JUMP = 4,
    INDIRECT_PUSH = 6,
};

static struct x86_effect effect(enum x86_action action, int64_t amount)
{
    return (struct x86_effect){ .action = action, .amount = amount };
}

/** to = from + amount */
static struct x86_effect assignment(uint8_t to, uint8_t from, int64_t amount)
{
    if (to == X86_SP && from == X86_SP)
        return effect(X86_ADD_SP, amount);
    if (to == X86_SP && from == X86_BP)
        return effect(X86_SP_FROM_FP, amount);
    if (to == X86_SP)
        return effect(from < X86_NO_REGISTER ? X86_SP_FROM_OTHER : X86_LOSE_SP, amount);
    return effect(to == X86_BP && from == X86_SP ? X86_FP_FROM_SP : X86_OTHER, amount);
}

static struct x86_effect move(const struct x86_instruction *instruction, bool is_load)
{
    if (!instruction->is_wide)
        return effect(X86_OTHER, 0);
    if (instruction->reg == X86_BP && instruction->base == X86_SP)
        return effect(is_load ? X86_LOAD_FP : X86_STORE_FP, instruction->displacement);
    return is_load ? assignment(instruction->reg, instruction->rm, 0)
                   : assignment(instruction->rm, instruction->reg, 0);
}

static struct x86_effect arithmetic(const struct x86_instruction *instruction)
{
    unsigned operation = instruction->reg & 7;
    if (instruction->rm != X86_SP || operation == ARITHMETIC_CMP)
        return effect(X86_OTHER, 0);
    if (operation == ARITHMETIC_ADD)
        return effect(X86_ADD_SP, instruction->immediate);
    return effect(operation == ARITHMETIC_SUB ? X86_ADD_SP : X86_LOSE_SP, -instruction->immediate);
}

static struct x86_effect indirect(const struct x86_instruction *instruction, int64_t word)
{
    switch (instruction->reg & 7) {
    case INDIRECT_CALL:
        return effect(X86_CALL, 0);
    case INDIRECT_JUMP:
        if (instruction->base == X86_IP)
            return effect(X86_TAIL_CALL, 0);
        return effect(instruction->rm == X86_NO_REGISTER && instruction->base == X86_NO_REGISTER
                          ? X86_TABLE_JUMP
                          : X86_INDIRECT_JUMP,
                      0);
    case INDIRECT_PUSH:
        return effect(X86_ADD_SP, -word);
    default:
        return effect(X86_OTHER, 0);
    }
}

static struct x86_effect copier(enum x86_action action, const struct x86_instruction *instruction,
                                uint64_t next)
{
    return (struct x86_effect){ action, .target = next + (uint64_t)instruction->immediate };
}

static struct x86_effect classify(const struct x86_instruction *instruction, int64_t word,
                                  uint64_t next)
{
    switch (instruction->opcode) {
    case 0x50: // push register
        return effect(instruction->rm == X86_BP ? X86_PUSH_FP : X86_ADD_SP, -word);
    case 0x58: // pop register
        if (instruction->rm == X86_SP)
            return effect(X86_LOSE_SP, 0);
        return effect(instruction->rm == X86_BP ? X86_POP_FP : X86_ADD_SP, word);
    case 0x68: // push constant
    case 0x6a:
    case 0x9c: // pushf
        return effect(X86_ADD_SP, -word);
    case 0x8f: // pop to memory
    case 0x9d: // popf
        return effect(X86_ADD_SP, word);
    case 0x60: // pusha
        return effect(X86_ADD_SP, -8 * word);
    case 0x61: // popa
        return effect(X86_ADD_SP, 8 * word);
    case 0x81:
    case 0x83:
        return arithmetic(instruction);
    case 0x01: // add, and, sub or xchg, into the second operand
    case 0x21:
    case 0x29:
    case 0x87:
        return assignment(instruction->rm, X86_NO_REGISTER, 0);
    case 0x03: // the same, into the first
    case 0x23:
    case 0x2b:
        return assignment(instruction->reg, X86_NO_REGISTER, 0);
    case 0x89:
    case 0x8b:
        return move(instruction, instruction->opcode == 0x8b);
    case 0x8d: // lea, which is also i386's long nop
        if (instruction->reg == instruction->base && !instruction->displacement)
            return effect(X86_PADDING, 0);
        return assignment(instruction->reg, instruction->base, instruction->displacement);
    case 0xc9:
        return effect(X86_LEAVE, 0);
    case 0xc2:
    case 0xc3:
        return effect(X86_RETURN, 0);
    case 0xe8: // i386 code finds its own address by calling the next instruction
        return instruction->immediate || word == 8 ? copier(X86_CALL, instruction, next)
                                                   : effect(X86_ADD_SP, -word);
    case 0xe9:
    case 0xeb:
        return copier(X86_JUMP, instruction, next);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case X86_0F + 0x80 ... X86_0F + 0x8f:
        return copier(X86_BRANCH, instruction, next);
    case 0xff:
        return indirect(instruction, word);
    case 0xcd: // int
    case X86_0F + 0x05:
        return effect(X86_SYSCALL, 0);
    case X86_0F + 0x1e: // endbr
    case X86_0F + 0x1f: // long nop
        return effect(X86_PADDING, 0);
    case 0xc8:          // enter
    case 0xcc:          // int3
    case 0xf4:          // hlt
    case X86_0F + 0x0b: // ud2
        return effect(X86_DEAD_END, 0);
    default:
        return effect(X86_OTHER, 0);
    }
}

struct x86_effect x86_effect_of(const struct x86_instruction *instruction, unsigned address_size,
                                uint64_t address)
{
    uint64_t next = address + instruction->length;
    struct x86_effect result = classify(instruction, address_size, next);
    result.next = next;
    return result;
}

struct x86_effect x86_effect_at(const struct arch *arch, struct code_space *space, uint64_t avma)
{
    struct x86_instruction instruction;
    if (!x86_decode(space->ops->code_at(space, avma), arch->address_size == 8, &instruction))
        return (struct x86_effect){ X86_DEAD_END, .next = avma };
    return x86_effect_of(&instruction, arch->address_size, avma);
}
