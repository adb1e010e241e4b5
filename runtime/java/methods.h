// The names and lines of a JVM's methods.
#pragma once

#include "base/address.h"
#include "base/map.h"
#include "runtime/java/unloading.h"

/** The place in a method before its first bytecode. */
#define ENTRY_INDEX (-1)

struct bytecode_frame {
    uint32_t index;
    uint32_t frame;
};

struct method {
    struct address_range bytecodes;
    struct sighting sighting;
    /** For the caller: the frames of its interpreted calls, in order, and its ids. */
    VECTOR(struct bytecode_frame) frames;
    uint32_t function_id;
    uint32_t file_id;
    /** As "java.util.HashMap.get". */
    char *name;
    /** As "java/util/HashMap.java", or NULL. */
    char *file;

    // Private.
    uint64_t identity;
    struct byte_vector lines;
};

/** A zeroed one is empty. */
struct methods {
    struct map by_avma;
    /** By their pools of constants. */
    struct map classes;
};

void methods_deinit(struct methods *methods);

/** What HotSpot calls a Method; NULL if there is none at `avma`. Valid until the next call. */
struct method *methods_find(struct methods *methods, struct vm *vm, uint64_t avma);

/** 0 if it isn't known. */
uint32_t method_line(const struct method *method, const struct vm *vm, int64_t bytecode_index);
