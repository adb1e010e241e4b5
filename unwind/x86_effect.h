// What an x86 instruction does to the flow of control, and to the stack and frame pointers.
#pragma once

#include "unwind/arch.h"
#include "unwind/x86_decode.h"

enum x86_action {
    X86_OTHER,   // nothing that matters here
    X86_PADDING, // also nothing, but it is what lies between functions, or starts one
    X86_SYSCALL,
    X86_CALL,   // to `target`, or through a pointer if that is 0
    X86_JUMP,   // to `target`
    X86_BRANCH, // to `target`, or on
    X86_RETURN,
    X86_TAIL_CALL,     // a jump through a pointer at a fixed address, as in a PLT stub
    X86_TABLE_JUMP,    // through an indexed table, as in a switch or an interpreter
    X86_INDIRECT_JUMP, // any other jump through a pointer
    X86_DEAD_END,      // a trap, or no instruction at all
    X86_ADD_SP,        // sp += amount
    X86_SP_FROM_OTHER, // sp = another register + amount
    X86_LOSE_SP,       // sp = something else
    X86_SP_FROM_FP,    // sp = fp + amount
    X86_FP_FROM_SP,    // fp = sp + amount
    X86_PUSH_FP,
    X86_POP_FP,
    X86_STORE_FP, // *(sp + amount) = fp
    X86_LOAD_FP,  // fp = *(sp + amount)
    X86_LEAVE,
};

struct x86_effect {
    enum x86_action action;
    /** The address of the next instruction. */
    uint64_t next;
    uint64_t target;
    int64_t amount;
};

/** `address` is the instruction's own. */
struct x86_effect x86_effect_of(const struct x86_instruction *instruction, unsigned address_size,
                                uint64_t address);
struct x86_effect x86_effect_at(const struct arch *arch, struct code_space *space, uint64_t avma);
