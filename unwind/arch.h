// All that the unwinder knows of an architecture, in one table each.
#pragma once

#include "base/cursor.h"
#include "lul/rule.h"
#include "unwind/code_space.h"

/** By DWARF number. The instruction pointer is in the return address's column. */
struct unwind_registers {
    uint64_t values[LUL_COLUMNS];
    /** A bit for each value that is known. */
    uint64_t known;
};

struct code_address {
    uint64_t avma;
    /** It follows a call. Otherwise it is an instruction that was about to run. */
    bool is_return;
};

/** The address whose rule and name apply: a call may be the last thing in its function. */
static inline uint64_t lookup_avma(struct code_address address)
{
    return address.avma - address.is_return;
}

/** A frame as simple as most are: the return address lies right below the CFA. */
struct frame_layout {
    /** CFA = this + the frame pointer, or the stack pointer. */
    int32_t cfa_offset;
    /** From the CFA to the caller's frame pointer; 0 if that is still in its register. */
    int16_t fp_offset;
    bool cfa_from_fp;
    /** The return address here is a copy: the real one, and the real CFA, are further up. */
    bool is_realigned;
};

/** Whether the code leads from a function's entry to some address. */
enum reach {
    REACH_NO,
    REACH_MAYBE, // through a jump table, say; or it does, but the layout there is unknown
    REACH_YES,
};

/** Where the kernel saved the interrupted registers, from the trampoline's stack pointer. */
struct signal_layout {
    /** The trampoline's code. */
    struct span code;
    uint16_t pc_offset;
    uint16_t sp_offset;
    uint16_t fp_offset;
};

struct arch {
    uint16_t elf_machine;
    uint8_t address_size;
    // DWARF register numbers.
    uint8_t sp;
    uint8_t fp;
    uint8_t pc;
    /** By DWARF number, up to `pc`. */
    const char *register_names[LUL_COLUMNS];
    /** Likewise: the PERF_REG_* number. */
    uint8_t perf_registers[LUL_COLUMNS];
    /** A bit for each register that only the functions that deliver exceptions save. */
    uint32_t exception_registers;
    /** For a C library whose trampolines have no CFI. */
    struct signal_layout signal_layouts[2];

    // These read machine code, for frames that have no CFI.

    /** Whether a call ends at `avma`. `target_ret` is the callee, or 0 if it isn't in the code. */
    bool (*follows_call)(const struct arch *arch, struct code_space *space, uint64_t avma,
                         uint64_t *target_ret);
    /** The layout at `address`, from the way in which the code goes on to return. */
    bool (*layout_from_exit)(const struct arch *arch, struct code_space *space,
                             struct code_address address, struct frame_layout *ret);
    /** The layout at `avma`, from the function's `entry`; without `use_fp`, by the stack pointer.
     */
    enum reach (*layout_from_entry)(const struct arch *arch, struct code_space *space,
                                    uint64_t entry, uint64_t avma, bool use_fp,
                                    struct frame_layout *ret);
    /** In a function that delivers exceptions: whether it is about to jump to the handler. */
    bool (*is_entering_handler)(const struct arch *arch, struct code_space *space,
                                struct code_address address);
    /** Whether a short function, which starts at `entry` or 0, is on another stack at `avma`. */
    bool (*has_switched_stacks)(const struct arch *arch, struct code_space *space, uint64_t entry,
                                uint64_t avma);
    /** Whether `avma` is the return address with which Go begins a goroutine's stack. */
    bool (*is_goroutine_exit)(struct code_space *space, uint64_t avma);
    /** Whether this is the code that starts a program (at `entry`) or a thread. */
    bool (*is_outermost)(const struct arch *arch, struct code_space *space,
                         struct code_address address, const struct unwind_registers *registers,
                         uint64_t entry);
};

extern const struct arch arch_x86_64;
extern const struct arch arch_i386;

/** For code with this address size under a kernel for `machine`; NULL if sps can't unwind it. */
const struct arch *arch_find(uint16_t machine, unsigned address_size);

/** From a perf sample: eight bytes for each bit of `mask`. */
struct unwind_registers arch_read_registers(const struct arch *arch, uint64_t mask,
                                            struct span values);
