// Builds sections of CFI for x86-64, from programs written as strings.
#pragma once

#include "base/vector.h"
#include "lul/entry.h"

#define BYTES(text) ((struct span){ (const uint8_t *)(text), sizeof(text) - 1 })

/** CFA = rsp + 8, with the return address below it. */
#define USUAL_CIE_PROGRAM "\x0c\x07\x08\x90\x01"

static inline void put_number(struct byte_vector *bytes, uint64_t number, size_t size)
{
    vector_append(bytes, &number, size);
}

/** `head` runs from the version to the augmentation data. Returns the CIE's offset. */
static inline size_t put_cie(struct byte_vector *bytes, struct span head, struct span program)
{
    size_t offset = bytes->count;
    put_number(bytes, 4 + head.size + program.size, 4);
    put_number(bytes, 0, 4);
    vector_append(bytes, head.data, head.size);
    vector_append(bytes, program.data, program.size);
    return offset;
}

/** With absolute addresses, no augmentation, and factors of 1 for code and -8 for data. */
static inline size_t put_usual_cie(struct byte_vector *bytes)
{
    return put_cie(bytes, BYTES("\x01\0\x01\x78\x10"), BYTES(USUAL_CIE_PROGRAM));
}

static inline void put_fde(struct byte_vector *bytes, size_t cie, uint64_t start, uint64_t size,
                           struct span program)
{
    put_number(bytes, 4 + 16 + program.size, 4);
    put_number(bytes, bytes->count - cie, 4);
    put_number(bytes, start, 8);
    put_number(bytes, size, 8);
    vector_append(bytes, program.data, program.size);
}

static inline struct lul_section section_of(const struct byte_vector *bytes)
{
    return (
        struct lul_section){ { bytes->items, bytes->count }, .svma = 0x9000, .address_size = 8 };
}
