// All that the unwinder knows of an architecture, in one table each.
#pragma once

#include "base/cursor.h"
#include "lul/rule.h"
#include "unwind/code_space.h"

/** By DWARF number. The instruction pointer is in the architecture's column `pc`. */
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

/** A frame as simple as most are. On x86, the return address lies right below the CFA. */
struct frame_layout {
    /** CFA = this + the frame pointer, or the stack pointer. */
    int32_t cfa_offset;
    /** From the return address's end to the caller's frame pointer; 0 if that isn't saved. */
    int16_t fp_offset;
    bool cfa_from_fp : 1;
    /** The return address here is a copy: the real one, and the real CFA, are further up. */
    bool is_realigned : 1;
    /** The return address is in the link register, and `fp_offset` counts from the CFA. */
    bool returns_by_link : 1;
    /** With a link register: the words between the return address and the CFA. */
    uint16_t words_above : 13;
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
    /** If not 0, all registers are there, in the order of their columns. */
    uint16_t first_offset;
    /** Its first instruction moves the stack pointer, so the offsets hold only there. */
    bool pops;
};

#define MACHINE_CODE(text)                                                                         \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

struct call_site {
    uint64_t return_avma;
    /** The caller's, by the stack pointer. */
    struct frame_layout layout;
};

/** For an architecture whose calls leave the return address in a register. */
struct link_register {
    uint8_t column;
    uint8_t instruction_size;
    /** Corrects a layout from CFI that leaves out a prologue or an epilogue. Returns if it did. */
    bool (*mend_layout)(struct code_space *space, uint64_t entry, uint64_t avma,
                        struct frame_layout *layout);
    /** Where the function with the call before `return_avma` begins to make its frame, or 0. */
    uint64_t (*find_entry)(struct code_space *space, uint64_t return_avma);
    /** The calls that the function at `entry` makes. Returns how many it has listed. */
    size_t (*list_calls)(struct code_space *space, uint64_t entry, struct call_site *sites,
                         size_t most);
    /** If the call before `return_avma` is to a PLT stub: where that has its pointer. Else 0. */
    uint64_t (*find_called_slot)(struct code_space *space, uint64_t return_avma);
    /** Whether a new thread may be at `avma`, with the CFI and the registers of its parent. */
    bool (*is_after_clone)(struct code_space *space, uint64_t avma);
};

struct arch {
    uint8_t address_size;
    // DWARF register numbers.
    uint8_t sp;
    uint8_t fp;
    uint8_t pc;
    /** NULL where calls push the return address. */
    const struct link_register *link;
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
    /** Likewise for a return address into a frame whose CFI says that it has no caller. */
    bool (*starts_thread)(const struct arch *arch, struct code_space *space, uint64_t return_avma,
                          uint64_t entry);
};

extern const struct arch arch_x86_64;
extern const struct arch arch_i386;
extern const struct arch arch_aarch64;

/** For code with this address size under a kernel for `machine`; NULL if sps can't unwind it. */
const struct arch *arch_find(uint16_t machine, unsigned address_size);

/** From a perf sample: eight bytes for each bit of `mask`. */
struct unwind_registers arch_read_registers(const struct arch *arch, uint64_t mask,
                                            struct span values);
