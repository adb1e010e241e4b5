#include "source/system/permissions.h"

#include <sys/resource.h>

#include "base/linux_abi.h"
#include "source/system/procfs.h"

#define DEFAULT_MLOCK_KB 516

static bool in_first_user_namespace(void)
{
    SCOPED(free_guard) char *map = system_read_text("/proc/self/uid_map");
    return !map || strstr(map, " 4294967295\n");
}

static void read_status(struct permissions *permissions)
{
    SCOPED(free_guard) char *status = system_read_text("/proc/self/status");
    uint64_t held = in_first_user_namespace() ? procfs_field(status, "CapEff", 16, 0) : 0;
    permissions->cap_sys_admin = held >> CAP_SYS_ADMIN & 1;
    permissions->cap_perfmon = held >> CAP_PERFMON & 1 || permissions->cap_sys_admin;
    permissions->cap_ipc_lock = held >> CAP_IPC_LOCK & 1;
    permissions->cap_sys_ptrace = held >> CAP_SYS_PTRACE & 1;
    permissions->has_seccomp_filter = procfs_field(status, "Seccomp", 10, 0);
}

/** As perf_mmap() reckons: an allowance for each CPU, and RLIMIT_MEMLOCK on top. */
static size_t lockable_bytes(const struct permissions *permissions)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (permissions->cap_ipc_lock || permissions->paranoid == -1 || limit.rlim_cur > SIZE_MAX / 2)
        return SIZE_MAX;
    long allowance = procfs_number("/proc/sys/kernel/perf_event_mlock_kb", DEFAULT_MLOCK_KB);
    return (size_t)allowance * KIB * permissions->cpus + limit.rlim_cur;
}

struct permissions permissions_read(void)
{
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    struct permissions permissions = {
        .paranoid = procfs_number("/proc/sys/kernel/perf_event_paranoid", SETTING_ABSENT),
        .max_sample_rate =
            procfs_number("/proc/sys/kernel/perf_event_max_sample_rate", SETTING_ABSENT),
        .ptrace_scope = procfs_number("/proc/sys/kernel/yama/ptrace_scope", SETTING_ABSENT),
        .cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN),
        .descriptors = files.rlim_cur,
        .hard_descriptors = files.rlim_max,
    };
    read_status(&permissions);
    permissions.locked_bytes = lockable_bytes(&permissions);
    return permissions;
}
