#include "tests/support/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"

#define PATIENCE_NS (120 * NS_PER_SECOND)
#define SHORTEST_PAUSE_US 250
#define LONGEST_PAUSE_US 5000
#define NOBODY 65534
#define NEW_USERS 30000
#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

/** While jobs run as nobody: a folder with copies of the programs, which that user can read. */
static const char *nobodys_programs;

void pause_until(uint64_t *deadline, const char *what, const char *file, int line)
{
    uint64_t now = clock_now();
    if (!*deadline)
        *deadline = now + PATIENCE_NS;
    if (now > *deadline)
        fail_at(file, line, "gave up waiting for: %s", what);
    uint64_t waited_us = (now + PATIENCE_NS - *deadline) / 1000;
    usleep(MIN(SHORTEST_PAUSE_US + waited_us / 8, LONGEST_PAUSE_US));
}

void await_cpu_time(pid_t pid, uint64_t ms)
{
    clockid_t clock;
    assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
    uint64_t end = clock_read(clock) + ms * NS_PER_MS;
    wait_until(clock_read(clock) >= end);
}

static uid_t nobody = NOBODY;

static bool become_nobody(void)
{
    return setgroups(0, NULL) == 0 && setgid(nobody) == 0 && setuid(nobody) == 0;
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

_Noreturn static void execute(const struct job *job, const char *path)
{
    setsid();
    reset_signals();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(job->out_fd, STDOUT_FILENO);
    dup2(job->err_fd, STDERR_FILENO);
    setenv("PATH", path, 1);
    setenv("SRC", SOURCE_DIR "/tests/programs", 1);
    setenv("DEBUGINFOD_URLS", "", 1);
    if (nobodys_programs)
        setenv("HOME", scratch_path(), 1);
    if (!nobodys_programs || become_nobody())
        execl("/bin/sh", "sh", "-c", job->command, NULL);
    _exit(127);
}

static void end_job(void *resource)
{
    struct job *job = resource;
    // The job is reaped only here, so its id cannot have passed to another process.
    kill(job->pid, SIGKILL);
    kill(-job->pid, SIGKILL);
    waitpid(job->pid, NULL, 0);
    close(job->out_fd);
    close(job->err_fd);
    free(job);
}

static int create_capture(void)
{
    int fd = memfd_create("capture", MFD_CLOEXEC);
    assert_return_code(fd, errno);
    assert_return_code(fcntl(fd, F_SETFL, O_APPEND), errno);
    return fd;
}

static struct job *start(const char *command)
{
    scratch_path();
    const char *inherited = getenv("PATH");
    const char *path = nobodys_programs
                           ? textf("%s:" SYSTEM_PATH, nobodys_programs)
                           : textf(PROGRAM_DIR ":%s", inherited ? inherited : SYSTEM_PATH);
    struct job *job = xcalloc(1, sizeof *job);
    job->command = command;
    job->out_fd = create_capture();
    job->err_fd = create_capture();
    job->pid = fork();
    assert_return_code(job->pid, errno);
    if (job->pid == 0)
        execute(job, path);
    return keep(job, end_job);
}

#define START_FORMATTED(format)                                                                    \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *command = keep(xvasprintf(format, arguments), free);                                 \
        va_end(arguments);                                                                         \
        start(command);                                                                            \
    })

struct job *job_start(const char *format, ...)
{
    return START_FORMATTED(format);
}

const struct job *shell(const char *format, ...)
{
    return job_wait(START_FORMATTED(format));
}

const char *shell_ok(const char *format, ...)
{
    const struct job *job = job_wait(START_FORMATTED(format));
    assert_status(job, 0);
    return job->out;
}

/** The job's status, or -1 while it runs. */
static int peek_status(const struct job *job)
{
    siginfo_t end = { 0 };
    assert_return_code(waitid(P_PID, (id_t)job->pid, &end, WEXITED | WNOHANG | WNOWAIT), errno);
    if (!end.si_pid)
        return -1;
    return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}

bool job_is_running(const struct job *job)
{
    return peek_status(job) < 0;
}

const char *job_output(const struct job *job)
{
    return read_text(textf("/proc/self/fd/%d", job->out_fd));
}

const char *job_errors(const struct job *job)
{
    return read_text(textf("/proc/self/fd/%d", job->err_fd));
}

const struct job *job_wait(struct job *job)
{
    for (uint64_t deadline = 0; (job->status = peek_status(job)) < 0;)
        pause_until(&deadline, job->command, __FILE__, __LINE__);
    job->out = job_output(job);
    job->err = job_errors(job);
    assert_no_match(job->err, "[a-z]Sanitizer|: runtime error: ");
    return job;
}

void check_status(const struct job *job, int wanted, const char *file, int line)
{
    if (job->status != wanted)
        fail_at(file, line, "status %d, not %d, from: %s\n%s%s", job->status, wanted, job->command,
                job->out, job->err);
}

static void regain_privileges(void *unused)
{
    (void)unused;
    nobodys_programs = NULL;
}

static void drop_privileges(uid_t user)
{
    if (geteuid() != 0 || nobodys_programs)
        return;
    nobody = user;
    shell_ok("mkdir .bin && find '" PROGRAM_DIR "' -maxdepth 1 -type f -name 'sps*' -executable "
             "-exec install -t .bin {} + && chown -hR %u:%u .",
             user, user);
    nobodys_programs = textf("%s/.bin", scratch_path());
    keep(NULL, regain_privileges);
}

void shell_drop_privileges(void)
{
    drop_privileges(NOBODY);
}

void shell_become_new_user(void)
{
    drop_privileges(NOBODY - 1 - (uid_t)getpid() % NEW_USERS);
}
