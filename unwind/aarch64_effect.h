// What an A64 instruction does to the flow of control, and to the general registers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define A64_SIZE UINT64_C(4)

enum {
    A64_FP = 29,
    A64_LINK = 30,
    A64_SP = 31,
    /** The zero register, a vector register, or part of a general one. */
    A64_NONE = 32,
};

enum a64_action {
    A64_OTHER,   // `first` gets a value that isn't followed
    A64_PADDING, // what lies between functions, or starts one
    A64_SYSCALL,
    A64_CALL,   // by `amount`, or through a pointer if that is 0
    A64_JUMP,   // by `amount`
    A64_BRANCH, // by `amount`, or on
    A64_RETURN, // to `base`
    A64_INDIRECT_JUMP,
    A64_DEAD_END,     // a trap, or no instruction at all
    A64_SET,          // first = amount
    A64_SET_PAGE,     // first = the instruction's page of 4 KiB + amount
    A64_ADD,          // first = base + amount
    A64_ADD_REGISTER, // first = base + second * amount
    A64_LOAD,         // first, second = the words at base + amount; then base += step
    A64_STORE,        // the other way round
};

struct a64_effect {
    enum a64_action action;
    uint8_t first;
    uint8_t second;
    uint8_t base;
    /** Of a load: it fills less than a word, or from a place that isn't followed. */
    bool is_opaque;
    int32_t step;
    int64_t amount;
};

struct a64_effect a64_effect_of(uint32_t instruction);
