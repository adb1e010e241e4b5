// What the libraries that sps preloads have in common.
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/** As sps knows them, which in a pid namespace is not as the thread does. */
static inline void find_own_ids(uint32_t *pid_ret, uint32_t *tid_ret)
{
    char link[64] = "", *rest;
    bool has_proc = readlink("/proc/thread-self", link, sizeof link - 1) > 0;
    *pid_ret = (uint32_t)strtoul(link, &rest, 10);
    *tid_ret = (uint32_t)strtoul(rest + strlen("/task/"), NULL, 10);
    if (!has_proc) {
        *pid_ret = (uint32_t)getpid();
        *tid_ret = (uint32_t)syscall(SYS_gettid);
    }
}

/** For a plugin that brought its C++ library along, out of the sight of RTLD_NEXT. */
static inline void *function_seen_from(void *code, const char *name)
{
    Dl_info info;
    void *plugin = dladdr(code, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!plugin)
        return NULL;
    void *function = dlsym(plugin, name);
    ((int (*)(void *))dlsym(RTLD_NEXT, "dlclose"))(plugin);
    return function;
}

/** AddressSanitizer refuses to start behind a preloaded library unless it is told to. */
#define ADMIT_ADDRESS_SANITIZER()                                                                  \
    EXPORTED const char *__asan_default_options(void);                                             \
    const char *__asan_default_options(void)                                                       \
    {                                                                                              \
        return "verify_asan_link_order=0";                                                         \
    }
