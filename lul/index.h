// The FDEs of a section in order of address: the linker's table where there is one, else our own.
#pragma once

#include "base/vector.h"
#include "lul/entry.h"

struct lul_index_entry {
    uint64_t svma;
    /** Of the FDE in its section. */
    uint64_t offset;
};

struct lul_index {
    size_t count;
    /** The table of .eh_frame_hdr, used in place: two 32-bit distances from `header_svma` each. */
    const uint8_t *pairs;
    uint64_t header_svma;
    uint64_t section_svma;
    VECTOR(struct lul_index_entry) built;
};

/** The address of .eh_frame that .eh_frame_hdr gives, or 0. */
uint64_t lul_header_section_svma(const struct lul_section *header);

/** `header` is .eh_frame_hdr, or NULL. */
void lul_index_init(struct lul_index *index, const struct lul_section *section,
                    const struct lul_section *header);
void lul_index_deinit(struct lul_index *index);

struct lul_index_entry lul_index_get(const struct lul_index *index, size_t position);
/** The number of FDEs that start at or below `svma`. */
size_t lul_index_count_up_to(const struct lul_index *index, uint64_t svma);
