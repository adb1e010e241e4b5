// Reads Python's strings, bytes and attributes. What is not sound fails the peek.
#pragma once

#include "runtime/python/layout.h"
#include "runtime/python/peek.h"

/** With their header, most names and paths fit in this. */
#define USUAL_STRING_BYTES 176

/** In UTF-8. A longer one is cut. */
struct python_text {
    char text[1024];
    size_t length;
};

void python_read_text(struct peek *peek, const struct python_layout *layout, uint64_t avma,
                      struct python_text *ret);
/** Appends at most `most` of the content of a bytes object. */
void python_read_bytes(struct peek *peek, const struct python_layout *layout, uint64_t avma,
                       size_t most, struct byte_vector *ret);
/** The value of an attribute that the instance itself has, or 0. */
uint64_t python_find_attribute(struct peek *peek, const struct python_layout *layout, uint64_t avma,
                               const char *name);

/** From 3.14 on, a frame keeps flags in the low bits of its references. */
static inline uint64_t python_read_reference(struct peek *peek, uint64_t avma)
{
    return peek_word(peek, avma) & ~UINT64_C(3);
}
