#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/vector.h"

struct error *file_open_regular(const char *path, int *fd_ret)
{
    // Opening a device can have effects, so look first; the path can change, so look again.
    struct stat status;
    if (stat(path, &status))
        return error_os(errno, "cannot open %s", path);
    if (S_ISREG(status.st_mode)) {
        SCOPED(fd_guard) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 || fstat(fd, &status))
            return error_os(errno, "cannot open %s", path);
        if (S_ISREG(status.st_mode)) {
            *fd_ret = take_fd(&fd);
            return NULL;
        }
    }
    return error_create("%s is not a regular file", path);
}

char *file_read_text(const char *path)
{
    SCOPED(fd_guard) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    SCOPED(vector_guard) VECTOR(char) text = { 0 };
    for (;;) {
        vector_reserve(&text, 4 * KIB);
        ssize_t size = read(fd, text.items + text.count, text.capacity - text.count);
        if (size == 0) {
            text.items[text.count] = '\0';
            return TAKE(text.items);
        }
        if (size > 0)
            text.count += (size_t)size;
        else if (errno != EINTR)
            return NULL;
    }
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
