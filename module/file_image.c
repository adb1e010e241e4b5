#include "module/file_image.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/mapped_files.h"

// A copy outlives `cp new old`, which rewrites a file in place. Larger files cost too much to copy.
#define LARGEST_COPY (128 * KIB)
#define HEAD_SIZE (16 * KIB)
// The names of symbols come last in a file, and a build id doesn't cover them.
#define TAIL_SIZE LARGEST_COPY

static uint64_t hash_ends(struct span bytes)
{
    return hash_combine(hash_bytes(bytes.data, HEAD_SIZE),
                        hash_bytes(bytes.data + bytes.size - TAIL_SIZE, TAIL_SIZE));
}

/** With a page of zeros after the file, which ends a string whose own end was overwritten. */
static size_t mapped_size(size_t file_size)
{
    return file_size + (size_t)getpagesize();
}

/** NULL, with errno set, on failure. */
static void *map_file(int fd, size_t size)
{
    void *start = mmap(NULL, mapped_size(size), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) != MAP_FAILED)
        return start;
    munmap(start, mapped_size(size));
    return NULL;
}

struct error *file_image_open(const char *path, struct file_image *ret)
{
    int fd = -1;
    return file_open_regular(path, &fd) ?: file_image_read(fd, path, ret);
}

struct error *file_image_read(int opened, const char *path, struct file_image *ret)
{
    SCOPED(fd_guard) int fd = opened;
    struct stat status;
    if (fstat(fd, &status))
        return error_os(errno, "cannot read %s", path);
    size_t size = (size_t)status.st_size;

    if (size <= LARGEST_COPY) {
        SCOPED(free_guard) void *copy = xmalloc(size);
        ssize_t copied = pread(fd, copy, size, 0);
        if (copied < 0)
            return error_os(errno, "cannot read %s", path);
        *ret = (struct file_image){ { TAKE(copy), (size_t)copied }, -1, .status = status };
        return NULL;
    }

    survive_files_cut_short();
    void *mapped = map_file(fd, size);
    if (!mapped)
        return error_os(errno, "cannot map %s", path);
    struct span bytes = { mapped, size };
    *ret = (struct file_image){ bytes, take_fd(&fd), status, .ends_hash = hash_ends(bytes) };
    return NULL;
}

struct file_image file_image_adopt(void *bytes, size_t size)
{
    return (struct file_image){ .bytes = { bytes, size }, .fd = -1 };
}

void file_image_deinit(struct file_image *image)
{
    struct span whole = file_image_whole(image);
    if (image->fd < 0) {
        free((void *)whole.data);
    } else {
        munmap((void *)whole.data, mapped_size(whole.size));
        close(image->fd);
    }
    *image = file_image_adopt(NULL, 0);
}

void file_image_skip(struct file_image *image, uint64_t offset)
{
    image->offset += offset;
    image->bytes = (struct span){ image->bytes.data + offset, image->bytes.size - offset };
}

bool file_image_matches(const struct file_image *image, const struct stat *status)
{
    // Anyone can set the time of modification, as `cp -p` and reproducible builds do.
    const struct stat *opened = &image->status;
    return is_same_inode(status, opened) && status->st_size == opened->st_size &&
           ns_from_timespec(status->st_mtim) == ns_from_timespec(opened->st_mtim) &&
           ns_from_timespec(status->st_ctim) == ns_from_timespec(opened->st_ctim);
}

bool file_image_is_spoiled(const struct file_image *image)
{
    struct stat status;
    if (image->fd < 0 || (fstat(image->fd, &status) == 0 && file_image_matches(image, &status)))
        return false;
    return lseek(image->fd, 0, SEEK_END) != image->status.st_size ||
           hash_ends(file_image_whole(image)) != image->ends_hash;
}
