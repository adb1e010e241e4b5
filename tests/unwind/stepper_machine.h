// What the stepper knows of each architecture.
#pragma once

#include <string.h>
#include <sys/user.h>

#include "unwind/arch.h"

enum instruction {
    INSTRUCTION_OTHER,
    INSTRUCTION_CALL,
    INSTRUCTION_LEAVE, // a return, or a jump with which an exception may land
    INSTRUCTION_SYSCALL,
    INSTRUCTION_TRAP,
};

#ifdef __aarch64__

#define STEPPED_ARCH arch_aarch64
#define PC pc
#define SP sp
#define CALL_NUMBER regs[8]
#define TRAP 0xd4200000 // brk #0
#define TRAP_SIZE 4
/** How far a trap moves the instruction pointer. */
#define TRAP_ADVANCE 0

static inline enum instruction classify(struct span code)
{
    struct cursor cursor = cursor_over(code);
    uint32_t word = cursor_u32(&cursor);
    if (word >> 26 == 0x25 || word >> 10 == 0xd63f0000 >> 10) // bl, blr
        return INSTRUCTION_CALL;
    if (word >> 16 == 0xd65f || word == 0xd61f03c0) // ret, retaa; br x30
        return INSTRUCTION_LEAVE;
    if (word == 0xd4000001)
        return INSTRUCTION_SYSCALL;
    return word == TRAP ? INSTRUCTION_TRAP : INSTRUCTION_OTHER;
}

static inline struct unwind_registers registers_to_unwind(const struct user_regs_struct *r)
{
    struct unwind_registers registers = { .known = (UINT64_C(1) << 33) - 1 };
    memcpy(registers.values, r, 33 * sizeof(uint64_t));
    return registers;
}

#else

#define STEPPED_ARCH arch_x86_64
#define PC rip
#define SP rsp
#define CALL_NUMBER rax
#define TRAP 0xcc // int3
#define TRAP_SIZE 1
#define TRAP_ADVANCE 1

static inline enum instruction classify(struct span code)
{
    struct cursor cursor = cursor_over(code);
    uint8_t opcode = cursor_u8(&cursor);
    while (opcode &&
           ((opcode & 0xf0) == 0x40 || strchr("\x2e\x3e\x64\x65\x66\x67\xf2\xf3", opcode)))
        opcode = cursor_u8(&cursor);
    uint8_t next = cursor_u8(&cursor);
    uint8_t extension = next >> 3 & 7;
    if (opcode == 0xe8 || (opcode == 0xff && extension == 2))
        return INSTRUCTION_CALL;
    if (opcode == 0xc3 || opcode == 0xc2 || (opcode == 0xff && extension == 4))
        return INSTRUCTION_LEAVE;
    if (opcode == 0x0f && next == 0x05)
        return INSTRUCTION_SYSCALL;
    return opcode == TRAP ? INSTRUCTION_TRAP : INSTRUCTION_OTHER;
}

static inline struct unwind_registers registers_to_unwind(const struct user_regs_struct *r)
{
    return (struct unwind_registers){
        { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9, r->r10,
          r->r11, r->r12, r->r13, r->r14, r->r15, r->rip },
        .known = (1 << 17) - 1,
    };
}

#endif
