#include "source/system/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/file.h"

#define MAX_READS_A_CALL 128

static int read_link(const char *path, struct byte_vector *ret)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size < 0)
        return errno;
    vector_append(ret, target, (size_t)size);
    return 0;
}

static int list_folder(const char *path, struct byte_vector *ret)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));)
        vector_append(ret, entry->d_name, strlen(entry->d_name) + 1);
    int number = errno;
    closedir(folder);
    return number;
}

static int stat_path(const char *path, struct stat *ret)
{
    return fstatat(AT_FDCWD, path, ret, AT_NO_AUTOMOUNT) ? errno : 0;
}

static int stat_open(int fd, struct stat *ret)
{
    return fstat(fd, ret) ? errno : 0;
}

static int read_memory(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret)
{
    struct iovec ours = { buffer, size };
    struct iovec theirs = { (void *)avma, size }; // NOLINT(performance-no-int-to-ptr)
    ssize_t copied = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    if (copied < 0)
        return errno;
    *size_ret = (size_t)copied;
    return 0;
}

static int read_clock(clockid_t clock, uint64_t *ret)
{
    struct timespec time;
    if (clock_gettime(clock, &time))
        return errno;
    *ret = ns_from_timespec(time);
    return 0;
}

/** See sock_diag(7). */
static int read_socket_peer(uint64_t inode, uint64_t *ret)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = { { sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
                  { AF_UNIX, .udiag_ino = (uint32_t)inode, .udiag_show = UDIAG_SHOW_PEER,
                    .udiag_cookie = { UINT32_MAX, UINT32_MAX } } };
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct nlattr first;
        uint32_t value;
    } reply = { 0 };
    SCOPED(fd_guard) int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || send(fd, &request, sizeof request, 0) < 0 ||
        recv(fd, &reply, sizeof reply, MSG_DONTWAIT) < 0)
        return errno;
    if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || reply.first.nla_type != UNIX_DIAG_PEER)
        return ENOTCONN;
    *ret = reply.value;
    return 0;
}

const struct system_ops real_system = {
    .read_file = file_read,
    .read_link = read_link,
    .list_folder = list_folder,
    .stat = stat_path,
    .open = file_open_regular,
    .stat_open = stat_open,
    .read_memory = read_memory,
    .read_clock = read_clock,
    .read_socket_peer = read_socket_peer,
};

/** For each thread, so that a log of the recorder's questions has none of a source's among them. */
static _Thread_local const struct system_ops *current = &real_system;

void system_use(const struct system_ops *ops)
{
    current = ops;
}

int system_read_file(const char *path, size_t limit, struct byte_vector *ret)
{
    return current->read_file(path, limit, ret);
}

char *system_read_text(const char *format, ...)
{
    SCOPED(free_guard) char *path = FORMAT_ARGUMENTS(format);
    struct byte_vector text = { 0 };
    return text_of_read(current->read_file(path, SIZE_MAX, &text), &text);
}

char *system_read_link(const char *path)
{
    struct byte_vector text = { 0 };
    return text_of_read(current->read_link(path, &text), &text);
}

int system_list_folder(const char *path, struct byte_vector *ret)
{
    return current->list_folder(path, ret);
}

bool system_stat(const char *path, struct stat *ret)
{
    return !current->stat(path, ret);
}

bool system_has(const char *path)
{
    return system_stat(path, &(struct stat){ 0 });
}

struct error *system_open(const char *path, int *fd_ret)
{
    return current->open(path, fd_ret);
}

bool system_stat_open(int fd, struct stat *ret)
{
    errno = current->stat_open(fd, ret);
    return !errno;
}

size_t system_read_memory(pid_t tid, uint64_t avma, void *buffer, size_t size)
{
    size_t copied = 0;
    errno = current->read_memory(tid, avma, buffer, size, &copied);
    return copied;
}

/** Returns how many of the first reads are done. The last of them may be short. */
static size_t read_together(pid_t tid, struct memory_read *reads, size_t count)
{
    struct iovec ours[MAX_READS_A_CALL];
    struct iovec theirs[MAX_READS_A_CALL];
    count = MIN(count, MAX_READS_A_CALL);
    if (!count)
        return 0;
    for (size_t i = 0; i < count; i++) {
        ours[i] = (struct iovec){ reads[i].buffer, reads[i].size };
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        theirs[i] = (struct iovec){ (void *)reads[i].avma, reads[i].size };
    }
    ssize_t copied = process_vm_readv(tid, ours, count, theirs, count, 0);
    size_t left = (size_t)MAX(copied, 0);
    for (size_t i = 0; i < count; left -= reads[i++].size) {
        if (left < reads[i].size) {
            reads[i].size = left;
            return i + 1;
        }
    }
    return count;
}

void system_read_scattered(pid_t tid, struct memory_read *reads, size_t count)
{
    for (size_t done = 0; done < count;) {
        struct memory_read *next = &reads[done];
        if (current == &real_system) {
            done += read_together(tid, next, count - done);
        } else {
            next->size = system_read_memory(tid, next->avma, next->buffer, next->size);
            done++;
        }
    }
}

bool system_read_clock(clockid_t clock, uint64_t *ret)
{
    return !current->read_clock(clock, ret);
}

uint64_t system_clock(clockid_t clock)
{
    uint64_t time = 0;
    current->read_clock(clock, &time);
    return time;
}

uint64_t system_now(void)
{
    return system_clock(CLOCK_MONOTONIC);
}

uint64_t system_socket_peer(uint64_t inode)
{
    uint64_t peer = 0;
    current->read_socket_peer(inode, &peer);
    return peer;
}

int system_open_for_polling(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC);
}
