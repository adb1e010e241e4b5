// ELF images that come from memory. Each is empty where it can't be had.
#pragma once

#include <sys/types.h>

#include "base/address.h"
#include "module/file_image.h"

struct file_image memory_image_of_own_vdso(void);
struct file_image memory_image_of_range(pid_t tid, struct address_range avmas);

/**
 * Puts the file that is mapped at `avma` together again from its segments: for a library that was
 * deleted or upgraded. That gives its CFI and its exported names, but no section.
 */
struct file_image memory_image_of_file(pid_t tid, uint64_t avma);
