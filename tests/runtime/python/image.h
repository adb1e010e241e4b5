// An image of a Python process has the few words of its memory that sps reads of one thread. With
// one, the reader is tested on a version that is not installed. See take_image.c.
#pragma once

#include "base/alloc.h"
#include "source/system/system.h"

/** An image is this, and then words. All other memory is zeros. */
struct image_header {
    uint64_t runtime_avma;
    uint64_t sp;
    uint64_t minor;
};

struct image_word {
    uint64_t avma;
    uint64_t value;
};

/**
 * Reads a thread of whichever system is in use. Gives a line for its name, and one for each frame
 * from the root on; "|" begins those that share a call of the loop. NULL if it can't be read.
 */
char *describe_python_thread(pid_t tid, struct image_header header);
/** Likewise for an image. */
char *describe_python_image(const void *bytes, size_t size);
