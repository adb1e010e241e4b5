// AArch64.
#include "unwind/aarch64_layout.h"
#include "unwind/aarch64_paths.h"

/** How far the first code of a program is followed. */
#define MAX_START_INSTRUCTIONS 32
/** From clone()'s system call to its call of the thread's function. */
#define MAX_CLONE_INSTRUCTIONS 8
#define MAX_SCHEDULER_SETUP 6
#define EXIT_CALL_NUMBER 93
#define CALL_NUMBER_REGISTER 8
#define RETURN_BY_LINK 0xd65f03c0        // ret
#define CLEARS_X0 0xd2800000             // mov x0, #0
#define GO_NOP 0xaa0003e0                // mov x0, x0
#define GO_LOADS_SCHEDULER_SP 0xf9401f80 // ldr x0, [x28, #56]

static bool find_callee(struct code_space *space, uint64_t return_avma, uint64_t *ret)
{
    struct a64_effect call = a64_effect_at(space, return_avma - A64_SIZE);
    *ret = call.amount ? return_avma - A64_SIZE + (uint64_t)call.amount : 0;
    return call.action == A64_CALL;
}

static bool follows_call(const struct arch *arch, struct code_space *space, uint64_t avma,
                         uint64_t *target_ret)
{
    (void)arch;
    if (!find_callee(space, avma, target_ret))
        return false;
    if (*target_ret && a64_stub_slot(space, *target_ret))
        *target_ret = 0;
    return true;
}

static uint64_t find_called_slot(struct code_space *space, uint64_t return_avma)
{
    uint64_t callee;
    return find_callee(space, return_avma, &callee) && callee ? a64_stub_slot(space, callee) : 0;
}

static bool is_goroutine_exit(struct code_space *space, uint64_t avma)
{
    // runtime.goexit is a nop and a call, and the address is that of the call.
    return a64_instruction_at(space, avma - A64_SIZE) == GO_NOP &&
           a64_effect_at(space, avma).action == A64_CALL;
}

static bool runs_straight_to(struct code_space *space, uint64_t from, uint64_t to)
{
    if (to - from > MAX_START_INSTRUCTIONS * A64_SIZE)
        return false;
    while (from < to && a64_goes_on(a64_effect_at(space, from)))
        from += A64_SIZE;
    return from == to;
}

/** What clone() runs when the thread's function returns. */
static bool ends_thread(struct code_space *space, uint64_t avma)
{
    for (int i = 0; i < 2; i++, avma += A64_SIZE) {
        struct a64_effect effect = a64_effect_at(space, avma);
        if (effect.action == A64_SET && effect.first == CALL_NUMBER_REGISTER)
            return effect.amount == EXIT_CALL_NUMBER;
    }
    return false;
}

/** A fiber of Boost.Context returns to a call of _exit(0), which follows a return. */
static bool ends_fiber(struct code_space *space, uint64_t avma)
{
    return a64_instruction_at(space, avma - A64_SIZE) == RETURN_BY_LINK &&
           a64_instruction_at(space, avma) == CLEARS_X0 &&
           a64_effect_at(space, avma + A64_SIZE).action == A64_CALL;
}

static bool is_after_clone(struct code_space *space, uint64_t avma)
{
    uint64_t call = avma;
    while (a64_effect_at(space, call -= A64_SIZE).action != A64_SYSCALL)
        if (avma - call >= MAX_CLONE_INSTRUCTIONS * A64_SIZE)
            return false;
    for (; avma - call <= 2 * A64_SIZE * MAX_CLONE_INSTRUCTIONS; avma += A64_SIZE)
        if (a64_effect_at(space, avma).action == A64_CALL)
            return ends_thread(space, avma + A64_SIZE);
    return false;
}

/** Only the result of clone() tells the new thread from the old, until their ways part. */
static bool begins_thread(struct code_space *space, uint64_t avma,
                          const struct unwind_registers *registers)
{
    return is_after_clone(space, avma) && ((registers->known & 1 && registers->values[0] == 0) ||
                                           a64_effect_at(space, avma).action == A64_CALL);
}

/** Go enters its scheduler with a call, right after it loads the stack pointer that it keeps. */
static bool enters_scheduler(struct code_space *space, uint64_t avma)
{
    for (unsigned i = 1; i <= 2 * MAX_SCHEDULER_SETUP; i++)
        if (a64_instruction_at(space, avma - i * A64_SIZE) == GO_LOADS_SCHEDULER_SP)
            return a64_effect_at(space, avma - (i - 1) * A64_SIZE).first == A64_SP &&
                   runs_straight_to(space, avma - i * A64_SIZE, avma);
    return false;
}

static bool is_outermost(const struct arch *arch, struct code_space *space,
                         struct code_address address, const struct unwind_registers *registers,
                         uint64_t entry)
{
    (void)arch;
    if (entry && runs_straight_to(space, entry, address.avma))
        return true;
    return address.is_return
               ? ends_thread(space, address.avma) || enters_scheduler(space, address.avma) ||
                     ends_fiber(space, address.avma)
               : begins_thread(space, address.avma, registers);
}

static bool starts_thread(const struct arch *arch, struct code_space *space, uint64_t return_avma,
                          uint64_t entry)
{
    (void)arch;
    return ends_thread(space, return_avma) ||
           (entry && runs_straight_to(space, entry, return_avma));
}

static const struct link_register link_register = {
    .column = A64_LINK,
    .instruction_size = A64_SIZE,
    .mend_layout = a64_mend_layout,
    .find_entry = a64_find_entry,
    .list_calls = a64_list_calls,
    .find_called_slot = find_called_slot,
    .is_after_clone = is_after_clone,
};

// The kernel's <asm/perf_regs.h> numbers the registers as DWARF does. The offsets are from its
// struct sigcontext within struct rt_sigframe.

const struct arch arch_aarch64 = {
    .address_size = 8,
    .sp = A64_SP,
    .fp = A64_FP,
    .pc = 32,
    .link = &link_register,
    .register_names = { "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
                        "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
                        "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc" },
    .perf_registers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                        17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
    .exception_registers = 1 << 0 | 1 << 1,
    .signal_layouts = {
        // mov x8, #SYS_rt_sigreturn; svc #0
        { MACHINE_CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), .pc_offset = 568, .sp_offset = 560,
          .fp_offset = 544, .first_offset = 312 },
    },
    .follows_call = follows_call,
    .layout_from_exit = a64_layout_from_exit,
    .layout_from_entry = a64_layout_from_entry,
    .is_entering_handler = a64_is_entering_handler,
    .has_switched_stacks = a64_has_switched_stacks,
    .is_goroutine_exit = is_goroutine_exit,
    .is_outermost = is_outermost,
    .starts_thread = starts_thread,
};
