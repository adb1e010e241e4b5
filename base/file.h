// Reading and writing whole files.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/path.h"
#include "base/vector.h"

/**
 * Opens a path that a target or a profile named. A FIFO, a device or a file of the kernel's is
 * refused unopened. What follows "/proc/PID/root/" stays within that root.
 */
MUST_CHECK struct error *file_open_regular(const char *path, int *fd_ret);
/** Opens for real the very file that the O_PATH descriptor `found` holds. -1 sets errno. */
int file_reopen(int found, int flags);

/** Appends at most `limit` bytes from the start of a file. Returns 0 or an errno. */
int file_read(const char *path, size_t limit, struct byte_vector *bytes);
/** Takes over the bytes of a read that ended with the errno `number`. NULL sets errno. */
char *text_of_read(int number, struct byte_vector *bytes);
/** The text of a small file, such as one in /proc. The caller frees it. NULL sets errno. */
char *file_read_text(const char *path);

/** Returns 0 or an errno. */
MUST_CHECK int file_write_all(int fd, const void *bytes, size_t size);
