#include "libsps/marker_setup.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "libsps/sps.h"

/** Out of the way of programs that count on low descriptors, and of scripts that name round ones.
 */
#define LEAST_DESCRIPTOR 731
#define MAX_ANCESTORS 32

static const uint32_t nobody_listens;

const uint32_t *sps_listening_ = &nobody_listens;
struct marker_header *sps_marker_header;
struct marker_process *sps_marker_process;

static int create_file(void)
{
    // Passing this limit would raise SIGXFSZ.
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < MARKER_MEMORY_SIZE)
        return -1;
    SCOPED(fd_guard) int fd = memfd_create(MARKER_MEMORY_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, MARKER_MEMORY_SIZE) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
        marker_lock_hold(fd, MARKER_LOCK_PROGRAMS))
        return -1;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, LEAST_DESCRIPTOR);
    return moved >= 0 ? moved : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static bool map_memory(int fd)
{
    const int access = PROT_READ | PROT_WRITE;
    const size_t size = sizeof *sps_marker_process;
    void *process = mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (process == MAP_FAILED)
        return false;
    struct marker_header *header = madvise(process, size, MADV_WIPEONFORK)
                                       ? MAP_FAILED
                                       : mmap(NULL, MARKER_PAGE, access, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED) {
        munmap(process, size);
        return false;
    }
    madvise(header, MARKER_PAGE, MADV_DONTDUMP);
    sps_marker_process = process;
    sps_marker_header = header;
    sps_listening_ = (const uint32_t *)&header->listened_until;
    return true;
}

/** 0 if it has none that we can see. */
static pid_t parent_of(pid_t pid)
{
    if (pid == getpid())
        return getppid();
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    SCOPED(fd_guard) int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    text[MAX(size, 0)] = '\0';
    // "PID (NAME) STATE PPID ...", where the name can hold anything.
    const char *rest = strrchr(text, ')');
    return rest && strlen(rest) > strlen(") S") ? (pid_t)strtol(rest + strlen(") S"), NULL, 10) : 0;
}

/** Anyone can listen at any address, but markers are only for our own user and for root. */
static bool is_trusted(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || (peer.uid == geteuid() && !getauxval(AT_SECURE)));
}

static bool offer_to_recorder_of(pid_t pid, int fd)
{
    struct sockaddr_un address;
    socklen_t size = marker_socket_address(pid, &address);
    SCOPED(fd_guard)
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, size) ||
        !is_trusted(connection))
        return false;
    struct marker_offer offer;
    marker_offer_init(&offer);
    struct cmsghdr *control = CMSG_FIRSTHDR(&offer.message);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    control->cmsg_len = CMSG_LEN(sizeof fd);
    memcpy(CMSG_DATA(control), &fd, sizeof fd);
    return sendmsg(connection, &offer.message, MSG_NOSIGNAL) > 0;
}

static void announce(int fd)
{
    pid_t pid = getpid();
    for (int i = 0; i < MAX_ANCESTORS && pid > 0; i++, pid = parent_of(pid))
        if (offer_to_recorder_of(pid, fd))
            sps_marker_header->listened_until = marker_lease_from(clock_now());
    (void)!mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, (off_t)MARKER_BEACON_OFFSET(fd));
}

/** Before the program's own constructors, and before it can lock itself into a sandbox. */
__attribute__((constructor(101))) static void set_up(void)
{
    int saved_errno = errno;
    int fd = create_file();
    if (fd >= 0 && map_memory(fd))
        announce(fd);
    else
        fd_guard(&fd);
    errno = saved_errno;
}
