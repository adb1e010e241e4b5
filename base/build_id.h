// The GNU build id of an ELF file.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"

#define BUILD_ID_MAX_SIZE 64

struct build_id {
    /** 0 where there is none. */
    uint8_t size;
    uint8_t bytes[BUILD_ID_MAX_SIZE];
};

struct build_id_text {
    char text[2 * BUILD_ID_MAX_SIZE + 1];
};

/** An id that is too long counts as none. */
struct build_id build_id_from_bytes(struct span bytes);
/** Takes either letter case. Text that is no id counts as none. */
struct build_id build_id_from_hex(const char *hex);
/** In lower case. */
struct build_id_text build_id_to_hex(const struct build_id *id);
/** Trailing zeros don't count: old perf.data files pad every id to 20 bytes. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
