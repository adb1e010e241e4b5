// Reads the manual's pages, in a SCRATCH_TEST.
#pragma once

#include <glob.h>

#include "base/text.h"

struct page {
    /** From the top of the sources. */
    const char *path;
    /**
     * What the reader is shown to type, in order: each line of an indented block, each ```sh block,
     * the commands of a table cell that starts with one, and any in the text that has a target.
     */
    struct text_vector commands;
    /** All other code in the text that starts with sps, such as `sps record --push`. */
    struct text_vector mentions;
    struct text_vector links;
    /** Of its headings, as GitHub makes them. */
    struct text_vector anchors;
};

const struct page *page_read(const char *path);

/** The README and the user's pages; with `all`, also the others. Free it with globfree(). */
glob_t find_pages(bool all);
