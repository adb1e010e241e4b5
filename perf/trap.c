#include "perf/trap.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "perf/syscall_names.h"

#define USER32_CS 0x23
/** The kernel's own results that ask for a restart, from include/linux/errno.h. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516
/** No call moves more bytes at once. */
#define MAX_TRANSFER 0x7ffff000

struct call {
    const char *name;
    int64_t result;
    uint64_t arguments[3];
};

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

static struct call call_of(const struct trap *trap)
{
    const struct user_regs_struct *r = &trap->registers;
    const char *name = syscall_name(address_size_of(trap), r->orig_rax) ?: "";
    if (address_size_of(trap) == 4)
        return (struct call){ name, (int32_t)r->rax, { r->rbx, r->rcx, r->rdx } };
    return (struct call){ name, (int64_t)r->rax, { r->rdi, r->rsi, r->rdx } };
}

static void set_error(const struct trap *trap, long number)
{
    ptrace(PTRACE_POKEUSER, trap->thread.tid, offsetof(struct user, regs.rax), -number);
}

void trap_repeat_call(const struct trap *trap)
{
    set_error(trap, ERESTARTNOINTR);
}

/** /dev/zero, /dev/full, /dev/random or /dev/urandom. */
static bool is_endless_device(struct thread_id thread, int fd)
{
    SCOPED(free_guard) char *path = xasprintf("/proc/%d/task/%d/fd/%d", thread.pid, thread.tid, fd);
    struct stat file;
    return !stat(path, &file) && S_ISCHR(file.st_mode) &&
           (file.st_rdev == makedev(1, 5) ||
            (file.st_rdev >= makedev(1, 7) && file.st_rdev <= makedev(1, 9)));
}

/** These stop early for a signal, which few callers expect, and lose nothing by a new start. */
static bool was_endless_read_cut_short(const struct trap *trap, const struct call *call)
{
    uint64_t done = (uint64_t)call->result;
    if (call->result <= 0)
        return false;
    if (!strcmp(call->name, "getrandom"))
        return done < MIN(call->arguments[1], MAX_TRANSFER);
    return (!strcmp(call->name, "read") || !strcmp(call->name, "pread64")) &&
           done < MIN(call->arguments[2], MAX_TRANSFER) &&
           is_endless_device(trap->thread, (int)call->arguments[0]);
}

enum trap_call trap_mend_call(const struct trap *trap)
{
    if (!is_in_call(trap))
        return TRAP_NO_CALL;
    struct call call = call_of(trap);
    if (call.result <= -ERESTARTSYS && call.result >= -ERESTART_RESTARTBLOCK)
        return TRAP_CALL_WAITED;
    // signal(7) lists the calls that fail even without a handler. close() has freed its descriptor.
    if (call.result == -EINTR && strcmp(call.name, "close") != 0) {
        set_error(trap, ERESTARTNOHAND); // restarts it, or gives EINTR if a handler does run
        return TRAP_CALL_WAITED;
    }
    return was_endless_read_cut_short(trap, &call) ? TRAP_CALL_CUT_SHORT : TRAP_CALL_DONE;
}
