// Turns findings into frames of the profile.
#pragma once

#include "base/id_index.h"
#include "base/map.h"
#include "profile/memory/copier.h"
#include "runtime/python/findings.h"
#include "runtime/python/layout.h"

/** The Python frames of all processes: one for each function and line. A zeroed one is empty. */
struct python_frames {
    /** 0 until it is needed. */
    module_id module;
    struct id_index index;
};

void python_frames_deinit(struct python_frames *frames);
/** Keeps the frames that have been copied already. */
void python_frames_copy_rows(struct python_frames *frames, struct copier *copier);

/** The code objects of one process. Start with a zeroed one, and set the first three fields. */
struct python_codes {
    struct profile *profile;
    struct python_frames *frames;
    const struct python_layout *layout;

    /** By key. */
    struct map known;
    /** By the hash of their path. */
    struct map outlines;
    size_t bytes;
};

/** For when the profile's frames have got new ids. */
void python_codes_forget_frames(struct python_codes *codes);
/** It can be used again. Code that still lives is then read anew. */
void python_codes_forget(struct python_codes *codes);

/** A frame of the profile, and its found_frame's anchor. */
struct anchored_frame {
    uint64_t anchor;
    frame_id frame;
};

struct anchored_frames {
    VECTOR_FIELDS(struct anchored_frame);
};

/**
 * Returns false unless it can name all frames. `tid` is of the live process, for code that no
 * findings have described, and for sources.
 */
bool python_codes_resolve(struct python_codes *codes, pid_t tid, struct span findings,
                          struct found_thread *thread_ret, struct anchored_frames *ret);
