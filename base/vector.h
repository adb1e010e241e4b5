// Growable arrays. A zeroed vector is empty. Growth moves the items.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

#define VECTOR_FIELDS(type)                                                                        \
    __typeof__(type) *items;                                                                       \
    size_t count;                                                                                  \
    size_t capacity

/** An unnamed vector type. For a named one: `struct name { VECTOR_FIELDS(type); }`. */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        VECTOR_FIELDS(type);                                                                       \
    }

__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t needed,
                                                   size_t item_size);

/** Makes room for `extra` more items. */
#define vector_reserve(vector, extra)                                                              \
    ((void)(UNLIKELY(!(vector)->items || (vector)->count + (extra) > (vector)->capacity) &&        \
            ((vector)->items = vector_grow((vector)->items, &(vector)->capacity,                   \
                                           (vector)->count + (extra), sizeof *(vector)->items))))

/** Appends one item, which may be a compound literal. */
#define vector_push(vector, ...)                                                                   \
    ({                                                                                             \
        __typeof__(*(vector)->items) pushed_ = __VA_ARGS__;                                        \
        vector_reserve(vector, 1);                                                                 \
        (vector)->items[(vector)->count++] = pushed_;                                              \
    })

#define vector_append(vector, source, length)                                                      \
    ({                                                                                             \
        size_t appended_ = (length);                                                               \
        vector_reserve(vector, appended_);                                                         \
        if (appended_)                                                                             \
            memcpy((vector)->items + (vector)->count, source,                                      \
                   appended_ * sizeof *(vector)->items);                                           \
        (void)((vector)->count += appended_);                                                      \
    })

/** Appends zeroed items until there are at least `wanted`. */
#define vector_extend_to(vector, wanted)                                                           \
    ({                                                                                             \
        size_t wanted_ = (wanted);                                                                 \
        if (wanted_ > (vector)->count || !(vector)->items) {                                       \
            vector_reserve(vector, wanted_ - (vector)->count);                                     \
            memset((vector)->items + (vector)->count, 0,                                           \
                   (wanted_ - (vector)->count) * sizeof *(vector)->items);                         \
            (vector)->count = wanted_;                                                             \
        }                                                                                          \
    })

/** Removes `length` items from `index` on, and keeps the order of the rest. */
#define vector_erase(vector, index, length)                                                        \
    ({                                                                                             \
        size_t at_ = (index), erased_ = (length);                                                  \
        (vector)->count -= erased_;                                                                \
        if (erased_)                                                                               \
            memmove((vector)->items + at_, (vector)->items + at_ + erased_,                        \
                    ((vector)->count - at_) * sizeof *(vector)->items);                            \
    })

/** Puts `length` items from `source` in place of the `replaced` ones from `index` on. */
#define vector_replace(vector, index, replaced, source, length)                                    \
    ({                                                                                             \
        size_t at_ = (index), old_ = (replaced), new_ = (length);                                  \
        vector_reserve(vector, new_);                                                              \
        memmove((vector)->items + at_ + new_, (vector)->items + at_ + old_,                        \
                ((vector)->count - at_ - old_) * sizeof *(vector)->items);                         \
        memcpy((vector)->items + at_, source, new_ * sizeof *(vector)->items);                     \
        (void)((vector)->count += new_ - old_);                                                    \
    })

#define vector_last(vector) ((vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                                               \
    ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)   \
                     : (void)0)

/** `item` points at each item in turn. The body must not grow the vector. */
#define vector_for_each(item, vector)                                                              \
    for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count;     \
         item++)

/** In a vector sorted by `field`, the number of items whose `field` is at most `key`. */
#define vector_count_up_to(vector, field, key)                                                     \
    ({                                                                                             \
        size_t low_ = 0, high_ = (vector)->count;                                                  \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((vector)->items[middle_].field <= (key))                                           \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

#define vector_deinit(vector) (free((vector)->items), (void)memset(vector, 0, sizeof *(vector)))

/** For items that are each one block from malloc(). */
#define vector_free_all(vector)                                                                    \
    ({                                                                                             \
        vector_for_each (freed_, vector)                                                           \
            free(*freed_);                                                                         \
        vector_deinit(vector);                                                                     \
    })

/** For SCOPED(), on any vector. */
static inline void vector_guard(void *vector)
{
    free(*(void **)vector);
}

struct byte_vector {
    VECTOR_FIELDS(uint8_t);
};

struct u32_vector {
    VECTOR_FIELDS(uint32_t);
};

struct u64_vector {
    VECTOR_FIELDS(uint64_t);
};

/** For vector_sort() and bsearch(). */
int compare_u64(const void *a, const void *b);

#define ULEB_MAX_SIZE 10

/** Needs room for ULEB_MAX_SIZE bytes. Returns the end of what it wrote. */
static inline uint8_t *write_uleb(uint8_t *at, uint64_t value)
{
    for (; UNLIKELY(value >= 0x80); value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline void byte_vector_push_uleb(struct byte_vector *bytes, uint64_t value)
{
    vector_reserve(bytes, ULEB_MAX_SIZE);
    bytes->count = (size_t)(write_uleb(bytes->items + bytes->count, value) - bytes->items);
}
