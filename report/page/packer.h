// Data inside a page or a picture: deflated JSON in base64, so no name is ever read as markup.
#pragma once

#include "report/export/compact_json.h"

struct packer {
    /** Its outermost map is open. */
    yajl_gen json;

    // Private.
    FILE *stream;
    char *text;
    size_t size;
};

void packer_init(struct packer *packer);
/** Writes what web/unpack.js reads, and frees the packer. */
void packer_finish(struct packer *packer, FILE *out);
