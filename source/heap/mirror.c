#include "source/heap/mirror.h"

#include <stdlib.h>

#include "base/alloc.h"

void mirror_deinit(struct mirror *mirror)
{
    free(mirror->bytes);
}

bool mirror_restore(struct mirror *mirror, struct span *stack)
{
    struct cursor cursor = cursor_over(*stack);
    struct heap_changes changes;
    changes.changed = cursor_u64(&cursor);
    changes.count = cursor_u32(&cursor);
    changes.number = cursor_u32(&cursor);
    uint64_t known = changes.number == mirror->number + 1 ? mirror->known : 0;
    mirror->number = changes.number;
    mirror->known = 0;
    if (changes.count > HEAP_SHADOW_BLOCKS)
        return false;

    mirror->bytes = mirror->bytes ?: xmalloc(HEAP_LONGEST_COPY);
    uint8_t *end = mirror->bytes + HEAP_LONGEST_COPY;
    for (uint64_t left = changes.changed; left; left &= left - 1) {
        struct span block = cursor_span(&cursor, HEAP_BLOCK_BYTES);
        if (cursor.failed)
            return false;
        memcpy(end - (__builtin_ctzll(left) + 1) * HEAP_BLOCK_BYTES, block.data, block.size);
    }
    struct span inner = cursor_span(&cursor, cursor_left(&cursor));
    size_t size = changes.count * HEAP_BLOCK_BYTES + inner.size;
    if (cursor.failed || size > HEAP_LONGEST_COPY)
        return false;
    memcpy(end - size, inner.data, inner.size);
    *stack = (struct span){ end - size, size };
    mirror->known = (known | changes.changed) & heap_first_blocks(changes.count);
    return mirror->known == heap_first_blocks(changes.count);
}
