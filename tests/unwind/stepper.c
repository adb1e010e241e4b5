#include "tests/unwind/stepper.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "tests/support/scratch.h"

#define STEPS_BETWEEN_SIGNALS 1009
#define INT3 0xcc

enum instruction {
    INSTRUCTION_OTHER,
    INSTRUCTION_CALL,
    INSTRUCTION_LEAVE, // a return, or an indirect jump, with which an exception lands
    INSTRUCTION_SYSCALL,
    INSTRUCTION_INT3,
};

static enum instruction classify(struct span code)
{
    struct cursor cursor = cursor_over(code);
    uint8_t opcode = cursor_u8(&cursor);
    while (opcode &&
           ((opcode & 0xf0) == 0x40 || strchr("\x2e\x3e\x64\x65\x66\x67\xf2\xf3", opcode)))
        opcode = cursor_u8(&cursor);
    uint8_t next = cursor_u8(&cursor);
    uint8_t extension = next >> 3 & 7;
    if (opcode == 0xe8 || (opcode == 0xff && extension == 2))
        return INSTRUCTION_CALL;
    if (opcode == 0xc3 || opcode == 0xc2 || (opcode == 0xff && extension == 4))
        return INSTRUCTION_LEAVE;
    if (opcode == 0x0f && next == 0x05)
        return INSTRUCTION_SYSCALL;
    return opcode == INT3 ? INSTRUCTION_INT3 : INSTRUCTION_OTHER;
}

struct span stepper_read(const struct stepper *stepper, uint64_t avma, void *buffer, size_t size)
{
    ssize_t got = pread(stepper->memory_fd, buffer, size, (off_t)avma);
    assert_return_code(got, errno);
    return (struct span){ buffer, (size_t)got };
}

/** Returns the signal that stopped the program, or 0 if it has exited. */
static int wait_for_stop(struct stepper *stepper)
{
    int status;
    assert_return_code(waitpid(stepper->pid, &status, 0), errno);
    if (!WIFSTOPPED(status)) {
        stepper->pid = 0;
        assert_int_equal(status, 0);
        return 0;
    }
    assert_return_code(ptrace(PTRACE_GETREGS, stepper->pid, 0, &stepper->registers), errno);
    return WSTOPSIG(status);
}

static int resume(struct stepper *stepper, enum __ptrace_request request, long signal)
{
    assert_return_code(ptrace(request, stepper->pid, 0, signal), errno);
    return wait_for_stop(stepper);
}

static void move_by(struct stepper *stepper, int bytes)
{
    stepper->registers.rip += bytes;
    assert_return_code(ptrace(PTRACE_SETREGS, stepper->pid, 0, &stepper->registers), errno);
}

static void run_to_entry(struct stepper *stepper)
{
    struct cursor auxv = cursor_over(read_bytes(textf("/proc/%d/auxv", stepper->pid)));
    while (cursor_left(&auxv) && cursor_u64(&auxv) != AT_ENTRY)
        cursor_u64(&auxv);
    uint64_t entry = cursor_u64(&auxv);
    long code = ptrace(PTRACE_PEEKTEXT, stepper->pid, entry, 0);
    ptrace(PTRACE_POKETEXT, stepper->pid, entry, (code & ~0xffL) | INT3);
    assert_int_equal(resume(stepper, PTRACE_CONT, 0), SIGTRAP);
    ptrace(PTRACE_POKETEXT, stepper->pid, entry, code);
    move_by(stepper, -1);
}

static void release_stepper(void *resource)
{
    struct stepper *stepper = resource;
    if (stepper->pid > 0) {
        kill(stepper->pid, SIGKILL);
        waitpid(stepper->pid, NULL, 0);
    }
    fd_guard(&stepper->memory_fd);
    vector_deinit(&stepper->callers);
    free(stepper);
}

/** Tracer and program take turns, which is several times as fast on one CPU. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

struct stepper *stepper_start(const char *program, bool skip_loader)
{
    stay_on_this_cpu();
    struct stepper *stepper = keep(xcalloc(1, sizeof *stepper), release_stepper);
    stepper->memory_fd = -1;
    stepper->pid = fork();
    assert_return_code(stepper->pid, errno);
    if (stepper->pid == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execle(program, program, NULL, (char *[]){ NULL });
        _exit(127);
    }
    assert_int_equal(wait_for_stop(stepper), SIGTRAP);
    ptrace(PTRACE_SETOPTIONS, stepper->pid, 0, PTRACE_O_EXITKILL);
    stepper->memory_fd = open(textf("/proc/%d/mem", stepper->pid), O_RDONLY | O_CLOEXEC);
    if (skip_loader)
        run_to_entry(stepper);
    return stepper;
}

static void push_return_address(struct stepper *stepper, enum caller_kind kind)
{
    struct caller caller = { .kind = kind, .slot = stepper->registers.rsp };
    stepper_read(stepper, caller.slot, &caller.avma, sizeof caller.avma);
    vector_push(&stepper->callers, caller);
}

static void pop_dead_callers(struct stepper *stepper)
{
    while (stepper->callers.count && vector_last(&stepper->callers).kind != CALLER_INTERRUPTED &&
           vector_last(&stepper->callers).slot < stepper->registers.rsp)
        stepper->callers.count--;
}

/** The stop at a handler's first instruction has this code, and the stop after a step has not. */
static bool entered_handler(const struct stepper *stepper)
{
    siginfo_t stop;
    assert_return_code(ptrace(PTRACE_GETSIGINFO, stepper->pid, 0, &stop), errno);
    return stop.si_code == SIGTRAP;
}

bool stepper_step(struct stepper *stepper)
{
    struct user_regs_struct before = stepper->registers;
    uint8_t code[16];
    enum instruction instruction = classify(stepper_read(stepper, before.rip, code, sizeof code));
    stepper->called_kernel = instruction == INSTRUCTION_SYSCALL || instruction == INSTRUCTION_INT3;
    if (instruction == INSTRUCTION_INT3) {
        move_by(stepper, 1);
        assert_int_equal(resume(stepper, PTRACE_CONT, 0), SIGTRAP);
        return true;
    }

    int signal = stepper->pending_signal;
    if (++stepper->steps % STEPS_BETWEEN_SIGNALS == 0 && !stepper->in_handler)
        signal = SIGURG;
    int stop = resume(stepper, PTRACE_SINGLESTEP, signal);
    stepper->pending_signal = stop == SIGTRAP ? 0 : stop;
    if (stop != SIGTRAP)
        return stop != 0;

    if (signal && entered_handler(stepper)) {
        vector_push(&stepper->callers, { .kind = CALLER_INTERRUPTED, .avma = before.rip });
        push_return_address(stepper, CALLER_TRAMPOLINE);
        stepper->in_handler = true;
        stepper->signals++;
    } else if (instruction == INSTRUCTION_CALL) {
        push_return_address(stepper, CALLER_CALLED);
    } else if (instruction == INSTRUCTION_LEAVE) {
        pop_dead_callers(stepper);
    } else if (instruction == INSTRUCTION_SYSCALL && before.rax == SYS_rt_sigreturn) {
        assert_int_equal(vector_last(&stepper->callers).avma, stepper->registers.rip);
        stepper->callers.count--;
        stepper->in_handler = false;
    }
    return true;
}
