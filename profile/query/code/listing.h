// A function's source or machine code, as rows with their weights.
#pragma once

#include "profile/query/code/annotation.h"
#include "profile/source_files.h"

/** `remark` is "" or the name of what the instruction calls. */
typedef void instruction_visitor(uint64_t svma, size_t size, const char *text, const char *remark,
                                 void *context);
/** Visits the instructions from `first_svma` to a little past `last_svma`. */
typedef struct error *disassembler(const char *path, const char *build_id, uint64_t first_svma,
                                   uint64_t last_svma, instruction_visitor *visit, void *context);

/** How to reach what a profile does not hold. */
struct code_access {
    struct source_rules sources;
    disassembler *disassemble;
};

enum row_kind {
    ROW_HEADING, // a file, or a piece of machine code
    ROW_MESSAGE, // why text is missing
    ROW_GAP,     // cold rows were left out
    ROW_CODE,
};

struct listing_row {
    enum row_kind kind;
    struct weights weights;
    /** The line number or the address. */
    struct short_text margin;
    /** Finds the row again in a later listing; 0 for all but code. */
    uint64_t key;
    char *text;
    char *remark;
};

struct listing {
    VECTOR_FIELDS(struct listing_row);
};

// These append. They keep `context` rows on either side of each row that has weight.
void listing_add_source(struct listing *listing, const struct query *query,
                        const struct annotation *annotation, const struct code_access *access,
                        size_t context);
void listing_add_assembly(struct listing *listing, const struct query *query,
                          const struct annotation *annotation, const struct code_access *access,
                          size_t context);
void listing_deinit(struct listing *listing);

/** The row to look at first. */
size_t listing_hottest(const struct listing *listing);
size_t listing_margin_width(const struct listing *listing);

// For the two kinds of listing.

/** Takes over `text`. The row lasts until the next is added. */
struct listing_row *listing_add(struct listing *listing, enum row_kind kind, char *text);
/** Takes over `error`. */
void listing_add_error(struct listing *listing, struct error *error);
/** Leaves out the code from row `first` on that is more than `context` rows from any weight. */
void listing_trim(struct listing *listing, size_t first, size_t context);
