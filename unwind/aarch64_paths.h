// Follows every path through A64 code from some address, and tracks what the registers hold.
// It trusts the ABI: a call keeps x19 to x29 and the stack pointer.
#pragma once

#include "unwind/aarch64_effect.h"
#include "unwind/arch.h"

#define A64_MAX_PENDING_PATHS 64
#define A64_VISITED_SLOTS 512

/** In terms of what the registers and the stack held at the start. */
struct a64_value {
    enum a64_base {
        A64_UNKNOWN,
        A64_NUMBER,   // offset
        A64_START_SP, // sp + offset
        A64_START_FP,
        A64_START_LINK,
        A64_AT_SP, // *(sp + offset)
        A64_AT_FP,
    } base;
    int32_t offset;
};

struct a64_path {
    uint64_t avma;
    struct a64_value registers[A64_NONE + 1];
    /** Where it has saved the frame pointer and the return address with which it started. */
    struct a64_value fp_saved_at;
    struct a64_value link_saved_at;
    unsigned calls;
    /** It has taken something off the stack since its last call or branch, as an epilogue does. */
    bool has_popped;
};

struct a64_explorer {
    struct code_space *space;
    /** The code that was read last. Clear it after asking `space` anything else. */
    struct span window;
    uint64_t window_avma;
    int instructions_left;
    /** Some path could not be followed to its end. */
    bool is_incomplete;
    size_t pending_count;
    struct a64_path pending[A64_MAX_PENDING_PATHS];
    /** Targets of jumps. One that is forgotten only costs time. */
    uint32_t visited[A64_VISITED_SLOTS];
};

static inline bool a64_same(struct a64_value a, struct a64_value b)
{
    return a.base != A64_UNKNOWN && a.base == b.base && a.offset == b.offset;
}

/** 0, which is no instruction, where there is no code. */
uint32_t a64_instruction_at(struct code_space *space, uint64_t avma);
struct a64_effect a64_effect_at(struct code_space *space, uint64_t avma);

void a64_explorer_init(struct a64_explorer *explorer, struct code_space *space,
                       struct code_address start, int most_instructions);
bool a64_next_path(struct a64_explorer *explorer, struct a64_path *ret);
/** Runs one instruction. The targets of jumps and branches become paths of their own. */
struct a64_effect a64_run(struct a64_explorer *explorer, struct a64_path *path);

/** Whether the next instruction can follow this one. */
static inline bool a64_goes_on(struct a64_effect effect)
{
    return effect.action != A64_JUMP && effect.action != A64_RETURN &&
           effect.action != A64_INDIRECT_JUMP && effect.action != A64_DEAD_END;
}

/** The address of the pointer through which the PLT stub at `avma` jumps; 0 for other code. */
uint64_t a64_stub_slot(struct code_space *space, uint64_t avma);
