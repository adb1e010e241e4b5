#include "session/wakeups.h"

#include "base/clock.h"

void wakeups_deinit(struct wakeups *wakeups)
{
    vector_deinit(&wakeups->watched);
}

void wakeups_reset(struct wakeups *wakeups, uint64_t longest_ns)
{
    wakeups->watched.count = 0;
    wakeups->deadline = clock_now() + longest_ns;
}

void wakeups_add(struct wakeups *wakeups, int fd)
{
    if (fd >= 0)
        vector_push(&wakeups->watched, { fd, POLLIN, 0 });
}

void wakeups_await(struct wakeups *wakeups)
{
    if (wakeups->wait) {
        wakeups->wait(wakeups->watched.items, wakeups->watched.count, wakeups->deadline);
        return;
    }
    uint64_t now = clock_now();
    struct timespec timeout = timespec_from_ns(wakeups->deadline - MIN(wakeups->deadline, now));
    ppoll(wakeups->watched.items, wakeups->watched.count, &timeout, NULL);
}

bool wakeups_has(const struct wakeups *wakeups, int fd)
{
    vector_for_each (each, &wakeups->watched)
        if (each->fd == fd)
            return each->revents;
    return false;
}
