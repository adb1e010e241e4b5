// Where the names of a kernel's functions are.
#pragma once

#include <stdint.h>

#define KALLSYMS_PATH "/proc/kallsyms"

struct kernel_list {
    /** Of a file in the form of /proc/kallsyms; NULL if there is none. */
    char *path;
    /**
     * Each boot puts the kernel elsewhere. Unless the file is of the boot that was recorded, and
     * this is NULL: a symbol, and where it was then.
     */
    const char *anchor;
    uint64_t anchor_avma;
};
