#include "source/live/refusal.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "source/system/procfs.h"

/** PF_KTHREAD has no field in the status of older kernels, but such a thread has no memory. */
static bool is_kernel_thread(const char *status)
{
    return status && procfs_field(status, "VmSize", 10, 0) == 0;
}

/** NULL if the thread is ours to inspect, as far as /proc shows. */
static struct error *explain_ownership(pid_t tid)
{
    SCOPED(free_guard) char *status = procfs_text(tid, "status");
    SCOPED(free_guard) char *path = procfs_path(tid, "status");
    uint64_t owner = procfs_field(status, "Uid", 10, getuid());
    struct stat file;
    if (!geteuid())
        return NULL;
    if (owner != getuid())
        return error_advise(
            error_create("process %d belongs to another user (uid %u)", tid, (unsigned)owner),
            "Run sps as that user, or with sudo.");
    // The kernel hands the files of a process that is not dumpable to root.
    if (system_stat(path, &file) && file.st_uid != getuid())
        return error_advise(
            error_create("process %d is protected: it is setuid, has capabilities, or is marked "
                         "as not dumpable",
                         tid),
            "Run sps with sudo.");
    return NULL;
}

struct error *refusal_of_target(pid_t tid, int number)
{
    struct error *error = NULL;
    if (number == EACCES || number == EPERM)
        error = explain_ownership(tid);
    if (error)
        return error;
    error = error_os(number, "cannot sample process %d", tid);
    if (number == EMFILE || number == ENFILE)
        return error_advise(error, "Raise the limit on open files (ulimit -n), or use -t TID.");
    if (number == ESRCH)
        return error_advise(error, "It has just exited; start it under sps: sps record -- COMMAND");
    return error_advise(error, "See what this machine allows with: sps doctor");
}

struct error *refusal_of_ptrace(const struct permissions *permissions, pid_t tid, int number)
{
    SCOPED(free_guard) char *status = procfs_text(tid, "status");
    unsigned tracer = (unsigned)procfs_field(status, "TracerPid", 10, 0);
    struct error *error = number == EPERM ? explain_ownership(tid) : refusal_of_target(tid, number);
    if (error)
        return error;
    if (tracer)
        return error_advise(error_create("process %d is already traced by %u", tid, tracer),
                            "Detach that debugger or profiler first.");
    if (is_kernel_thread(status))
        return error_advise(error_create("%d is a kernel thread, which ptrace cannot sample", tid),
                            "Use --source perf, as root.");
    if (permissions->ptrace_scope == 3)
        return error_advise(error_create("ptrace is turned off: kernel.yama.ptrace_scope is 3"),
                            "Only a reboot lowers it; allow perf events instead: sps doctor");
    if (permissions->ptrace_scope > 0 && !permissions->cap_sys_ptrace)
        return error_advise(error_create("cannot trace process %d: kernel.yama.ptrace_scope is %ld",
                                         tid, permissions->ptrace_scope),
                            "%s it with: sudo sysctl kernel.yama.ptrace_scope=0",
                            permissions->ptrace_scope == 1 ? "Start the program under sps, or allow"
                                                           : "Allow");
    return error_advise(error_os(number, "cannot trace process %d", tid),
                        "In a container, start it with: docker run --cap-add SYS_PTRACE ...");
}
