// Evaluates the DWARF expressions of CFI.
#pragma once

#include "base/cursor.h"

/** A branch can loop. Real expressions take a dozen steps. */
#define LUL_MAX_EXPRESSION_STEPS 1000
#define LUL_MAX_EXPRESSION_DEPTH 64

enum lul_outcome {
    LUL_OK,
    LUL_UNKNOWN_REGISTER,
    LUL_UNREADABLE_MEMORY,
    LUL_INVALID,
};

/** The frame in which an expression is evaluated. */
struct lul_frame {
    /** By DWARF number. Only those with a bit in `known_registers` are read. */
    const uint64_t *registers;
    uint64_t known_registers;
    uint64_t load_bias;
    uint8_t address_size;
    bool (*read)(void *context, uint64_t avma, size_t size, uint64_t *ret);
    void *context;
};

static inline enum lul_outcome lul_frame_register(const struct lul_frame *frame, uint64_t number,
                                                  uint64_t *ret)
{
    if (number >= 64 || !(frame->known_registers >> number & 1))
        return LUL_UNKNOWN_REGISTER;
    *ret = frame->registers[number];
    return LUL_OK;
}

/** `cfa` is pushed first, unless it is NULL, as it is for the CFA's own expression. */
enum lul_outcome lul_evaluate(struct span expression, const struct lul_frame *frame,
                              const uint64_t *cfa, uint64_t *ret);
