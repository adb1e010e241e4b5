// The kernel's symbols in order of address, and their copy in the user's cache. The kernel takes
// longer to list them than sps takes to unwind seconds of samples, and they last until it reboots.
#pragma once

#include <stdbool.h>

#include "base/vector.h"
#include "module/file_image.h"

struct kernel_symbol {
    uint64_t avma;
    /** In `names`. */
    uint32_t name;
    uint32_t is_code;
};

/** A zeroed one is empty. */
struct kernel_table {
    VECTOR(struct kernel_symbol) symbols;
    VECTOR(char) names;
    /** Of a table that was loaded: the file, into which the vectors point. */
    struct file_image image;
};

void kernel_table_deinit(struct kernel_table *table);

/** Whether `avma` lies between two of its symbols. */
bool kernel_table_spans(const struct kernel_table *table, uint64_t avma);
/** The function at `avma`, or NULL. */
const char *kernel_table_find(const struct kernel_table *table, uint64_t avma);

/** Leaves `table` empty unless the cache has one from since the last boot. */
void kernel_table_load(struct kernel_table *table);
/** Keeps the first `count` symbols in the cache. */
void kernel_table_save(const struct kernel_table *table, uint64_t count);
