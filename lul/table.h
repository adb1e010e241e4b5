// The unwind rules of one section of CFI. A function is compiled when it is first looked up.
#pragma once

#include "base/cleanup.h"
#include "lul/entry.h"
#include "lul/rule.h"

enum lul_status {
    LUL_FOUND,
    LUL_UNCOVERED, // no FDE has the address
    LUL_DAMAGED,   // its FDE can't be read, or uses what DWARF doesn't define
};

/** Its pointers live until the table is next used. */
struct lul_row {
    /** Where the rule holds. */
    struct address_range svmas;
    uint64_t function_svma;
    const struct lul_rule *rule;
    /** What the rule's expression numbers refer to. */
    const struct span *expressions;
    /** This lookup compiled the function. */
    bool is_new;
    /** Private to lul_function_end(). */
    struct cursor later_rows;
};

/** Where the row's function ends. */
uint64_t lul_function_end(const struct lul_row *row);

/** Of the work done so far. */
struct lul_stats {
    size_t fdes;
    size_t rows;
    size_t rules;
    size_t memory_bytes;
};

struct lul_table;

/** Borrows the bytes. Without `header` (.eh_frame_hdr), it has to skim every entry. */
struct lul_table *lul_table_create(const struct lul_section *section,
                                   const struct lul_section *header);
void lul_table_destroy(struct lul_table *table);
DEFINE_GUARD(lul_table)

enum lul_status lul_table_find(struct lul_table *table, uint64_t svma, struct lul_row *ret);
void lul_table_compile_all(struct lul_table *table);
struct lul_stats lul_table_stats(const struct lul_table *table);
