// x86-64, and the i386 programs that its kernels run.
#include "unwind/arch.h"
#include "unwind/x86_effect.h"
#include "unwind/x86_layout.h"

#define NOP 0x90
#define DIRECT_CALL 0xe8
#define DIRECT_CALL_SIZE 5
#define INDIRECT_CALL 0xff
#define CALL_OF_REGISTER 0xd0
#define REGISTER_BITS 7
#define MAX_EXIT_INSTRUCTIONS 8
#define FUNCTION_ALIGNMENT 16
/** Without prefixes, which make no difference to where a call ends. */
#define SHORTEST_CALL 2
#define LONGEST_CALL 7
/** How far the first code of a program or thread is followed. */
#define MAX_START_INSTRUCTIONS 32
/** The bytes between clone()'s choice of a system call and the call. */
#define MAX_CLONE_SETUP 64
#define MAX_SCHEDULER_SETUP 20
#define DWARF_AX 0

static bool is_plt_stub(const struct arch *arch, struct code_space *space, uint64_t avma)
{
    // mold's stubs load an index first; others may start with endbr.
    struct x86_effect effect = x86_effect_at(arch, space, avma);
    for (int i = 0; i < 2 && (effect.action == X86_PADDING || effect.action == X86_OTHER); i++)
        effect = x86_effect_at(arch, space, effect.next);
    return effect.action == X86_TAIL_CALL || effect.action == X86_INDIRECT_JUMP;
}

static bool follows_call(const struct arch *arch, struct code_space *space, uint64_t avma,
                         uint64_t *target_ret)
{
    if (!space->ops->code_at(space, avma - 1).size)
        return false;
    struct x86_effect effect = x86_effect_at(arch, space, avma - DIRECT_CALL_SIZE);
    if (effect.action == X86_CALL && effect.next == avma && effect.target &&
        space->ops->code_at(space, effect.target).size) {
        *target_ret = is_plt_stub(arch, space, effect.target) ? 0 : effect.target;
        return true;
    }
    *target_ret = 0;
    for (unsigned size = SHORTEST_CALL; size <= LONGEST_CALL; size++) {
        effect = x86_effect_at(arch, space, avma - size);
        if (effect.action == X86_CALL && effect.next == avma && !effect.target)
            return true;
    }
    return false;
}

static bool is_goroutine_exit(struct code_space *space, uint64_t avma)
{
    // runtime.goexit is nop; call; nop, and the address is that of the call.
    struct span code = space->ops->code_at(space, avma - 1);
    return (avma - 1) % FUNCTION_ALIGNMENT == 0 && code.size > 1 + DIRECT_CALL_SIZE &&
           code.data[0] == NOP && code.data[1] == DIRECT_CALL &&
           code.data[1 + DIRECT_CALL_SIZE] == NOP;
}

static bool runs_straight_to(const struct arch *arch, struct code_space *space, uint64_t from,
                             uint64_t to)
{
    for (int i = 0; i < MAX_START_INSTRUCTIONS && from < to; i++) {
        struct x86_effect effect = x86_effect_at(arch, space, from);
        if (effect.action == X86_RETURN || effect.action == X86_JUMP ||
            effect.action == X86_TAIL_CALL || effect.action == X86_INDIRECT_JUMP ||
            effect.action == X86_TABLE_JUMP || effect.action == X86_DEAD_END)
            return false;
        from = effect.next;
    }
    return from == to;
}

/** What clone() runs when the thread's function returns: a system call, and then a trap. */
static bool ends_thread(const struct arch *arch, struct code_space *space, uint64_t avma)
{
    struct x86_effect effect = x86_effect_at(arch, space, avma);
    for (int i = 0; i < 4 && effect.action == X86_OTHER; i++)
        effect = x86_effect_at(arch, space, effect.next);
    return effect.action == X86_SYSCALL &&
           x86_effect_at(arch, space, effect.next).action == X86_DEAD_END;
}

/** The stub that calls a fiber's first function clears the frame pointer, and traps afterwards. */
static bool calls_fiber(const struct arch *arch, struct code_space *space, uint64_t avma,
                        const struct unwind_registers *registers)
{
    struct span call = space->ops->code_at(space, avma - SHORTEST_CALL);
    return registers->known >> arch->fp & 1 && !registers->values[arch->fp] &&
           call.size > SHORTEST_CALL && call.data[0] == INDIRECT_CALL &&
           (call.data[1] & ~REGISTER_BITS) == CALL_OF_REGISTER &&
           x86_effect_at(arch, space, avma).action == X86_DEAD_END;
}

/** In Boost.Context, that function returns to a call of _exit() and a trap. No call leads there. */
static bool ends_fiber(const struct arch *arch, struct code_space *space, uint64_t avma)
{
    uint64_t callee;
    if (follows_call(arch, space, avma, &callee))
        return false;
    struct x86_effect effect = x86_effect_at(arch, space, avma);
    bool has_called = false;
    for (int i = 0; i < MAX_EXIT_INSTRUCTIONS && effect.action != X86_DEAD_END; i++) {
        has_called = effect.action == X86_CALL;
        if (!runs_straight_to(arch, space, avma, effect.next))
            return false;
        avma = effect.next;
        effect = x86_effect_at(arch, space, avma);
    }
    return has_called && effect.action == X86_DEAD_END;
}

/** Whether the `distance` bytes before `avma` hold any of the `wanted`. */
static bool has_code_before(struct code_space *space, uint64_t avma, size_t distance,
                            const struct span *wanted, size_t count)
{
    struct span code = space->ops->code_at(space, avma - distance);
    for (size_t i = 0; code.size >= distance && i < count; i++)
        if (memmem(code.data, distance, wanted[i].data, wanted[i].size))
            return true;
    return false;
}

static bool loads_clone_number(struct code_space *space, uint64_t syscall_avma)
{
    static const struct span loads[] = {
        MACHINE_CODE("\xb8\xb3\x01\0\0"), // mov $SYS_clone3,%eax
        MACHINE_CODE("\xb8\x38\0\0\0"),   // mov $SYS_clone,%eax
        MACHINE_CODE("\xb0\x38"),         // the same, into %al
        MACHINE_CODE("\xb8\x78\0\0\0"),   // likewise for i386
        MACHINE_CODE("\xb0\x78"),
    };
    return has_code_before(space, syscall_avma, MAX_CLONE_SETUP, loads, ARRAY_SIZE(loads));
}

/** Right after the system call of clone(), only its result tells the new thread from the old. */
static bool begins_thread(const struct arch *arch, struct code_space *space, uint64_t avma,
                          const struct unwind_registers *registers)
{
    static const struct span result_tests[] = {
        MACHINE_CODE("\x0f\x05\x48\x85\xc0"), // syscall; test %rax,%rax
        MACHINE_CODE("\x0f\x05\x85\xc0"),     // syscall; test %eax,%eax
        MACHINE_CODE("\xcd\x80\x85\xc0"),     // int $0x80; test %eax,%eax
    };
    if (!(registers->known >> DWARF_AX & 1) || registers->values[DWARF_AX] != 0)
        return false;
    for (uint64_t start = avma - 2; avma - start <= MAX_START_INSTRUCTIONS / 2; start--) {
        struct span code = space->ops->code_at(space, start);
        for (size_t i = 0; i < ARRAY_SIZE(result_tests); i++)
            if (code.size >= result_tests[i].size &&
                memcmp(code.data, result_tests[i].data, result_tests[i].size) == 0)
                return runs_straight_to(arch, space, start, avma) &&
                       loads_clone_number(space, start);
    }
    return false;
}

/** Go enters its scheduler with a call, right after it loads the stack pointer that it keeps. */
static bool enters_scheduler(struct code_space *space, uint64_t avma)
{
    static const struct span loads[] = {
        MACHINE_CODE("\x48\x8b\x63\x38"), // mov 0x38(%rbx),%rsp
        MACHINE_CODE("\x49\x8b\x66\x38"), // mov 0x38(%r14),%rsp
    };
    return has_code_before(space, avma, MAX_SCHEDULER_SETUP, loads, ARRAY_SIZE(loads));
}

static bool is_outermost(const struct arch *arch, struct code_space *space,
                         struct code_address address, const struct unwind_registers *registers,
                         uint64_t entry)
{
    if (entry && address.avma - entry < 8 * MAX_START_INSTRUCTIONS &&
        runs_straight_to(arch, space, entry, address.avma))
        return true;
    return address.is_return
               ? ends_thread(arch, space, address.avma) || enters_scheduler(space, address.avma) ||
                     ends_fiber(arch, space, address.avma) ||
                     calls_fiber(arch, space, address.avma, registers)
               : begins_thread(arch, space, address.avma, registers);
}

static bool starts_thread(const struct arch *arch, struct code_space *space, uint64_t return_avma,
                          uint64_t entry)
{
    // glibc's clone() has no trap after this: mov %rax,%rdi; mov $SYS_exit,%eax; syscall
    static const struct span exits = MACHINE_CODE("\x48\x89\xc7\xb8\x3c\0\0\0\x0f\x05");
    return has_code_before(space, return_avma + exits.size, exits.size, &exits, 1) ||
           (entry && runs_straight_to(arch, space, entry, return_avma));
}

// The numbers are from the kernel's <asm/perf_regs.h>, and the offsets from its struct sigcontext
// within struct rt_sigframe or struct sigframe_ia32.

const struct arch arch_x86_64 = {
    .address_size = 8,
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .register_names = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10",
                        "r11", "r12", "r13", "r14", "r15", "rip" },
    .perf_registers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
    .exception_registers = 1 << 0 | 1 << 1,
    .signal_layouts = {
        // mov $SYS_rt_sigreturn,%rax; syscall
        { MACHINE_CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), .pc_offset = 168, .sp_offset = 160, .fp_offset = 120 },
        // the same with %eax
        { MACHINE_CODE("\xb8\x0f\0\0\0\x0f\x05"), .pc_offset = 168, .sp_offset = 160, .fp_offset = 120 },
    },
    .follows_call = follows_call,
    .layout_from_exit = x86_layout_from_exit,
    .layout_from_entry = x86_layout_from_entry,
    .is_entering_handler = x86_is_entering_handler,
    .has_switched_stacks = x86_has_switched_stacks,
    .is_goroutine_exit = is_goroutine_exit,
    .is_outermost = is_outermost,
    .starts_thread = starts_thread,
};

const struct arch arch_i386 = {
    .address_size = 4,
    .sp = 4,
    .fp = 5,
    .pc = 8,
    .register_names = { "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip" },
    .perf_registers = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
    .exception_registers = 1 << 0 | 1 << 2,
    .signal_layouts = {
        // mov $SYS_rt_sigreturn,%eax; int $0x80
        { MACHINE_CODE("\xb8\xad\0\0\0\xcd\x80"), .pc_offset = 216, .sp_offset = 188, .fp_offset = 184 },
        // pop %eax; mov $SYS_sigreturn,%eax; int $0x80
        { MACHINE_CODE("\x58\xb8\x77\0\0\0\xcd\x80"), .pc_offset = 60, .sp_offset = 32, .fp_offset = 28,
          .pops = true },
    },
    .follows_call = follows_call,
    .layout_from_exit = x86_layout_from_exit,
    .layout_from_entry = x86_layout_from_entry,
    .is_entering_handler = x86_is_entering_handler,
    .has_switched_stacks = x86_has_switched_stacks,
    .is_goroutine_exit = is_goroutine_exit,
    .is_outermost = is_outermost,
    .starts_thread = starts_thread,
};
