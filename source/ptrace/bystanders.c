#include "source/ptrace/bystanders.h"

#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "source/ptrace/registers.h"
#include "source/syscall_names.h"
#include "source/system/snapshot.h"

/** How long a thread that was woken may take to fetch its signal. */
#define LONGEST_FETCH_NS (100 * NS_PER_MS)
#define FEW_GUARDS 4
#define EPOLL_TIMEOUT 3 // its argument

enum call_kind {
    CALL_RESUMES,
    CALL_EPOLL,    // its timeout is a number, which can be lowered
    CALL_WAITS,    // `argument` points at a timeout, or is NULL
    CALL_READS,    // it resumes, unless it is on a socket with a timeout
    CALL_RECEIVES, // likewise, and `argument` has its flags
};

/** Any other call is taken to come to harm. signal(7) has the rules. */
static const struct known_call {
    const char *name;
    enum call_kind kind;
    int argument;
} known_calls[] = {
    { .name = "clock_nanosleep" },
    { .name = "fcntl" },
    { .name = "fdatasync" },
    { .name = "flock" },
    { .name = "fsync" },
    { .name = "futex" },
    { .name = "futex_time64" },
    { .name = "futex_waitv" },
    { .name = "mq_timedreceive" },
    { .name = "msgrcv" },
    { .name = "nanosleep" },
    { .name = "openat" },
    { .name = "pause" },
    { .name = "poll" },
    { .name = "ppoll" },
    { .name = "pselect6" },
    { .name = "restart_syscall" },
    { .name = "rt_sigsuspend" },
    { .name = "select" },
    { .name = "wait4" },
    { .name = "waitid" },
    { "epoll_pwait", CALL_EPOLL, EPOLL_TIMEOUT },
    { "epoll_wait", CALL_EPOLL, EPOLL_TIMEOUT },
    { "epoll_pwait2", CALL_WAITS, 3 },
    { "rt_sigtimedwait", CALL_WAITS, 2 },
    { "semtimedop", CALL_WAITS, 3 },
    { "accept", CALL_READS, 0 },
    { "accept4", CALL_READS, 0 },
    { "read", CALL_READS, 0 },
    { "readv", CALL_READS, 0 },
    { "recvfrom", CALL_RECEIVES, 3 },
    { "recvmsg", CALL_RECEIVES, 2 },
};

static const struct known_call *find_call(struct thread_id thread, const struct blocked_call *call)
{
    const char *name = syscall_name(snapshot_address_size(thread, call), (uint64_t)call->number);
    for (size_t i = 0; name && i < ARRAY_SIZE(known_calls); i++)
        if (!strcmp(name, known_calls[i].name))
            return &known_calls[i];
    return NULL;
}

static enum wake_risk risk_of_reading(pid_t pid, int fd)
{
    SCOPED(free_guard) char *path = procfs_path(pid, "fd/%d", fd);
    SCOPED(free_guard) char *target = system_read_link(path);
    if (target && !starts_with(target, "socket:"))
        return RISK_NONE;
    SCOPED(fd_guard) int process = (int)syscall(SYS_pidfd_open, pid, 0);
    SCOPED(fd_guard) int socket = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    struct timeval timeout;
    if (getsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){ sizeof timeout }))
        return RISK_MENDABLE; // a container may refuse us the socket, and few have a timeout
    return timeout.tv_sec || timeout.tv_usec ? RISK_HARM : RISK_NONE;
}

enum wake_risk wake_risk_of(struct thread_id thread, struct blocked_call *call_ret)
{
    SCOPED(free_guard) char *text = procfs_thread_text(thread, "syscall");
    if (!text || !procfs_parse_call(text, call_ret))
        return RISK_UNKNOWN;
    if (call_ret->number < 0)
        return RISK_NONE;
    const struct known_call *known = find_call(thread, call_ret);
    if (!known)
        return procfs_state(thread) == 'S' ? RISK_HARM : RISK_NONE; // no signal ends other sleeps
    uint64_t argument = call_ret->arguments[known->argument];
    switch (known->kind) {
    case CALL_RESUMES:
        return RISK_NONE;
    case CALL_EPOLL:
        return RISK_MENDABLE;
    case CALL_WAITS:
        return argument ? RISK_HARM : RISK_MENDABLE;
    case CALL_RECEIVES:
    case CALL_READS:
        break;
    }
    if (known->kind == CALL_RECEIVES && argument & MSG_WAITALL)
        return RISK_HARM;
    return risk_of_reading(thread.pid, (int)call_ret->arguments[0]);
}

static bool may_have_children(struct thread_id thread)
{
    SCOPED(vector_guard) struct u32_vector children = { 0 };
    return !procfs_list_children(thread, &children) || children.count;
}

static bool seize(struct guards *guards, pid_t pid, struct guard guard)
{
    // Signals are addressed to such a thread, so to trace it would only add to its risk.
    if (guard.tid == pid || may_have_children((struct thread_id){ pid, guard.tid }) ||
        ptrace(PTRACE_SEIZE, guard.tid, NULL, NULL))
        return false;
    guards->items[guards->count++] = guard;
    return true;
}

static bool post(struct guards *guards, pid_t pid, const struct bystander *bystander)
{
    struct thread_id thread = { pid, bystander->tid };
    struct guard guard = { .tid = thread.tid };
    enum wake_risk risk =
        bystander->habit == RISK_HARM ? RISK_HARM : wake_risk_of(thread, &guard.call);
    if (risk == RISK_MENDABLE) {
        bool has_run = procfs_run_counts(thread).cpu_ns != bystander->cpu_ns;
        guard.since = has_run ? clock_now() : bystander->since;
        return seize(guards, pid, guard);
    }
    if ((risk == RISK_UNKNOWN ? bystander->habit : risk) != RISK_NONE)
        return false;
    // It may move on to another call meanwhile. And as it takes a signal, we learn that they come.
    if (guards->count < FEW_GUARDS)
        seize(guards, pid, (struct guard){ .tid = thread.tid });
    return true;
}

bool guards_post(struct guards *guards, struct thread_id thread, uint64_t dropped_signals,
                 const struct bystanders *bystanders)
{
    // Only a thread's own write raises SIGPIPE.
    guards->dropped_signals = dropped_signals & ~SIGNAL_BIT(SIGPIPE);
    guards->count = 0;
    if (thread.tid == thread.pid && bystanders->spare_leader)
        return false;
    if (thread.tid != thread.pid)
        guards->dropped_signals &= SIGNAL_BIT(SIGCHLD);
    if (!bystanders->count ||
        (thread.tid != thread.pid && guards->dropped_signals && !may_have_children(thread)))
        guards->dropped_signals = 0;
    if (!guards->dropped_signals)
        return true;
    for (size_t i = 0; i < bystanders->count; i++)
        if (bystanders->items[i].tid != thread.tid &&
            (bystanders->rule_out_stops || !post(guards, thread.pid, &bystanders->items[i])))
            return false;
    return true;
}

static bool is_dropped(const struct guards *guards, int signal)
{
    return signal > 0 && signal < SIGRTMIN && guards->dropped_signals & SIGNAL_BIT(signal);
}

uint64_t pending_signals(pid_t stopped_tid)
{
    siginfo_t pending[8];
    uint64_t signals = 0;
    struct __ptrace_peeksiginfo_args range = { 0, PTRACE_PEEKSIGINFO_SHARED, ARRAY_SIZE(pending) };
    for (long count = ptrace(PTRACE_PEEKSIGINFO, stopped_tid, &range, pending); count-- > 0;)
        signals |= SIGNAL_BIT(pending[count].si_signo);
    return signals;
}

static uint64_t fourth_argument_of(const struct guard *guard)
{
    uint64_t argument = guard->call.arguments[EPOLL_TIMEOUT];
    const struct known_call *known =
        find_call((struct thread_id){ guard->tid, guard->tid }, &guard->call);
    if (!known || known->kind != CALL_EPOLL || (int)argument <= 0)
        return argument;
    return (uint32_t)argument - MIN((uint32_t)argument, (clock_now() - guard->since) / NS_PER_MS);
}

static bool mend(const struct guards *guards, const struct guard *guard)
{
    siginfo_t signal;
    struct registers registers;
    if (ptrace(PTRACE_GETSIGINFO, guard->tid, NULL, &signal) ||
        !is_dropped(guards, signal.si_signo) || !registers_read(&registers, guard->tid))
        return false;
    if (guard->since)
        registers_repeat_call(&registers, &guard->call, fourth_argument_of(guard));
    registers_rescue_call(&registers);
    return true; // it stays stopped until we exit, so that no second signal can reach it
}

size_t guards_mend(const struct guards *guards)
{
    size_t woken = 0;
    for (size_t i = 0; i < guards->count; i++)
        woken += mend(guards, &guards->items[i]);
    return woken;
}

uint64_t guards_await_signals(const struct guards *guards, pid_t stopped_tid)
{
    uint64_t seen = 0;
    for (uint64_t deadline = clock_now() + LONGEST_FETCH_NS;; sched_yield()) {
        uint64_t pending = pending_signals(stopped_tid);
        seen |= pending;
        if (!(pending & guards->dropped_signals) || guards_mend(guards) == guards->count ||
            clock_now() > deadline)
            return seen;
    }
}
