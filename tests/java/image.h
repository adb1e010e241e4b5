// An image of a JVM has samples of one thread, and the words of its memory that sps reads for them.
// With one, the reader is tested on a version that is not installed. See take_image.c.
#pragma once

#include "base/hash.h"
#include "source/system/system.h"
#include "unwind/walk.h"

/** An image is these, in order of address. All other memory is zeros. */
struct java_word {
    uint64_t avma;
    uint64_t value;
};

#define IMAGE_SAMPLES 32

/** It lies at SAMPLES_AVMA, where no process has memory. */
struct java_samples {
    uint64_t tid;
    struct java_sample {
        uint64_t registers[LUL_COLUMNS];
        uint64_t stack[128];
    } each[IMAGE_SAMPLES];
};

#define SAMPLES_AVMA (UINT64_C(1) << 60)

/** The word there has the address of a variable of the JVM's library. */
static inline uint64_t avma_of_symbol(const char *name)
{
    return 2 * SAMPLES_AVMA + (uint32_t)hash_bytes(name, strlen(name)) * sizeof(uint64_t);
}

/** Answers as the `read_memory` of a system. */
void java_image_read(struct span image, uint64_t avma, void *buffer, size_t size);

/**
 * Reads whichever system is in use. Gives a line for the thread's name, one for the counters that
 * were found, and one for each sample. NULL if the tables can't be read.
 */
char *describe_jvm(void);
/** Likewise for an image. */
char *describe_java_image(struct span image);
