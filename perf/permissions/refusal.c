#include "perf/permissions/refusal.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "source/system/procfs.h"

/** PF_KTHREAD has no field in the status of older kernels, but such a thread has no memory. */
static bool is_kernel_thread(const char *status)
{
    return status && procfs_field(status, "VmSize", 10, 0) == 0;
}

static struct error *with_number(struct error *error, int number)
{
    error->number = number;
    return error;
}

bool refusal_is_total(int number)
{
    return number == EACCES || number == EPERM || number == ENOSYS;
}

static struct error *explain_total_refusal(const struct permissions *permissions, int number)
{
    // A filter acts first, and answers EPERM or ENOSYS. The paranoia level answers EACCES.
    if (permissions->has_seccomp_filter && number != EACCES)
        return error_advise(error_create("a seccomp filter refuses perf events, as in a container"),
                            "Start the container with: docker run --cap-add PERFMON ...");
    if (number == ENOSYS)
        return error_advise(error_create("this kernel has no perf events"),
                            "Boot a kernel that was built with CONFIG_PERF_EVENTS.");
    if (is_refused_by_paranoia(permissions, number))
        return error_advise(
            error_create("perf events are refused: kernel.perf_event_paranoid is %ld",
                         permissions->paranoid),
            "Allow them with: sudo sysctl kernel.perf_event_paranoid=2");
    return error_advise(error_os(number, "a security policy refuses perf events"),
                        "Look for the denial of SELinux or AppArmor with: sudo dmesg");
}

struct error *refusal_of_perf(const struct permissions *permissions, const struct counter *counter,
                              int number)
{
    if (refusal_is_total(number))
        return with_number(explain_total_refusal(permissions, number), number);
    if (counter->type == PERF_TYPE_HARDWARE &&
        (number == ENOENT || number == EOPNOTSUPP || number == ENODEV))
        return error_advise(
            error_create("this machine has no hardware counter that can sample %s", counter->name),
            "Virtual machines often have none; use -e cpu-clock or -e page-faults.");
    return error_advise(error_os(number, "cannot open the event %s", counter->name),
                        "See what this machine allows with: sps doctor");
}

/** NULL if the thread is ours to inspect, as far as /proc shows. */
static struct error *explain_ownership(pid_t tid)
{
    SCOPED(free_guard) char *status = procfs_read("/proc/%d/status", tid);
    SCOPED(free_guard) char *path = xasprintf("/proc/%d/status", tid);
    uint64_t owner = procfs_field(status, "Uid", 10, getuid());
    struct stat file;
    if (!geteuid())
        return NULL;
    if (owner != getuid())
        return error_advise(
            error_create("process %d belongs to another user (uid %u)", tid, (unsigned)owner),
            "Run sps as that user, or with sudo.");
    // The kernel hands the files of a process that is not dumpable to root.
    if (!stat(path, &file) && file.st_uid != getuid())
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
    SCOPED(free_guard) char *status = procfs_read("/proc/%d/status", tid);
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

struct error *refusal_of_rate(const struct permissions *permissions, unsigned hz)
{
    return error_advise(
        error_create("%u Hz is above the kernel's limit of %ld", hz, permissions->max_sample_rate),
        "Use a lower -F, or: sudo sysctl kernel.perf_event_max_sample_rate=%u", hz);
}

struct error *refusal_of_cpus(const struct permissions *permissions, int number)
{
    if (may_watch_cpus(permissions))
        return error_advise(error_os(number, "cannot open events on whole CPUs"),
                            "See what this machine allows with: sps doctor");
    return error_advise(
        error_create("sampling whole CPUs takes privileges while kernel.perf_event_paranoid is %ld",
                     permissions->paranoid),
        "Run sps with sudo, or name your own processes with -p.");
}

static struct error *explain_plan(const struct plan_input *input, const struct plan *plan,
                                  enum plan_result result)
{
    size_t threads = plan->kind == PLAN_THREADS ? input->threads : 1;
    if (result == PLAN_NEEDS_DESCRIPTORS)
        return error_advise(error_create("perf events on %zu CPUs need %zu descriptors, and only "
                                         "%zu are free",
                                         input->cpus, threads * plan->events_per_thread,
                                         MAX(input->descriptors, plan->max_threads * input->cpus)),
                            "Raise the limit on open files (ulimit -n), or use --source ptrace.");
    return error_advise(
        error_create("cannot lock the %zu KiB of memory that the smallest rings need",
                     plan->locked_bytes / KIB),
        "End your other recordings, raise the limit (ulimit -l), or use a smaller "
        "--stack-bytes.");
}

struct error *refusal_of_plan(const struct plan_input *input, const struct plan *plan,
                              enum plan_result result)
{
    return with_number(explain_plan(input, plan, result), ENOBUFS);
}
