// The source files that the header of a line program lists. A path is put together on first use.
#pragma once

#include "symbols/dwarf/unit.h"

struct listed_path {
    struct form_value name;
    /** For a file, the number of its folder. */
    uint64_t folder;
};

struct listed_paths {
    VECTOR_FIELDS(struct listed_path);
};

/** Both by number. Before DWARF 5 those start at 1, and the first item has no name. */
struct file_table {
    struct listed_paths folders;
    struct listed_paths files;
};

/** Fills a zeroed table. Returns false where `lists` make no sense. */
bool file_table_read(struct file_table *table, struct encoding encoding, struct cursor lists);
void file_table_deinit(struct file_table *table);

/** NULL where there is no such file. It lives in the cache of `unit`, which uses the table. */
const char *file_table_path(const struct file_table *table, struct dwarf_unit *unit,
                            uint64_t number);
