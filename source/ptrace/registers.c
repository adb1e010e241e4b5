#include "source/ptrace/registers.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static void point_at(const struct sampled_registers *storage, struct sample_event *sample)
{
    sample->register_mask = SAMPLED_REGISTERS;
    sample->registers = (struct span){ (const uint8_t *)storage->values, sizeof storage->values };
}

#ifdef __x86_64__

#define USER32_CS 0x23
/** From include/linux/errno.h: the kernel makes the call again, unless a handler runs. */
#define ERESTARTNOHAND 514

bool registers_read(struct registers *registers, pid_t tid)
{
    // This request, unlike PTRACE_GETREGSET, has one layout for 32-bit and 64-bit threads.
    registers->tid = tid;
    return !ptrace(PTRACE_GETREGS, tid, NULL, &registers->raw);
}

uint64_t registers_describe(const struct registers *registers, struct sampled_registers *storage,
                            struct sample_event *sample)
{
    const struct user_regs_struct *r = &registers->raw;
    *storage = (struct sampled_registers){ { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp,
                                             r->rsp, r->rip, r->r8, r->r9, r->r10, r->r11, r->r12,
                                             r->r13, r->r14, r->r15 } };
    point_at(storage, sample);
    sample->address_size = r->cs == USER32_CS ? 4 : 8;
    sample->avma = r->rip;
    return r->rsp;
}

bool registers_rescue_call(struct registers *registers)
{
    struct user_regs_struct *r = &registers->raw;
    if ((int32_t)r->orig_rax < 0)
        return false;
    // close() has freed its descriptor all the same.
    if (r->cs != USER32_CS && (int64_t)r->rax == -EINTR && r->orig_rax != SYS_close)
        ptrace(PTRACE_POKEUSER, registers->tid, offsetof(struct user, regs.rax),
               (long)-ERESTARTNOHAND);
    return true;
}

void registers_repeat_call(struct registers *registers, const struct blocked_call *call,
                           uint64_t fourth_argument)
{
    struct user_regs_struct *r = &registers->raw;
    if (r->rip != call->ip || r->rsp != call->sp || (long)r->orig_rax != call->number ||
        (int32_t)r->rax != -EINTR)
        return;
    r->rax = (uint64_t)-ERESTARTNOHAND;
    *(r->cs == USER32_CS ? &r->rsi : &r->r10) = fourth_argument;
    ptrace(PTRACE_SETREGS, registers->tid, NULL, r);
}

#else

#define SVC_SIZE 4
#define CALL_NUMBER 8 // its register

bool registers_read(struct registers *registers, pid_t tid)
{
    *registers = (struct registers){ .tid = tid };
    struct iovec set = { &registers->raw, sizeof registers->raw };
    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &set))
        return false;
    if (set.iov_len < sizeof registers->raw) // of 32-bit code, which sps can't unwind
        registers->raw = (struct user_regs_struct){ 0 };
    return true;
}

uint64_t registers_describe(const struct registers *registers, struct sampled_registers *storage,
                            struct sample_event *sample)
{
    const struct user_regs_struct *r = &registers->raw;
    _Static_assert(offsetof(struct user_regs_struct, pstate) == sizeof *storage, "one order");
    memcpy(storage, r, sizeof *storage);
    point_at(storage, sample);
    sample->address_size = r->pc ? 8 : 4;
    sample->avma = r->pc;
    return r->sp;
}

bool registers_rescue_call(struct registers *registers)
{
    (void)registers;
    return false;
}

void registers_repeat_call(struct registers *registers, const struct blocked_call *call,
                           uint64_t fourth_argument)
{
    // By the time of a stop, this kernel has dealt with restarts. So go back by hand.
    struct user_regs_struct *r = &registers->raw;
    if (r->pc != call->ip || r->sp != call->sp || (long)r->regs[CALL_NUMBER] != call->number ||
        (int64_t)r->regs[0] != -EINTR)
        return;
    r->pc -= SVC_SIZE;
    r->regs[0] = call->arguments[0];
    r->regs[3] = fourth_argument;
    ptrace(PTRACE_SETREGSET, registers->tid, (long)NT_PRSTATUS, &(struct iovec){ r, sizeof *r });
}

#endif
