#include "session/launch.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

static const int raised_limits[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };

static struct {
    sigset_t blocked;
    sigset_t ignored;
    struct rlimit limits[ARRAY_SIZE(raised_limits)];
    bool has_limits;
} inheritance;

bool signal_is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void launch_save_inheritance(void)
{
    sigprocmask(SIG_SETMASK, NULL, &inheritance.blocked);
    sigemptyset(&inheritance.ignored);
    for (int number = 1; number < NSIG; number++)
        if (signal_is_ignored(number))
            sigaddset(&inheritance.ignored, number);
    inheritance.has_limits = true;
    for (size_t i = 0; i < ARRAY_SIZE(raised_limits); i++)
        inheritance.has_limits &= getrlimit(raised_limits[i], &inheritance.limits[i]) == 0;
}

void launch_raise_own_limits(void)
{
    for (size_t i = 0; inheritance.has_limits && i < ARRAY_SIZE(raised_limits); i++) {
        rlim_t most = inheritance.limits[i].rlim_max;
        setrlimit(raised_limits[i], &(struct rlimit){ most, most });
    }
}

void survive_failed_writes(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void restore_inheritance(void)
{
    for (size_t i = 0; inheritance.has_limits && i < ARRAY_SIZE(raised_limits); i++)
        setrlimit(raised_limits[i], &inheritance.limits[i]);
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inheritance.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &inheritance.blocked, NULL);
}

static int exec_status(int number)
{
    return number == ENOENT || number == ENOTDIR ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

_Noreturn static void run_child(char *const *command, const int *streams, int socket)
{
    for (int fd = 0; streams && fd <= STDERR_FILENO; fd++)
        dup2(streams[fd], fd);
    restore_inheritance();
    char go;
    if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) != 1)
        _exit(STATUS_CANNOT_RUN);
    execvp(command[0], command);
    int number = errno;
    send(socket, &number, sizeof number, MSG_NOSIGNAL);
    _exit(exec_status(number));
}

struct error *launch_hold(char *const *command, const int *streams, struct launch *ret)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
        return error_os(errno, "cannot start %s", command[0]);
    SCOPED(fd_guard) int ours = sockets[0];
    SCOPED(fd_guard) int theirs = sockets[1];
    // Where SIGCHLD is ignored, the kernel throws exit statuses away.
    if (signal_is_ignored(SIGCHLD))
        signal(SIGCHLD, SIG_DFL);

    pid_t pid = fork();
    if (pid < 0)
        return error_advise(error_os(errno, "cannot start %s", command[0]),
                            "Check the limit on processes: ulimit -u");
    if (pid == 0) {
        close(ours);
        run_child(command, streams, theirs);
    }
    *ret = (struct launch){ pid, take_fd(&ours) };
    return NULL;
}

static struct error *exec_error(const char *program, int number)
{
    bool is_path = strchr(program, '/');
    if (number == ENOENT && !is_path)
        return error_advise(error_create("cannot run %s: command not found", program),
                            "Check its name and PATH; a program in this folder is ./%s", program);
    struct error *error = error_os(number, "cannot run %s", program);
    if (number == ENOENT && access(program, F_OK) == 0)
        return error_advise(error, "The file is there, but its interpreter or loader is not.");
    return error_advise(error, number == EACCES ? "Check that it is a file that you may execute."
                                                : "Check the path, and that it runs without sps.");
}

struct error *launch_release(struct launch *launch, const char *program, int *status_ret)
{
    SCOPED(fd_guard) int socket = take_fd(&launch->socket);
    // A child that a signal has killed by now has its status to tell of that.
    if (send(socket, "", 1, MSG_NOSIGNAL) < 0 && errno != EPIPE)
        return error_os(errno, "cannot start %s", program);
    // An exec that succeeds closes the other end.
    int number;
    if (TEMP_FAILURE_RETRY(read(socket, &number, sizeof number)) != sizeof number)
        return NULL;
    *status_ret = exec_status(number);
    return exec_error(program, number);
}

void launch_cancel(struct launch *launch)
{
    if (launch->socket >= 0)
        close(take_fd(&launch->socket));
    TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
    launch->pid = 0;
}

int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_KILLED_BY + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

int launch_end_alike(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        int number = WTERMSIG(wait_status);
        // A limit of 0 would not hold where cores go to a pipe.
        prctl(PR_SET_DUMPABLE, 0);
        signal(number, SIG_DFL);
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, number);
        sigprocmask(SIG_UNBLOCK, &set, NULL);
        raise(number); // the first process of a container lives on
    }
    return shell_status(wait_status);
}
