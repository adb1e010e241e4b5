// What a walk up a stack is given, and what it finds.
#pragma once

#include "base/vector.h"
#include "unwind/arch.h"
#include "unwind/stack_memory.h"

#define UNWIND_MAX_FRAMES 32768
/** Of a frame's `saved_size`: room for the return address and the registers that callees save. */
#define MAX_SAVED_SIZE 64

struct unwind_frame {
    /** The stack pointer before the call that made this frame; 0 where that isn't known. */
    uint64_t cfa;
    /** What the code space gave for its address. */
    uint32_t tag;
    /** Tells functions apart: its start in its module, or its address without CFI. */
    uint32_t function;
    /** The return address and the caller's registers: their distance below the CFA, and size. */
    uint16_t saved_gap;
    uint8_t saved_size;
    /** The way to its caller is a guess; and one that rests on a scan of the stack alone. */
    bool guessed;
    bool scanned;
    /** A dialect has walked it. Its guesses look only at frames of its own. */
    bool is_managed;
};

/** Why a walk ended, at its last frame. */
enum unwind_end {
    UNWIND_ROOT,
    UNWIND_CUT,         // the caller lies outside the bytes at hand, or past UNWIND_MAX_FRAMES
    UNWIND_NO_CFI,      // there is no rule, and nothing else led to a caller
    UNWIND_DAMAGED_CFI, // likewise, where the rule can't be read
    UNWIND_NONSENSE,    // the rule led to no code, or to no plausible place on the stack
    UNWIND_NO_REGISTER, // the rule needs a register whose value is lost
    UNWIND_OVERWRITTEN, // an exception was being delivered, which overwrites the way to the caller
    UNWIND_UNDESCRIBED, // a runtime that describes its frames has no word on this one
    UNWIND_UNMAPPED,    // the sampled address is in no known mapping: there are no frames
};

/** The first frames of a walk, and the registers of the frame after them. */
struct unwind_lead {
    const struct unwind_frame *frames;
    size_t count;
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    bool fp_is_known;
};

/** Start with a zeroed one, and use it again and again. */
struct unwind_stack {
    /** The leaf comes first. */
    VECTOR(struct unwind_frame) frames;
    enum unwind_end end;
    /** The root is the code that starts a program or a thread: not a fiber's, and not Go's. */
    bool ends_at_thread_start;
    /** Some frame is. */
    bool guessed;
    /** Optional: the next walk goes on from here, and empties it. */
    struct unwind_lead lead;
};

struct unwind_input {
    const struct arch *arch;
    struct code_space *space;
    /** Has the instruction pointer and the stack pointer at least. */
    struct unwind_registers registers;
    struct stack_memory memory;
    /** The memory may have moved on, so where CFI leads nowhere, it isn't the CFI that is wrong. */
    bool may_be_stale;
};

/** The bits of a return address that are not its signature, whatever the size of the space. */
static inline uint64_t code_mask(const struct unwind_input *input)
{
    uint64_t last = input->space->last_avma;
    return input->arch->link && last ? UINT64_MAX >> __builtin_clzll(last) : UINT64_MAX;
}
