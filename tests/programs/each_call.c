// Usage: each_call alone|beside calm|signals MILLISECONDS
// Computes, and makes each system call that a stop or a signal can disturb, for that long each.
// It fails, naming the call, at the first result or timeout that is not as it should be.
// With "beside", a second thread makes the calls while the leader computes.
// With "signals", another process sends a stream of signals that this one ignores.
// It goes round again for as long as there is a file "hold".
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include "burn.h"

#define SIZE (512L << 10)
#define MESSAGES 32
#define TIMEOUT_MS 2
#define TIMEOUT (&(struct timespec){ 0, TIMEOUT_MS * 1000000L })
#define COUNT(array) (sizeof(array) / sizeof *(array))

static char bytes[SIZE];
static struct iovec halves[] = { { bytes, SIZE / 2 }, { bytes + SIZE / 2, SIZE / 2 } };
static struct mmsghdr messages[MESSAGES];
static int drained_pipe, drained_stream, drained_packets, fed_stream, fed_packets, roomy_pipe[2];
static int silent_socket, full_socket, listener, file, other_file, zeros;
static int empty_epoll, timer, timer_epoll, semaphore;
static aio_context_t aio;
static atomic_bool is_done;

static long now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

/** Returns in the parent. The child does `step` over and over, with rests, until the parent ends.
 */
static void start_peer(void (*step)(int), int argument)
{
    pid_t parent = getpid();
    if (fork())
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (; getppid() == parent; usleep(100))
        step(argument);
    _exit(0);
}

static void drain(int fd)
{
    if (read(fd, bytes, SIZE / 8) < 0)
        _exit(1);
}

static void feed(int fd)
{
    if (write(fd, bytes, SIZE / 8) < 0)
        _exit(1);
}

static void pester(int pid)
{
    static const int ignored[] = { SIGCHLD, SIGWINCH, SIGURG, SIGHUP };
    static unsigned turn;
    kill(pid, ignored[turn++ % COUNT(ignored)]);
}

static int socket_with_peer(int type, void (*step)(int))
{
    int pair[2];
    socketpair(AF_UNIX, type, 0, pair);
    if (step)
        start_peer(step, pair[1]);
    return pair[0];
}

static int with_timeouts(int fd)
{
    struct timeval timeout = { 0, TIMEOUT_MS * 1000L };
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    return fd;
}

static void remove_semaphore(void)
{
    semctl(semaphore, 0, IPC_RMID);
}

static void set_up(void)
{
    int ends[2];
    if (pipe(ends) || pipe(roomy_pipe) || fcntl(roomy_pipe[1], F_SETPIPE_SZ, SIZE) < 0)
        err(2, "pipe");
    start_peer(drain, ends[0]);
    drained_pipe = ends[1];
    drained_stream = socket_with_peer(SOCK_STREAM, drain);
    drained_packets = socket_with_peer(SOCK_SEQPACKET, drain);
    fed_stream = socket_with_peer(SOCK_STREAM, feed);
    fed_packets = socket_with_peer(SOCK_SEQPACKET, feed);
    silent_socket = with_timeouts(socket_with_peer(SOCK_STREAM, NULL));
    full_socket = with_timeouts(socket_with_peer(SOCK_STREAM, NULL));
    while (send(full_socket, bytes, SIZE, MSG_DONTWAIT) > 0)
        continue;
    listener = with_timeouts(socket(AF_UNIX, SOCK_STREAM, 0));
    if (bind(listener, &(struct sockaddr){ .sa_family = AF_UNIX }, sizeof(sa_family_t)) ||
        listen(listener, 1))
        err(2, "listen");
    file = memfd_create("file", 0);
    other_file = memfd_create("other", 0);
    if (write(file, bytes, SIZE) != SIZE || syscall(SYS_io_setup, 1, &aio))
        err(2, "files");
    zeros = open("/dev/zero", O_RDONLY);
    empty_epoll = epoll_create1(0);
    timer_epoll = epoll_create1(0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    epoll_ctl(timer_epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){ .events = EPOLLIN });
    semaphore = semget(IPC_PRIVATE, 1, 0600);
    atexit(remove_semaphore);
    static struct iovec packet = { bytes, SIZE / MESSAGES };
    for (size_t i = 0; i < MESSAGES; i++)
        messages[i].msg_hdr = (struct msghdr){ .msg_iov = &packet, .msg_iovlen = 1 };
}

static int armed(int fd)
{
    timerfd_settime(timer, 0, &(struct itimerspec){ .it_value = *TIMEOUT }, NULL);
    return fd;
}

static long splice_through_pipe(void)
{
    long moved = splice(file, &(off_t){ 0 }, roomy_pipe[1], NULL, SIZE, 0);
    return moved == SIZE ? splice(roomy_pipe[0], NULL, other_file, &(off_t){ 0 }, SIZE, 0) : moved;
}

#define EVENT (&(struct epoll_event){ 0 })
#define NO_SIGNALS (&(sigset_t){ 0 })
#define MESSAGE (&(struct msghdr){ .msg_iov = halves, .msg_iovlen = 2 })

// Each with what it returns alone; an errno is negated.
#define TRANSFERS(X)                                                                               \
    X(write, write(drained_pipe, bytes, SIZE), SIZE)                                               \
    X(writev, writev(drained_pipe, halves, 2), SIZE)                                               \
    X(send, send(drained_stream, bytes, SIZE, 0), SIZE)                                            \
    X(sendmsg, sendmsg(drained_stream, MESSAGE, 0), SIZE)                                          \
    X(sendmmsg, sendmmsg(drained_packets, messages, MESSAGES, 0), MESSAGES)                        \
    X(sendfile, sendfile(drained_stream, file, &(off_t){ 0 }, SIZE), SIZE)                         \
    X(splice, splice_through_pipe(), SIZE)                                                         \
    X(copy_file_range, copy_file_range(file, &(off_t){ 0 }, other_file, &(off_t){ 0 }, SIZE, 0),   \
      SIZE)                                                                                        \
    X(read, read(zeros, bytes, SIZE), SIZE)                                                        \
    X(readv, readv(zeros, halves, 2), SIZE)                                                        \
    X(getrandom, syscall(SYS_getrandom, bytes, SIZE, 0), SIZE)                                     \
    X(recv_all, recv(fed_stream, bytes, SIZE, MSG_WAITALL), SIZE)                                  \
    X(recvmsg_all, recvmsg(fed_stream, MESSAGE, MSG_WAITALL), SIZE)                                \
    X(recvmmsg, recvmmsg(fed_packets, messages, MESSAGES, 0, NULL), MESSAGES)
// The kernel resumes these by itself, towards the same deadline.
#define SLEEPS(X)                                                                                  \
    X(nanosleep, nanosleep(TIMEOUT, NULL), 0)                                                      \
    X(poll, poll(NULL, 0, TIMEOUT_MS), 0)                                                          \
    X(pselect, pselect(0, NULL, NULL, NULL, TIMEOUT, NULL), 0)                                     \
    X(futex, syscall(SYS_futex, &(int){ 0 }, FUTEX_WAIT_PRIVATE, 0, TIMEOUT), -ETIMEDOUT)          \
    X(read_timer, read(armed(timer), bytes, 8), 8)
#define WAITS(X)                                                                                   \
    X(epoll_for_ever, epoll_wait(armed(timer_epoll), EVENT, 1, -1), 1)                             \
    X(epoll_wait, epoll_wait(empty_epoll, EVENT, 1, TIMEOUT_MS), 0)                                \
    X(epoll_pwait, epoll_pwait(empty_epoll, EVENT, 1, TIMEOUT_MS, NO_SIGNALS), 0)                  \
    X(sigtimedwait, sigtimedwait(NO_SIGNALS, NULL, TIMEOUT), -EAGAIN)                              \
    X(semtimedop, semtimedop(semaphore, &(struct sembuf){ 0, -1, 0 }, 1, TIMEOUT), -EAGAIN)        \
    X(io_getevents, syscall(SYS_io_getevents, aio, 1, 1, bytes, TIMEOUT), 0)                       \
    X(recv_timeout, recv(silent_socket, bytes, 1, 0), -EAGAIN)                                     \
    X(send_timeout, send(full_socket, bytes, 1, 0), -EAGAIN)                                       \
    X(accept_timeout, accept(listener, NULL, NULL), -EAGAIN)

#define DEFINE(name, call, result)                                                                 \
    static long make_##name(void)                                                                  \
    {                                                                                              \
        return call;                                                                               \
    }
TRANSFERS(DEFINE)
SLEEPS(DEFINE)
WAITS(DEFINE)

#define CALL(name, call, result) { #name, make_##name, result, 0 },
#define WAIT(name, call, result) { #name, make_##name, result, 1 },
static const struct call {
    const char *name;
    long (*make)(void);
    long result;
    int waits_once;
} calls[] = { SLEEPS(CALL) WAITS(WAIT) TRANSFERS(CALL) };

static long times_blocked(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void check(const struct call *call)
{
    long blocks = times_blocked();
    long result = call->make();
    if (result < 0)
        result = -errno;
    if (result != call->result)
        errx(1, "%s returned %ld, not %ld", call->name, result, call->result);
    // A timeout that starts anew blocks again. A sample just before or after counts as a block too.
    if (call->waits_once && times_blocked() > blocks + 3)
        errx(1, "%s started anew", call->name);
}

static void *make_calls(void *ms)
{
    for (size_t i = 0; i < COUNT(calls) || access("hold", F_OK) == 0; i++)
        for (long end = now_us() + (long)ms * 1000; now_us() < end; check(&calls[i % COUNT(calls)]))
            burn(random() % 500000);
    is_done = 1;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    set_up();
    signal(SIGHUP, SIG_IGN);
    if (!strcmp(argv[2], "signals"))
        start_peer(pester, getpid());
    void *ms = (void *)strtol(argv[3], NULL, 10);
    pthread_t thread;
    if (!strcmp(argv[1], "alone"))
        make_calls(ms);
    else if (pthread_create(&thread, NULL, make_calls, ms))
        errx(2, "cannot start a thread");
    while (!is_done)
        burn(10000);
    return 0;
}
