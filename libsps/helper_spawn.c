// A child that has called exec always ends with a SIGCHLD, and shows in wait(). So the helper is
// started by a go-between, which is cloned with no such signal and never calls exec. That ends at
// once, and init adopts the helper. But a program that is pid 1 or a subreaper would adopt it
// itself: there the go-between stays, as the helper's parent.
//
// Both children share the program's memory, so that nothing is copied. They use raw system calls.
// Only a go-between that stays gets a copy: it keeps its privileges if the program drops them.
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/linux_abi.h"
#include "base/macros.h"
#include "libsps/helper.h"

#define STACK_SIZE (64 * KIB)

#ifdef __GLIBC__
// ThreadSanitizer takes a call of clone() for a fork. glibc exports it under this name too.
int bare_clone(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");
#else
#define bare_clone clone
#endif

struct spawn {
    _Alignas(16) char stacks[2][STACK_SIZE];
    char path[PATH_MAX];
    char pid[16];
    const char *arguments[5];
    const char **environment;
    int greeting_fd;
    bool stays;
    rlim_t descriptor_limit;
};

static int become_helper(void *argument)
{
    const struct spawn *spawn = argument;
    syscall(SYS_execve, spawn->path, spawn->arguments, spawn->environment);
    // A thread of the program may have forked meanwhile, so the end of the stream may never come.
    struct helper_address failure = { .pid = -errno };
    syscall(SYS_write, HELPER_GREETING_FD, &failure, sizeof failure);
    return 1;
}

static void drop_descriptors(const struct spawn *spawn)
{
    long greeting = syscall(SYS_fcntl, spawn->greeting_fd, F_DUPFD, HELPER_GREETING_FD + 1);
    for (int fd = 0; fd <= HELPER_GREETING_FD; fd++)
        syscall(SYS_close, fd);
    for (int fd = 0; fd < HELPER_GREETING_FD; fd++)
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    syscall(SYS_dup3, greeting, HELPER_GREETING_FD, 0);
    // Before Linux 5.9 this is slow, and is left to the helper where that will do.
    if (syscall(SYS_close_range, HELPER_GREETING_FD + 1, ~0U, 0) && spawn->stays)
        for (rlim_t fd = HELPER_GREETING_FD + 1; fd < spawn->descriptor_limit; fd++)
            syscall(SYS_close, fd);
}

static int go_between(void *argument)
{
    struct spawn *spawn = argument;
    static const uint64_t default_action[8];
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    syscall(SYS_setsid);
    drop_descriptors(spawn);
    int helper = bare_clone(become_helper, spawn->stacks[1] + STACK_SIZE,
                            CLONE_VM | CLONE_VFORK | SIGCHLD, spawn);
    if (spawn->stays && helper > 0) {
        syscall(SYS_prctl, PR_SET_NAME, "sps");
        syscall(SYS_close, HELPER_GREETING_FD);
        syscall(SYS_wait4, helper, NULL, 0, NULL);
    }
    syscall(SYS_exit, 0);
    __builtin_unreachable();
}

/** What is preloaded into the program, libsps for one, must stay out of the helper. */
static const char **copy_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    const char **copy = calloc(count + 1, sizeof *copy);
    for (size_t i = 0, kept = 0; copy && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0 &&
            strncmp(environ[i], "LD_AUDIT=", strlen("LD_AUDIT=")) != 0)
            copy[kept++] = environ[i];
    return copy;
}

static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

/** Returns the go-between's pid. */
static int start_go_between(struct spawn *spawn)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int pid = bare_clone(go_between, spawn->stacks[0] + STACK_SIZE,
                         spawn->stays ? 0 : CLONE_VM | CLONE_VFORK, spawn);
    int result = pid < 0 ? -errno : pid;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return result;
}

/** Reaps the go-between that stayed for an earlier helper. Calls of this never overlap. */
static void replace_staying(pid_t pid)
{
    static pid_t last_pid;
    if (last_pid)
        waitpid(last_pid, NULL, (int)__WCLONE | WNOHANG);
    last_pid = pid;
}

static int run_spawn(struct spawn *spawn, pid_t *pid_ret, struct helper_address *ret)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return -errno;
    SCOPED(fd_guard) int ours = sockets[0];
    spawn->greeting_fd = sockets[1];
    *pid_ret = start_go_between(spawn);
    close(sockets[1]);
    if (*pid_ret < 0)
        return *pid_ret;
    sps_helper_limit_patience(ours);
    int result = sps_helper_read(ours, ret, sizeof *ret);
    return result ? result : MIN(ret->pid, 0);
}

int sps_helper_spawn(const char *mode, struct helper_address *ret)
{
    if (getauxval(AT_SECURE))
        return -EPERM;
    struct spawn *spawn =
        mmap(NULL, sizeof *spawn, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (spawn == MAP_FAILED)
        return -errno;
    SCOPED(free_guard) const char **environment = spawn->environment = copy_environment();
    const char *arguments[] = { "sps", HELPER_OPTION, mode, spawn->pid, NULL };
    memcpy(spawn->arguments, arguments, sizeof arguments);
    snprintf(spawn->pid, sizeof spawn->pid, "%d", getpid());
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    spawn->descriptor_limit = limit.rlim_cur;
    spawn->stays = adopts_orphans();

    pid_t pid = 0;
    int result = environment ? sps_helper_find(spawn->path) : -ENOMEM;
    if (!result)
        result = run_spawn(spawn, &pid, ret);
    if (pid > 0 && spawn->stays)
        replace_staying(pid);
    else if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, (int)__WCLONE));
    munmap(spawn, sizeof *spawn);
    return result;
}
