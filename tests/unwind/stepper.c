#include "tests/unwind/stepper.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "tests/support/scratch.h"

#define STEPS_BETWEEN_SIGNALS 1009

struct span stepper_read(const struct stepper *stepper, uint64_t avma, void *buffer, size_t size)
{
    ssize_t got = pread(stepper->memory_fd, buffer, size, (off_t)avma);
    assert_return_code(got, errno);
    return (struct span){ buffer, (size_t)got };
}

static void transfer_registers(struct stepper *stepper, enum __ptrace_request request)
{
    struct iovec set = { &stepper->registers, sizeof stepper->registers };
    assert_return_code(ptrace(request, stepper->pid, (long)NT_PRSTATUS, &set), errno);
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
    transfer_registers(stepper, PTRACE_GETREGSET);
    return WSTOPSIG(status);
}

static int resume(struct stepper *stepper, enum __ptrace_request request, long signal)
{
    assert_return_code(ptrace(request, stepper->pid, 0, signal), errno);
    return wait_for_stop(stepper);
}

static void move_by(struct stepper *stepper, int bytes)
{
    stepper->registers.PC += bytes;
    transfer_registers(stepper, PTRACE_SETREGSET);
}

static void run_to_entry(struct stepper *stepper)
{
    struct cursor auxv = cursor_over(read_bytes(textf("/proc/%d/auxv", stepper->pid)));
    while (cursor_left(&auxv) && cursor_u64(&auxv) != AT_ENTRY)
        cursor_u64(&auxv);
    uint64_t entry = cursor_u64(&auxv);
    long code = ptrace(PTRACE_PEEKTEXT, stepper->pid, entry, 0);
    ptrace(PTRACE_POKETEXT, stepper->pid, entry, (code & -(1L << 8 * TRAP_SIZE)) | TRAP);
    assert_int_equal(resume(stepper, PTRACE_CONT, 0), SIGTRAP);
    ptrace(PTRACE_POKETEXT, stepper->pid, entry, code);
    move_by(stepper, -TRAP_ADVANCE);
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
    struct caller caller = { .kind = kind, .slot = stepper->registers.SP };
    if (STEPPED_ARCH.link)
        caller.avma = registers_to_unwind(&stepper->registers).values[STEPPED_ARCH.link->column];
    else
        stepper_read(stepper, caller.slot, &caller.avma, sizeof caller.avma);
    vector_push(&stepper->callers, caller);
}

static void pop_dead_callers(struct stepper *stepper)
{
    while (stepper->callers.count && vector_last(&stepper->callers).kind != CALLER_INTERRUPTED &&
           vector_last(&stepper->callers).slot < stepper->registers.SP)
        stepper->callers.count--;
    if (STEPPED_ARCH.link) // the call that has ended pushed nothing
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
    enum instruction instruction = classify(stepper_read(stepper, before.PC, code, sizeof code));
    stepper->called_kernel = instruction == INSTRUCTION_SYSCALL || instruction == INSTRUCTION_TRAP;
    if (instruction == INSTRUCTION_TRAP) {
        move_by(stepper, TRAP_SIZE);
        assert_int_equal(resume(stepper, PTRACE_CONT, 0), SIGTRAP);
        move_by(stepper, TRAP_SIZE - TRAP_ADVANCE);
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
        vector_push(&stepper->callers, { .kind = CALLER_INTERRUPTED, .avma = before.PC });
        push_return_address(stepper, CALLER_TRAMPOLINE);
        stepper->in_handler = true;
        stepper->signals++;
    } else if (stepper->registers.PC == before.PC && stepper->registers.SP == before.SP) {
        return true; // it has stopped without running the instruction
    } else if (instruction == INSTRUCTION_CALL) {
        push_return_address(stepper, CALLER_CALLED);
    } else if (instruction == INSTRUCTION_LEAVE) {
        pop_dead_callers(stepper);
    } else if (instruction == INSTRUCTION_SYSCALL && before.CALL_NUMBER == SYS_rt_sigreturn) {
        assert_int_equal(vector_last(&stepper->callers).avma, stepper->registers.PC);
        stepper->callers.count--;
        stepper->in_handler = false;
    }
    return true;
}
