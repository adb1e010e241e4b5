#include <errno.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "base/cleanup.h"
#include "libsps/helper.h"

/** More than the helper itself waits for anything. */
#define PATIENCE_SECONDS 60

void sps_helper_allow_tracing(const struct helper_address *helper)
{
    prctl(PR_SET_PTRACER, (unsigned long)helper->pid);
}

void sps_helper_limit_patience(int connection)
{
    struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

int sps_helper_send(const struct helper_address *helper, const struct helper_request *request)
{
    SCOPED(fd_guard) int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -errno;
    sps_helper_limit_patience(connection);
    struct sockaddr_un address;
    socklen_t address_size = helper_socket_address(helper, &address);
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, address_size)) ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size))
        return -errno;
    // Anyone can listen at the address once it is free. A helper outside our namespace has pid 0.
    if (peer.pid && peer.pid != helper->pid)
        return -ECONNREFUSED;
    if (TEMP_FAILURE_RETRY(send(connection, request, sizeof *request, MSG_NOSIGNAL)) < 0)
        return -errno;
    return take_fd(&connection);
}

int sps_helper_read(int connection, void *ret, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(recv(connection, (char *)ret + done, size - done, 0));
        if (count <= 0)
            return count < 0 && errno == EAGAIN ? -ETIMEDOUT : -ECONNRESET;
        done += (size_t)count;
    }
    return 0;
}

int sps_helper_ask(const struct helper_address *helper, const struct helper_request *request,
                   struct helper_reply *ret)
{
    SCOPED(fd_guard) int connection = sps_helper_send(helper, request);
    int result = connection < 0 ? connection : sps_helper_read(connection, ret, sizeof *ret);
    return result ? result : take_fd(&connection);
}
