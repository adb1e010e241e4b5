// The bytes of a file that others may rewrite or cut short while sps reads it.
#pragma once

#include <sys/stat.h>

#include "base/cursor.h"
#include "base/error.h"

struct file_image {
    struct span bytes;
    /** The mapped file, or -1 where `bytes` is a copy on the heap. */
    int fd;
    /** When it was opened. Zeroed for an image that came from memory. */
    struct stat status;
    /** Of a mapped file's first and last bytes, which hold its build id and its sections' sizes. */
    uint64_t ends_hash;
    /** Where in the file `bytes` start. */
    uint64_t offset;
};

/** Opens a regular file. Bytes that are cut off later read as zeros instead of raising SIGBUS. */
MUST_CHECK struct error *file_image_open(const char *path, struct file_image *ret);
/** Likewise for a file that is open. It takes over `opened`. `path` is for messages. */
MUST_CHECK struct error *file_image_read(int opened, const char *path, struct file_image *ret);
/** Takes over `bytes`, from malloc(). */
struct file_image file_image_adopt(void *bytes, size_t size);
void file_image_deinit(struct file_image *image);

/** Leaves out the file's first `offset` bytes, which it must have. */
void file_image_skip(struct file_image *image, uint64_t offset);

static inline struct span file_image_whole(const struct file_image *image)
{
    if (!image->offset)
        return image->bytes;
    return (struct span){ image->bytes.data - image->offset, image->bytes.size + image->offset };
}

/** Whether the file was rewritten since, and not just touched, so that `bytes` can no longer be
 * trusted. */
bool file_image_is_spoiled(const struct file_image *image);
/** Whether `status` is of the same file, with the content that it had when it was opened. */
bool file_image_matches(const struct file_image *image, const struct stat *status);
