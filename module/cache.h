// What is slow to work out and the same in every run, kept in ~/.cache/sps. Any of it can be
// deleted at any time: a failure here only costs the next run its head start.
#pragma once

#include "module/file_image.h"

/** Past this, the oldest entries go. */
#define CACHE_MAX_SIZE (128 * MIB)

/**
 * What was stored under `name` with the same `key`, if it is whole; else an empty span.
 * `*image_ret` then holds the bytes.
 */
struct span cache_load(const char *name, uint64_t key, struct file_image *image_ret);
/** Stores the parts, one after the other, in place of what `name` had. */
void cache_store(const char *name, uint64_t key, const struct span *parts, size_t count);
