// Reads all that the recorder needs of a thread, while that stands still.
#pragma once

#include "runtime/python/frames.h"

/** For one thread. A zeroed one is ready. */
struct python_memo {
    struct walk_memo walk;
    uint64_t readings;
    /** After a reading that found no frames: so many more are made only if the stack has the loop.
     */
    uint32_t skips_left;
    /** The codes that findings have described lately: a part of the key, and how often. */
    uint32_t told[1024];
};

/** Appends the findings. `sample` has the thread's stack from `sp` on. */
void python_gather(const struct python *python, pid_t tid, const struct sample_event *sample,
                   uint64_t sp, struct python_memo *memo, struct byte_vector *ret);

/** Appends the found_code of what is at `avma` now, under whichever key that has. */
bool python_describe_code(const struct python_layout *layout, pid_t tid, uint64_t avma,
                          struct byte_vector *ret);
