// Usage: fail_call NUMBER TURN ERRNO COMMAND...
// Runs COMMAND, and fails the system call NUMBER when its threads make it for the TURNth time; the
// file "injected" then appears. With TURN 0, it lists each call's number in the file "calls".
//
// It counts only calls from libc, from the fcntl() on with which sps begins: those of the loader
// and of sanitizers are not the program's. The tracer then leaves, as LeakSanitizer needs its
// place.
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define REGISTER(name) offsetof(struct user, regs.name)

struct injection {
    unsigned long number;
    long turn;
    long error;
    pid_t pid;
    bool has_execed;
    unsigned long libc_start;
    unsigned long libc_end;
    /** The thread that is in the call. */
    pid_t victim;
    int list;
};

static void find_libc(struct injection *injection)
{
    char line[4096];
    snprintf(line, sizeof line, "/proc/%d/maps", injection->pid);
    FILE *maps = fopen(line, "re");
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        if (strstr(line, "/libc.so") && strstr(line, " r-xp ")) {
            injection->libc_start = strtoul(line, &rest, 16);
            injection->libc_end = strtoul(rest + 1, NULL, 16);
        }
    }
    if (maps)
        fclose(maps);
}

static void on_call(struct injection *injection, pid_t tid)
{
    struct __ptrace_syscall_info call = { 0 };
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
    if (tid == injection->victim) {
        ptrace(PTRACE_POKEUSER, tid, REGISTER(rax), -injection->error);
        exit(0);
    }
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY || injection->victim)
        return;
    if (!injection->libc_end && call.entry.nr != SYS_fcntl)
        return;
    if (!injection->libc_end)
        find_libc(injection);
    if (call.instruction_pointer < injection->libc_start ||
        call.instruction_pointer >= injection->libc_end) {
        if (call.entry.nr == SYS_prctl && call.entry.args[0] == PR_GET_DUMPABLE)
            exit(0); // the search for leaks begins
    } else if (!injection->turn) {
        dprintf(injection->list, "%d\n", (int)call.entry.nr);
    } else if (call.entry.nr == injection->number && --injection->turn == 0) {
        close(creat("injected", 0666));
        injection->victim = tid;
        if (call.entry.nr != SYS_close) // it frees the descriptor even where it fails
            ptrace(PTRACE_POKEUSER, tid, REGISTER(orig_rax), -1L);
    }
}

_Noreturn static void trace(struct injection *injection)
{
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        int event = status >> 16;
        long signal = event ? 0 : WSTOPSIG(status);
        injection->has_execed |= event == PTRACE_EVENT_EXEC;
        if (!WIFSTOPPED(status))
            continue;
        if (signal == SYSCALL_STOP)
            on_call(injection, tid);
        ptrace(injection->has_execed ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL,
               signal == SYSCALL_STOP ? 0 : signal);
    }
    exit(0);
}

int main(int argc, char **argv)
{
    int seized[2];
    if (argc < 5 || pipe2(seized, O_CLOEXEC))
        return 2;
    struct injection injection = { strtoul(argv[1], NULL, 10), strtol(argv[2], NULL, 10),
                                   strtol(argv[3], NULL, 10), .pid = getpid() };
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    // The tracer is no child of the command's.
    if (fork() == 0) {
        if (fork() != 0)
            _exit(0);
        injection.list = injection.turn ? -1 : creat("calls", 0666);
        if (ptrace(PTRACE_SEIZE, injection.pid, NULL,
                   (long)(PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)) ||
            write(seized[1], "", 1) != 1)
            err(2, "cannot trace");
        trace(&injection);
    }
    wait(NULL);
    close(seized[1]);
    char byte;
    if (read(seized[0], &byte, 1) != 1)
        return 2;
    execvp(argv[4], argv + 4);
    err(2, "%s", argv[4]);
}
