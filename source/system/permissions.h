// The settings and limits that decide what this user may profile. sps only ever reads them.
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/** For a setting that this kernel lacks or hides. */
#define SETTING_ABSENT LONG_MIN

struct permissions {
    long paranoid;
    long max_sample_rate;
    long ptrace_scope;
    bool has_seccomp_filter;
    /** In effect for the whole machine, not just in a user namespace. */
    bool cap_perfmon;
    bool cap_sys_admin;
    bool cap_ipc_lock;
    bool cap_sys_ptrace;
    size_t cpus;
    /** What rings may take in all, if no other recording of this user runs; or SIZE_MAX. */
    size_t locked_bytes;
    size_t descriptors;
    size_t hard_descriptors;
};

/** Whether the settings allow CPU-wide events. A security policy may still refuse them. */
static inline bool may_watch_cpus(const struct permissions *permissions)
{
    return permissions->cap_perfmon ||
           (permissions->paranoid <= 0 && permissions->paranoid != SETTING_ABSENT);
}

/** Whether the errno is from a level that Debian's patch adds, which CAP_PERFMON doesn't lift. */
static inline bool is_refused_by_paranoia(const struct permissions *permissions, int number)
{
    return number == EACCES && permissions->paranoid > 2 && !permissions->cap_sys_admin;
}

struct permissions permissions_read(void);
