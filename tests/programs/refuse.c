// Usage: refuse perf|both|newer COMMAND...
// Runs COMMAND under a seccomp filter that fails perf_event_open(), and with "both" ptrace() too.
// With "newer", it fails the calls that Linux 4.18 lacks instead, as that does.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/** pidfd_send_signal(), of Linux 5.1. All later calls have higher numbers. */
#define FIRST_NEWER_CALL 424

static int refuse(unsigned short comparison, unsigned call, unsigned number)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | comparison | BPF_K, call, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | number),
    };
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){ sizeof code / sizeof *code, code });
}

int main(int argc, char **argv)
{
    if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        (!strcmp(argv[1], "newer") ? refuse(BPF_JGE, FIRST_NEWER_CALL, ENOSYS)
                                   : refuse(BPF_JEQ, SYS_perf_event_open, EPERM)) ||
        (!strcmp(argv[1], "both") && refuse(BPF_JEQ, SYS_ptrace, EPERM)))
        return 125;
    execvp(argv[2], argv + 2);
    return 127;
}
