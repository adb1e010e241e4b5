// The addresses in one process's generated code that walks have met, and the frame of each.
//
// The unwinder caches a tag for each address. Generated code may be replaced without a word, so its
// tag is the number of a site, whose frame is looked up again for each sample.
#pragma once

#include "profile/memory/copier.h"
#include "runtime/code.h"

struct jit_site {
    uint64_t avma;
    /** Stands for the function of code that has no name. */
    uint64_t region_avma;
    /** The code that `frame` is for; 0 if that had no name. */
    uint64_t code_id;
    frame_id frame;
};

/** A zeroed one is empty. */
struct jit_sites {
    VECTOR_FIELDS(struct jit_site);
    struct id_index index;
};

void jit_sites_deinit(struct jit_sites *sites);

/** The site at `avma`. If it is new, it has no frame yet. Valid until the next call. */
struct jit_site *jit_sites_get(struct jit_sites *sites, uint64_t avma, uint64_t region_avma);

/**
 * For a new site, or one whose code has changed: makes its frame that of `code`, which is NULL if
 * it has no name. Returns whether that has replaced other code.
 */
bool jit_site_update(struct jit_site *site, const struct jit_code *code, struct profile *profile,
                     module_id module);

/** Keeps the sites whose frames have been copied already, under new numbers. */
void jit_sites_copy_rows(struct jit_sites *sites, struct copier *copier);
