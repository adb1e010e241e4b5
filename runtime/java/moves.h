// What an instruction of HotSpot's code does to its frame, alike for x86-64 and AArch64.
#pragma once

#include "unwind/arch.h"

/** The frame pointer and the return address, at the top of every frame. */
#define RECORD_SIZE 16

enum move_kind {
    MOVE_OTHER,
    MOVE_CALL,
    MOVE_JUMP,   // to `target`, which is 0 if it is in a register
    MOVE_BRANCH, // to `target`, or on
    MOVE_RETURN,
    MOVE_DEAD_END,
    MOVE_SAVE_FP,    // to `slot`; on AArch64, the link register goes with it
    MOVE_RESTORE_FP, // likewise
    MOVE_SET_FP,     // to `slot`
    MOVE_LEAVE,      // the stack pointer is set from the frame pointer
    MOVE_STORE,      // on AArch64: the register `stored` goes to `slot`
};

struct move {
    enum move_kind kind;
    uint64_t next;
    uint64_t target;
    /** From the stack pointer before the instruction. */
    int64_t slot;
    int64_t sp_change;
    uint8_t stored;
};

struct move move_at(const struct arch *arch, struct code_space *space, uint64_t avma);
