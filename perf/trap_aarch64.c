// By the time of a stop, this kernel has dealt with restarts and forgotten that the thread was in a
// call. So a call is known by its instruction, and restarted by hand.
#include "perf/trap_machine.h"

#ifdef __aarch64__

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "perf/syscall_names.h"

#define SVC 0xd4000001
#define SVC_SIZE 4
#define CALL_NUMBER 8 // its register

static bool is_svc(pid_t tid, uint64_t avma)
{
    // An aligned word is never partly unmapped.
    uint64_t word = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, avma & ~UINT64_C(7), NULL);
    return (uint32_t)(word >> avma % 8 * 8) == SVC;
}

bool trap_read(struct trap *trap, struct thread_id thread)
{
    *trap = (struct trap){ .thread = thread };
    struct iovec set = { &trap->registers, sizeof trap->registers };
    if (ptrace(PTRACE_GETREGSET, thread.tid, (long)NT_PRSTATUS, &set))
        return false;
    if (set.iov_len < sizeof trap->registers) // of 32-bit code, which sps can't unwind
        trap->registers = (struct user_regs_struct){ 0 };
    return true;
}

uint64_t trap_describe(struct trap *trap, struct sample_event *sample)
{
    const struct user_regs_struct *r = &trap->registers;
    _Static_assert(offsetof(struct user_regs_struct, pstate) == sizeof trap->sampled, "one order");
    memcpy(trap->sampled, r, sizeof trap->sampled);
    sample->in_kernel = is_svc(trap->thread.tid, r->pc - SVC_SIZE);
    sample->address_size = r->pc ? 8 : 4;
    sample->avma = r->pc;
    sample->register_mask = SAMPLED_REGISTERS;
    sample->registers = (struct span){ (const uint8_t *)trap->sampled, sizeof trap->sampled };
    return r->sp;
}

static void move_to(const struct trap *trap, uint64_t pc, uint64_t x0)
{
    struct user_regs_struct registers = trap->registers;
    registers.pc = pc;
    registers.regs[0] = x0;
    ptrace(PTRACE_SETREGSET, trap->thread.tid, (long)NT_PRSTATUS,
           &(struct iovec){ &registers, sizeof registers });
}

static void set_call_number(pid_t tid, int number)
{
    ptrace(PTRACE_SETREGSET, tid, (long)NT_ARM_SYSTEM_CALL,
           &(struct iovec){ &number, sizeof number });
}

/** The result has overwritten it. Only /proc shows the kernel's copy, and only within a call. */
static bool read_first_argument(struct thread_id thread, uint64_t *ret)
{
    set_call_number(thread.tid, 0);
    SCOPED(free_guard) char *text = procfs_read("/proc/%d/task/%d/syscall", thread.pid, thread.tid);
    set_call_number(thread.tid, -1);
    if (!text || strncmp(text, "0 ", 2) != 0)
        return false;
    *ret = strtoull(text + 2, NULL, 16);
    return true;
}

static bool has_handler(struct thread_id thread, int signal)
{
    SCOPED(free_guard) char *text = procfs_read("/proc/%d/task/%d/status", thread.pid, thread.tid);
    return procfs_field(text, "SigCgt", 16, 0) >> (signal - 1) & 1;
}

bool trap_find_call(const struct trap *trap, int signal, struct trap_history *history,
                    struct trapped_call *ret)
{
    const struct user_regs_struct *r = &trap->registers;
    bool was_rewound = history->rewound.pc == r->pc && history->rewound.sp == r->sp &&
                       history->rewound.number == r->regs[CALL_NUMBER];
    history->rewound.pc = was_rewound ? r->pc : 0;
    ret->name = syscall_name(8, r->regs[CALL_NUMBER]);
    ret->will_restart = ret->name && is_svc(trap->thread.tid, r->pc);
    if (!ret->will_restart && !(ret->name && is_svc(trap->thread.tid, r->pc - SVC_SIZE)))
        return false;

    uint64_t *handled = &history->handled[r->regs[CALL_NUMBER] / 64 % ARRAY_SIZE(history->handled)];
    uint64_t bit = UINT64_C(1) << r->regs[CALL_NUMBER] % 64;
    if (signal && has_handler(trap->thread, signal)) {
        *handled |= bit;
        history->rewound.pc = 0;
        if (was_rewound)
            move_to(trap, r->pc + SVC_SIZE, (uint64_t)-EINTR);
    }
    ret->result = (int64_t)r->regs[0];
    ret->arguments[1] = r->regs[1];
    ret->arguments[2] = r->regs[2];
    // The return from a handler looks just like the end of the call that it had interrupted.
    return ret->will_restart ||
           (!(*handled & bit) && read_first_argument(trap->thread, &ret->arguments[0]));
}

bool trap_repeat_call(const struct trap *trap)
{
    // Newer kernels overwrite their copy with the result too, once a tracer sets a call's number.
    uint64_t argument;
    if (!read_first_argument(trap->thread, &argument) || argument == trap->registers.regs[0])
        return false;
    move_to(trap, trap->registers.pc - SVC_SIZE, argument);
    return true;
}

void trap_repeat_unless_handled(const struct trap *trap, struct trap_history *history)
{
    if (!trap_repeat_call(trap))
        return;
    history->rewound.pc = trap->registers.pc - SVC_SIZE;
    history->rewound.sp = trap->registers.sp;
    history->rewound.number = trap->registers.regs[CALL_NUMBER];
}

#endif
