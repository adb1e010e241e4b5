#include "source/ptrace/access.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "source/live/refusal.h"
#include "source/ptrace/catchers.h"
#include "source/system/remote_memory.h"

bool access_has_other_tracer(struct thread_id thread)
{
    SCOPED(free_guard)
    char *status = procfs_thread_text(thread, "status");
    pid_t tracer = (pid_t)procfs_field(status, "TracerPid", 10, 0);
    struct thread_stat stat;
    return tracer && procfs_stat((struct thread_id){ tracer, tracer }, &stat) &&
           strcmp(stat.name, CATCHER_NAME) != 0;
}

/** The errno with which PTRACE_SEIZE would fail, or 0. */
static int foresee_refusal(struct thread_id thread)
{
    // Only a filter has anything else to say about a thread that we don't trace.
    if (ptrace(PTRACE_GETEVENTMSG, thread.tid, NULL, &(unsigned long){ 0 }) && errno != ESRCH)
        return errno;
    // This takes the same rights. A thread of the kernel has no memory.
    if (!system_read_memory(thread.tid, 0, &(char){ 0 }, 1) && errno != EFAULT)
        return EPERM;
    return access_has_other_tracer(thread) ? EPERM : 0;
}

int access_refusal_of(const struct thread_ids *threads)
{
    vector_for_each (thread, threads) {
        int number = foresee_refusal(*thread);
        struct thread_stat stat;
        if (!number || (procfs_stat(*thread, &stat) && !stat.is_exiting))
            return number;
    }
    return ESRCH;
}

static struct error *check_scheduler_file(const char *path)
{
    SCOPED(free_guard) char *text = system_read_text("%s", path);
    if (!text && errno != ENOENT)
        return error_os(errno, "cannot read %s", path);
    // A kernel that keeps no counts may still have the file.
    if (!text || strcmp(text, "0 0 0\n") == 0)
        return error_advise(error_create("this kernel lacks /proc/PID/sched or schedstat, without "
                                         "which ptrace would disturb the target"),
                            "Allow perf events instead: see sps doctor");
    return NULL;
}

struct error *access_check(const struct targets *targets, const struct permissions *permissions)
{
    SCOPED(free_guard) char *status = system_read_text("/proc/self/status");
    if (!status && errno != ENOENT)
        return error_os(errno, "cannot read /proc/self/status");
    if (procfs_field(status, "Pid", 10, 0) != (uint64_t)getpid())
        return error_advise(error_create("/proc shows another pid namespace than that of sps"),
                            "Mount its own, as unshare --mount-proc does.");
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    int listing_error = targets_list(targets, &threads);
    if (listing_error)
        return refusal_of_target((pid_t)targets->pids.items[0], listing_error);
    pid_t checked = 0;
    vector_for_each (thread, &threads) {
        if (thread->pid == checked || !targets_is_named(targets, thread->pid) ||
            !targets_is_sampled(targets, *thread))
            continue;
        int number = foresee_refusal(*thread);
        struct thread_stat stat;
        if (!number)
            checked = thread->pid;
        else if (procfs_stat(*thread, &stat) && !stat.is_exiting)
            return refusal_of_ptrace(permissions, thread->tid, number);
    }
    return check_scheduler_file("/proc/self/sched") ?: check_scheduler_file("/proc/self/schedstat");
}
