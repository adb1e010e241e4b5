// SPS_PROFILE=FOLDER: the flight recorder, with no command line.
//
// The first process of a family starts a helper, which follows all the others too. That writes a
// process's file when the process is gone, whatever ended it. But at an exit or a crash the process
// asks for its file and waits, so that whoever waits for the process finds the file there.
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <strings.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "libsps/helper.h"

/** "PID NAME FOLDER": tells the programs that come later of the helper. PID is 0 if it failed. */
#define FAMILY_VARIABLE "SPS_PROFILE_HELPER"

static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS };

static struct helper_address helper;
static bool is_recorded;

/** Shows the user what went wrong. Returns whether nothing did. */
static bool ask(struct helper_request request)
{
    struct helper_reply reply = { 0 };
    SCOPED(fd_guard) int connection = sps_helper_ask(&helper, &request, &reply);
    char message[1024];
    size_t size = MIN(reply.size, sizeof message);
    if (connection >= 0 && size && sps_helper_read(connection, message, size) == 0)
        (void)!write(STDERR_FILENO, message, size);
    return connection >= 0 && !reply.error;
}

static void on_dump_signal(int number)
{
    (void)number;
    int saved_errno = errno;
    fd_guard(&(int){ sps_helper_send(&helper, &(struct helper_request){ .kind = HELPER_DUMP }) });
    errno = saved_errno;
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    ask((struct helper_request){ .kind = HELPER_EXIT, .signal = (uint32_t)number });
    // It arrives when this handler returns, so a core shows the crash as it would have been.
    signal(number, SIG_DFL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info))
        raise(number);
}

/** A handler that the program sets later takes the place of ours. */
static void handle_if_unclaimed(int number, const struct sigaction *action)
{
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, action, NULL);
}

/** 0 for "none"; -1 for what is no signal that a user could send for this. */
static int parse_signal(const char *text)
{
    static const struct {
        const char *name;
        int number;
    } known[] = { { "none", 0 },       { "USR1", SIGUSR1 }, { "USR2", SIGUSR2 },
                  { "HUP", SIGHUP },   { "QUIT", SIGQUIT }, { "URG", SIGURG },
                  { "PROF", SIGPROF }, { "PWR", SIGPWR },   { "WINCH", SIGWINCH } };
    text += strncasecmp(text, "SIG", strlen("SIG")) == 0 ? strlen("SIG") : 0;
    bool is_real_time = strncasecmp(text, "RTMIN", strlen("RTMIN")) == 0;
    char *end;
    long number = strtol(text + (is_real_time ? strlen("RTMIN") : 0), &end, 10);
    number += is_real_time && number < NSIG ? SIGRTMIN : 0;
    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (strcasecmp(text, known[i].name) == 0 || (!*end && number == known[i].number))
            return known[i].number;
    return !*end && number >= SIGRTMIN && number <= SIGRTMAX ? (int)number : -1;
}

static void handle_signals(int dump_signal)
{
    if (dump_signal > 0)
        handle_if_unclaimed(dump_signal,
                            &(struct sigaction){ .sa_handler = on_dump_signal,
                                                 .sa_flags = SA_RESTART | SA_ONSTACK });
    struct sigaction crash = { .sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK };
    sigfillset(&crash.sa_mask);
    for (size_t i = 0; i < ARRAY_SIZE(crash_signals); i++)
        handle_if_unclaimed(crash_signals[i], &crash);
}

/** Whether an ancestor has seen to this folder, well or not. */
static bool join_family(const char *folder)
{
    const char *text = getenv(FAMILY_VARIABLE);
    char *name;
    helper.pid = (int32_t)strtol(text ? text : "", &name, 10);
    const char *end = *name == ' ' ? strchr(++name, ' ') : NULL;
    if (!end || strcmp(end + 1, folder) != 0)
        return false;
    snprintf(helper.name, sizeof helper.name, "%.*s", (int)(end - name), name);
    is_recorded = helper.pid && ask((struct helper_request){ .kind = HELPER_JOIN });
    if (is_recorded)
        sps_helper_allow_tracing(&helper);
    return is_recorded || !helper.pid;
}

static bool start_helper(void)
{
    int result = sps_helper_spawn(HELPER_FLIGHT, &helper);
    if (result) {
        dprintf(STDERR_FILENO,
                "sps: SPS_PROFILE: cannot run sps: %s\n"
                "     Put it into PATH, or its path into SPS_HELPER.\n",
                strerror(-result));
        return false;
    }
    sps_helper_allow_tracing(&helper);
    return ask((struct helper_request){ .kind = HELPER_BEGIN });
}

static void found_family(const char *folder, int dump_signal)
{
    if (dump_signal < 0)
        dprintf(STDERR_FILENO, "sps: SPS_PROFILE_SIGNAL is none of USR1, USR2, HUP, QUIT, URG, "
                               "PROF, PWR, WINCH, RTMIN+N and none\n");
    is_recorded = start_helper();
    char *text;
    if (asprintf(&text, "%d %s %s", is_recorded ? helper.pid : 0, helper.name, folder) < 0)
        return;
    setenv(FAMILY_VARIABLE, text, 1);
    free(text);
}

/** After the memory for markers has been made. Its name lets a static link ask for this file. */
__attribute__((constructor(102))) void sps_flight_begin_(void);

void sps_flight_begin_(void)
{
    const char *folder = secure_getenv("SPS_PROFILE");
    if (!folder || !*folder)
        return;
    int saved_errno = errno;
    const char *chosen = getenv("SPS_PROFILE_SIGNAL");
    int dump_signal = chosen && *chosen ? parse_signal(chosen) : SIGUSR2;
    if (!join_family(folder))
        found_family(folder, dump_signal);
    if (is_recorded)
        handle_signals(dump_signal);
    errno = saved_errno;
}

__attribute__((destructor(102))) static void sps_flight_end_(void)
{
    if (is_recorded)
        ask((struct helper_request){ .kind = HELPER_EXIT });
}
