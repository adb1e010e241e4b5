#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/alloc.h"

/** The kernel would take an absolute link under another's root to start from ours. */
static int find_file(const char *path)
{
    int root_length = 0;
    if (sscanf(path, "/proc/%*[0-9]/root%n", &root_length) < 0 || !root_length)
        return open(path, O_PATH | O_CLOEXEC);
    SCOPED(free_guard) char *root = xstrndup(path, (size_t)root_length);
    return path_open_in_root(root, path + root_length);
}

/** Its files pass for regular ones, but reading one can block, take its data, or work a device. */
static bool is_kernel_interface(const struct statfs *system)
{
    return system->f_type == PROC_SUPER_MAGIC || system->f_type == SYSFS_MAGIC ||
           system->f_type == DEBUGFS_MAGIC || system->f_type == TRACEFS_MAGIC;
}

int file_reopen(int found, int flags)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", found);
    return open(path, flags | O_CLOEXEC | O_NOCTTY);
}

struct error *file_open_regular(const char *path, int *fd_ret)
{
    SCOPED(fd_guard) int found = find_file(path);
    struct stat status;
    struct statfs system;
    if (found < 0 || fstat(found, &status) || fstatfs(found, &system))
        return error_os(errno, "cannot open %s", path);
    if (!S_ISREG(status.st_mode) || is_kernel_interface(&system))
        return error_create("%s is not a regular file", path);
    // Without O_NONBLOCK, the holder of a lease could keep us waiting.
    int fd = file_reopen(found, O_RDONLY | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT) // there is no /proc, as in a chroot
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_os(errno, "cannot open %s", path);
    *fd_ret = fd;
    return NULL;
}

int file_read(const char *path, size_t limit, struct byte_vector *bytes)
{
    SCOPED(fd_guard) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    for (;;) {
        vector_reserve(bytes, 4 * KIB);
        ssize_t size =
            read(fd, bytes->items + bytes->count, MIN(bytes->capacity - bytes->count, limit));
        if (size == 0)
            return 0;
        if (size > 0) {
            bytes->count += (size_t)size;
            limit -= (size_t)size;
        } else if (errno != EINTR) {
            return errno;
        }
    }
}

char *text_of_read(int number, struct byte_vector *bytes)
{
    if (number)
        vector_deinit(bytes);
    else
        vector_push(bytes, '\0');
    errno = number;
    return (char *)bytes->items;
}

char *file_read_text(const char *path)
{
    struct byte_vector bytes = { 0 };
    return text_of_read(file_read(path, SIZE_MAX, &bytes), &bytes);
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}
