// A row on its way between a profile and a file.
#pragma once

#include "profile/file_ids.h"

union cell {
    uint64_t number;
    const char *text;
    /** Bytes on their way out. */
    const struct byte_vector *bytes;
    /** Bytes on their way in, as they are stored: after their number. */
    const uint8_t *counted_bytes;
};

typedef void row_getter(const struct profile *profile, const struct file_ids *ids, size_t index,
                        union cell *row);
/** Adds a row that came from a file. Refuses one that is out of range. */
typedef bool row_putter(struct profile *profile, const union cell *row);
