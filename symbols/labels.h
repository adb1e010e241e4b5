// Puts a program's labels among the inlined calls of an address.
#pragma once

#include "symbols/symbolizer.h"

struct label {
    /** Owned. */
    char *name;
    /** Where it was entered. */
    uint64_t site_svma;
};

/** Those of one frame, the outermost first. */
struct labels {
    VECTOR_FIELDS(struct label);
};

void labels_deinit(struct labels *labels);

/** Places, and copies of their strings. A zeroed one is empty. */
struct labelled_places {
    struct source_places places;
    VECTOR(char *) strings;
};

void labelled_places_deinit(struct labelled_places *labelled);

/**
 * Like symbolizer_lookup(), but with each label under the function that entered it. Where the real
 * function has no name, that of the first place is empty.
 */
void symbolizer_lookup_labelled(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                                const struct labels *labels, struct labelled_places *ret);
