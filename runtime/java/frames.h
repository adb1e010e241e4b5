// The profile's frames of all JVMs. Addresses with the same methods and lines share one.
#pragma once

#include "profile/memory/copier.h"

/** The paths of the modules of Java methods, and of the code that a JVM generates for itself. */
#define JAVA_MODULE "[java]"
#define JVM_MODULE "[jvm]"

/** A zeroed one is empty. */
struct java_frames {
    /** 0 until they are needed. */
    module_id methods;
    module_id stubs;
    /** For intern_named_frame(). */
    struct id_index index;
    /** Changes when the frames get new ids. */
    uint32_t generation;
};

void java_frames_deinit(struct java_frames *frames);
/** Keeps those that have been copied already. */
void java_frames_copy_rows(struct java_frames *frames, struct copier *copier);

/** `file` may be NULL. */
struct profile_place java_place(struct java_frames *frames, struct profile *profile,
                                const char *method, const char *file);
frame_id java_stub_frame(struct java_frames *frames, struct profile *profile, uint64_t avma,
                         const char *name);
