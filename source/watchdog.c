#include "source/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define LONGEST_STOP_NS (200 * NS_PER_MS)

static bool has_terminal(void)
{
    SCOPED(fd_guard) int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd >= 0;
}

struct error *watchdog_init(struct watchdog *watchdog, bool shares_job)
{
    *watchdog = (struct watchdog){ 0 };
    if (shares_job && has_terminal())
        return NULL;
    static const int terminal_stops[] = { SIGTSTP, SIGTTIN, SIGTTOU };
    for (size_t i = 0; !shares_job && i < ARRAY_SIZE(terminal_stops); i++)
        signal(terminal_stops[i], SIG_IGN);

    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };
    if (timer_create(CLOCK_MONOTONIC, &event, &watchdog->timer))
        return error_advise(error_os(errno, "cannot create a timer"),
                            "Check the limit on pending signals: ulimit -i");
    watchdog->is_on = true;
    watchdog_feed(watchdog);
    return NULL;
}

void watchdog_deinit(struct watchdog *watchdog)
{
    if (watchdog->is_on)
        timer_delete(watchdog->timer);
    watchdog->is_on = false;
}

void watchdog_feed(const struct watchdog *watchdog)
{
    struct timespec wait = timespec_from_ns(LONGEST_STOP_NS);
    if (watchdog->is_on)
        timer_settime(watchdog->timer, 0, &(struct itimerspec){ wait, wait }, NULL);
}
