// The names of a JVM's threads, from their java.lang.Thread objects.
#pragma once

#include "base/map.h"
#include "runtime/java/vm.h"

/** A zeroed one is empty. */
struct java_threads {
    /** Where each thread's JavaThread was last seen, by the id that the JVM has for it. */
    struct map by_id;
    /** What has been asked about each, by its tid. */
    struct map by_tid;
    /** In which batch all of them were listed. */
    uint64_t listed_in;
    /** Offsets of fields; 0 until they are known. */
    uint32_t name;
    uint32_t string_value;
    uint32_t string_coder;
    uint32_t header_size;
};

void java_threads_deinit(struct java_threads *threads);

/**
 * The thread's name, if that may be new and the kernel doesn't have it; else NULL. `renames`
 * changes when a thread is renamed. The caller frees the name.
 */
char *java_threads_news(struct java_threads *threads, struct vm *vm, pid_t tid, uint32_t renames);
