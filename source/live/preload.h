// A library of ours in the programs that sps launches, and the memory that it shares with sps.
#pragma once

#include <stddef.h>

#include "base/error.h"

struct preload_request {
    /** Of the library's file, and of its folder in libsps/. */
    const char *name;
    const char *folder;
    /** It gets a path to the memory. */
    const char *variable;
    size_t memory_size;
};

struct preload {
    /** Zeroed at first. */
    void *memory;

    // Private.
    struct preload_request request;
    int memory_fd;
    int library_fd;
    /** LD_PRELOAD as it was, or NULL. */
    char *others;
};

/** Changes this process's environment for its next children. Call preload_deinit() in any case. */
MUST_CHECK struct error *preload_init(struct preload *preload, struct preload_request request);
void preload_deinit(struct preload *preload);

MUST_CHECK struct error *set_variable(const char *name, const char *value);
