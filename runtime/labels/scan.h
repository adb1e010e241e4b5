// Finds the records of SPS_LABEL in the bytes of a stack. libsps/sps.h has their layout.
#pragma once

#include "base/address.h"
#include "base/vector.h"
#include "libsps/sps.h"
#include "unwind/unwinder.h"

/** The type of the note that a module with labels has. */
#define LABEL_NOTE_TYPE 1

/** It may be a stale one, which longjmp() has left where some later frame has unused room. */
struct label_record {
    struct address_range avmas;
    uint64_t site_avma;
    /** 0 where the text has the name too. */
    uint64_t name_avma;
    uint16_t binding;
    char text[SPS_LABEL_TEXT_MAX + 1];
};

struct label_records {
    VECTOR_FIELDS(struct label_record);
};

/**
 * Replaces the content of `ret` with the records that start in `avmas`, the lowest first. Returns
 * how far it could read.
 */
uint64_t label_scan(const struct unwind_input *input, struct address_range avmas,
                    struct label_records *ret);

/** Whether the frame that wrote the record had this frame pointer, and the caller that it shows. */
bool label_is_bound_to(const struct label_record *record, const struct unwind_input *input,
                       uint64_t fp);
