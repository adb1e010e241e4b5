// The text of paths, where each name has a piece of it. A path starts from a copy of its nearest
// caller's text, so that a deep stack costs little more than writing it.
#pragma once

#include "profile/query/paths/paths.h"

struct text_part {
    const char *start;
    size_t length;
};

struct text_place {
    uint32_t start;
    uint32_t length;
};

/** Start it zeroed, but for the first three. */
struct path_texts {
    const struct paths *paths;
    /** Called once for each name, the outermost first. Its result is freed later. */
    char *(*spell)(name_id name, void *context);
    void *context;

    // Private.
    VECTOR(struct text_part) pieces;
    VECTOR(char) bytes;
    /** By path: where its text is in `bytes`, or zeroes. */
    VECTOR(struct text_place) known;
    struct u32_vector unknown;
};

void path_texts_deinit(struct path_texts *texts);
/** Its names' pieces, the outermost first, with no NUL. It lasts until the next call. */
struct text_part path_text(struct path_texts *texts, path_id path);
