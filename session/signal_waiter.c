#include "session/signal_waiter.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/thread.h"

static void *await_signal(void *argument)
{
    struct signal_waiter *waiter = argument;
    TEMP_FAILURE_RETRY(sigwaitinfo(&waiter->signals, &waiter->kept));
    eventfd_write(waiter->fd, 1);
    return NULL;
}

int signal_waiter_arm(struct signal_waiter *waiter)
{
    if (waiter->is_armed)
        return waiter->fd;
    waiter->kept = (siginfo_t){ 0 };
    waiter->fd = eventfd(0, EFD_CLOEXEC);
    if (waiter->fd < 0)
        return -1;
    SCOPED(error_guard)
    struct error *error = thread_start("sps-signals", await_signal, waiter, &waiter->thread);
    waiter->is_armed = !error;
    if (error)
        close(waiter->fd);
    return error ? -1 : waiter->fd;
}

bool signal_waiter_disarm(struct signal_waiter *waiter, struct signalfd_siginfo *ret)
{
    if (!waiter->is_armed)
        return false;
    waiter->is_armed = false;
    pthread_sigqueue(waiter->thread, SIGUSR1, (union sigval){ .sival_ptr = waiter });
    pthread_join(waiter->thread, NULL);
    close(waiter->fd);
    const siginfo_t *kept = &waiter->kept;
    *ret = (struct signalfd_siginfo){ .ssi_signo = (uint32_t)kept->si_signo,
                                      .ssi_code = kept->si_code,
                                      .ssi_pid = (uint32_t)kept->si_pid,
                                      .ssi_ptr = (uintptr_t)kept->si_ptr };
    return kept->si_signo && !(kept->si_pid == getpid() && kept->si_ptr == waiter);
}
