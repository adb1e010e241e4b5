// Makes whole stacks again of those that were sent as changes. See libsps/heap/shadow.h.
#pragma once

#include "base/cursor.h"
#include "libsps/heap/memory.h"

/** Of one shadow. A zeroed one is ready. */
struct mirror {
    uint8_t *bytes;
    /** A bit for each block that is as in the shadow. */
    uint64_t known;
    uint32_t number;
};

void mirror_deinit(struct mirror *mirror);

/**
 * Replaces the changes in `stack` with the stack, which lasts until the next call. Returns false
 * if they make no sense, or if earlier ones are missing.
 */
bool mirror_restore(struct mirror *mirror, struct span *stack);
