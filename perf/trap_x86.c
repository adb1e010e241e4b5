#include "perf/trap_machine.h"

#ifdef __x86_64__

#include <sys/ptrace.h>

#include "perf/syscall_names.h"

#define USER32_CS 0x23
/** The kernel's own results that ask for a restart, from include/linux/errno.h. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

bool trap_read(struct trap *trap, struct thread_id thread)
{
    // This request, unlike PTRACE_GETREGSET, has one layout for 32-bit and 64-bit threads.
    trap->thread = thread;
    return !ptrace(PTRACE_GETREGS, thread.tid, NULL, &trap->registers);
}

static uint8_t address_size_of(const struct trap *trap)
{
    return trap->registers.cs == USER32_CS ? 4 : 8;
}

static bool is_in_call(const struct trap *trap)
{
    return (int32_t)trap->registers.orig_rax >= 0;
}

uint64_t trap_describe(struct trap *trap, struct sample_event *sample)
{
    const struct user_regs_struct *r = &trap->registers;
    const uint64_t values[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
                                r->rbp, r->rsp, r->rip, r->r8,  r->r9,  r->r10,
                                r->r11, r->r12, r->r13, r->r14, r->r15 };
    _Static_assert(sizeof values == sizeof trap->sampled, "one value for each sampled register");
    memcpy(trap->sampled, values, sizeof values);
    sample->in_kernel = is_in_call(trap);
    sample->address_size = address_size_of(trap);
    sample->avma = r->rip;
    sample->register_mask = SAMPLED_REGISTERS;
    sample->registers = (struct span){ (const uint8_t *)trap->sampled, sizeof trap->sampled };
    return r->rsp;
}

bool trap_find_call(const struct trap *trap, int signal, struct trap_history *history,
                    struct trapped_call *ret)
{
    (void)signal;
    (void)history;
    const struct user_regs_struct *r = &trap->registers;
    const char *name = syscall_name(address_size_of(trap), r->orig_rax) ?: "";
    if (address_size_of(trap) == 4)
        *ret = (struct trapped_call){ name, .result = (int32_t)r->rax, { r->rbx, r->rcx, r->rdx } };
    else
        *ret = (struct trapped_call){ name, .result = (int64_t)r->rax, { r->rdi, r->rsi, r->rdx } };
    ret->will_restart = ret->result <= -ERESTARTSYS && ret->result >= -ERESTART_RESTARTBLOCK;
    return is_in_call(trap);
}

static void set_error(const struct trap *trap, long number)
{
    ptrace(PTRACE_POKEUSER, trap->thread.tid, offsetof(struct user, regs.rax), -number);
}

void trap_repeat_unless_handled(const struct trap *trap, struct trap_history *history)
{
    (void)history;
    set_error(trap, ERESTARTNOHAND);
}

bool trap_repeat_call(const struct trap *trap)
{
    set_error(trap, ERESTARTNOINTR);
    return true;
}

#endif
