// Splits x86 code, 32-bit or 64-bit, into instructions and their fields.
#pragma once

#include "base/cursor.h"

/** As the instruction set numbers them. */
enum x86_register {
    X86_SP = 4,
    X86_BP = 5,
    X86_NO_REGISTER = 16,
    X86_IP = 17,
};

/** Added to the opcodes that follow 0F. */
#define X86_0F 0x100
/** Stands for every opcode that has three bytes, or a VEX, EVEX or XOP prefix. */
#define X86_EXTENDED 0x200

struct x86_instruction {
    uint8_t length;
    /** Where the low three bits name a register, they are cleared, and `rm` names it. */
    uint16_t opcode;
    /** Its operands have the size of an address. */
    bool is_wide;
    /** The register field of ModRM. For some opcodes, its low three bits choose the operation. */
    uint8_t reg;
    /** The operand that is a register, or else X86_NO_REGISTER. */
    uint8_t rm;
    /** The operand is in memory at this register plus `displacement`; or else X86_NO_REGISTER. */
    uint8_t base;
    int32_t displacement;
    /** Sign-extended. For a branch, the distance from the instruction's end. */
    int64_t immediate;
};

/** Returns false if the bytes end first. */
bool x86_decode(struct span code, bool is_64_bit, struct x86_instruction *ret);
