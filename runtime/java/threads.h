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
    /** During which look all of them were listed. */
    uint32_t listed_in;
    /** It is in our namespace of process ids. */
    bool has_our_ids;
    /** Offsets of fields; 0 until they are known. */
    uint32_t name;
    uint32_t string_value;
    uint32_t string_coder;
    uint32_t header_size;
};

void java_threads_deinit(struct java_threads *threads);

/** A thread's name is read again now and then: the kernel isn't told if another one changes it. */
bool java_threads_are_due(const struct java_threads *threads, pid_t tid, uint64_t time);

// The caller frees these names.

/** NULL unless the name is new. */
char *java_threads_news(struct java_threads *threads, struct vm *vm, pid_t tid);
/** For a thread that has just told the kernel a name, which may be cut. */
char *java_threads_complete(struct java_threads *threads, struct vm *vm, pid_t tid,
                            const char *name);
