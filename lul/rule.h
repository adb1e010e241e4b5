// An unwind rule: how to get from one frame's registers to its caller's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Rules are kept for the DWARF registers below this: the general ones and the return address. */
#define LUL_COLUMNS 33
/** x86 has no more. A rule that uses only these is hashed and compared that much faster. */
#define LUL_NARROW_COLUMNS 17

/** Where the caller's value of a register is. CFA is the stack pointer before the call. */
enum lul_place {
    LUL_SAME,          // the register itself
    LUL_UNDEFINED,     // nowhere; for the return address, this is the outermost frame
    LUL_AT_OFFSET,     // *(CFA + operand)
    LUL_IS_OFFSET,     // CFA + operand
    LUL_IN_REGISTER,   // the register numbered `operand`
    LUL_AT_EXPRESSION, // *expressions[operand](CFA)
    LUL_IS_EXPRESSION, // expressions[operand](CFA)
};

#define LUL_OPERAND_BITS 29

struct lul_column {
    /** An enum lul_place. */
    uint32_t place : 32 - LUL_OPERAND_BITS;
    int32_t operand : LUL_OPERAND_BITS;
};

/** As `cfa_register`: none was given, or one for which no rules are kept. */
#define LUL_NO_REGISTER UINT8_MAX

/** Rules are hashed and compared as bytes. */
struct lul_rule {
    /** CFA = expressions[cfa_expression]() unless that is 0; else cfa_register + cfa_offset. */
    uint32_t cfa_expression : 31;
    /** Columns past the narrow ones may be in use. */
    bool is_wide : 1;
    int32_t cfa_offset;
    uint8_t cfa_register;
    uint8_t return_column;
    /** The caller was interrupted: its address is that of an instruction, not of a return. */
    bool is_signal_frame;
    /** AArch64: the return address carries a pointer authentication code. */
    bool return_is_signed;
    struct lul_column columns[LUL_COLUMNS];
};

_Static_assert(sizeof(struct lul_rule) == 12 + 4 * LUL_COLUMNS, "a rule has no padding");
