#include "base/vector.h"

#include "base/alloc.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t doubled = MAX(*capacity * 2, 8);
    *capacity = MAX(needed, doubled);
    return xreallocarray(items, *capacity, item_size);
}

int compare_u64(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
