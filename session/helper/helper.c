#include "session/helper/helper.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/linux_abi.h"
#include "base/text.h"
#include "session/launch.h"
#include "source/system/procfs.h"

#define IDLE_WAIT (250 * NS_PER_MS)
#define MAX_SILENT_CALLS 64
/** A caller that doesn't read its reply has been stopped. */
#define WRITE_PATIENCE_SECONDS 5

static bool greet(struct helper *helper)
{
    SCOPED(fd_guard) int greeting = HELPER_GREETING_FD;
    struct helper_address own = { .pid = getpid() };
    snprintf(own.name, sizeof own.name, "sps-helper-%d-%" PRIx64, own.pid, clock_now());
    struct sockaddr_un address;
    socklen_t size = helper_socket_address(&own, &address);
    helper->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (helper->listener < 0 || bind(helper->listener, (struct sockaddr *)&address, size) ||
        listen(helper->listener, SOMAXCONN))
        own.pid = -errno;
    return send(greeting, &own, sizeof own, MSG_NOSIGNAL) == sizeof own && own.pid > 0;
}

/** libsps leaves this to us where the kernel has no close_range(). */
static void close_inherited(void)
{
    SCOPED(vector_guard) struct u32_vector descriptors = { 0 };
    procfs_list_descriptors(&descriptors);
    vector_for_each (fd, &descriptors)
        if (*fd > HELPER_GREETING_FD)
            close((int)*fd);
}

/** It has the mask of the go-between, and whatever the program ignores. */
static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool helper_init(struct helper *helper, pid_t owner)
{
    close_inherited();
    reset_signals();
    launch_save_inheritance();
    *helper = (struct helper){ .owner = owner, .listener = -1 };
    helper->owner_fd = (int)syscall(SYS_pidfd_open, owner, 0);
    SCOPED(error_guard) struct error *error = interrupts_init(&helper->interrupts, false);
    return !error && greet(helper);
}

void helper_deinit(struct helper *helper)
{
    vector_deinit(&helper->silent_calls);
}

void helper_watch_calls(const struct helper *helper, struct wakeups *wakeups)
{
    wakeups_by(wakeups, clock_now() + IDLE_WAIT);
    wakeups_add(wakeups, helper->listener);
    vector_for_each (call, &helper->silent_calls)
        wakeups_add(wakeups, call->fd);
}

bool helper_await_call(struct helper *helper, struct call *ret)
{
    SCOPED(wakeups_deinit) struct wakeups wakeups = { 0 };
    do {
        wakeups_reset(&wakeups, IDLE_WAIT);
        wakeups_add(&wakeups, interrupts_watch(&helper->interrupts));
        wakeups_add(&wakeups, helper->owner_fd);
        helper_watch_calls(helper, &wakeups);
        wakeups_await(&wakeups);
        if (helper_owner_has_ended(helper) || interrupts_take(&helper->interrupts) == INTERRUPT_END)
            return false;
    } while (!helper_take_call(helper, ret));
    return true;
}

bool helper_owner_has_ended(const struct helper *helper)
{
    if (helper->owner_fd >= 0)
        return poll(&(struct pollfd){ helper->owner_fd, POLLIN, 0 }, 1, 0) > 0;
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    procfs_list_threads(helper->owner, &threads);
    vector_for_each (thread, &threads)
        if (procfs_state_is_alive(procfs_state(*thread)))
            return false;
    return true;
}

static bool accept_call(struct helper *helper)
{
    struct call call = { .fd = accept4(helper->listener, NULL, NULL, SOCK_CLOEXEC) };
    if (call.fd < 0)
        return false;
    struct ucred peer = { 0 };
    getsockopt(call.fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer });
    call.pid = peer.pid;
    struct timeval patience = { .tv_sec = WRITE_PATIENCE_SECONDS };
    setsockopt(call.fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (helper->silent_calls.count == MAX_SILENT_CALLS) {
        close(helper->silent_calls.items[0].fd);
        vector_erase(&helper->silent_calls, 0, 1);
    }
    vector_push(&helper->silent_calls, call);
    return true;
}

bool helper_take_call(struct helper *helper, struct call *ret)
{
    for (size_t i = 0; i < helper->silent_calls.count || accept_call(helper);) {
        i = MIN(i, helper->silent_calls.count - 1);
        *ret = helper->silent_calls.items[i];
        ssize_t size = recv(ret->fd, &ret->request, sizeof ret->request, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN) {
            i++;
            continue;
        }
        vector_erase(&helper->silent_calls, i, 1);
        if (size == sizeof ret->request)
            return true;
        close(ret->fd);
    }
    return false;
}

void call_answer(struct call *call, int number, uint64_t value, struct span bytes)
{
    SCOPED(fd_guard) int fd = take_fd(&call->fd);
    struct helper_reply reply = { .error = number, .value = value, .size = bytes.size };
    if (fd >= 0 && !file_write_all(fd, &reply, sizeof reply))
        (void)!file_write_all(fd, bytes.data, bytes.size);
}

void call_finish(struct call *call, struct error *error)
{
    SCOPED(error_guard) struct error *owned = error;
    SCOPED(free_guard) char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    if (call->warning)
        text_print_line(out, "sps: %s", call->warning);
    if (error)
        text_print_line(out, "sps: %s", error->message);
    if (error && error->advice)
        text_print_line(out, "     %s", error->advice);
    xclose_memstream(out, &text);
    call_answer(call, error ? error->number ?: EINVAL : 0, 0,
                (struct span){ (const uint8_t *)text, size });
}
