// Runs the DW_CFA programs of CIEs and FDEs.
#pragma once

#include "lul/entry.h"
#include "lul/pool.h"

/** How deeply DW_CFA_remember_state may nest. Compilers use one level. */
#define LUL_MAX_REMEMBERED 32

/** A CIE, and the rule with which its FDEs begin. */
struct lul_preamble {
    struct lul_cie cie;
    struct lul_rule rule;
};

/** Returns false for damage. */
bool lul_run_cie(const struct lul_section *section, uint64_t offset, struct lul_pool *pool,
                 struct lul_preamble *ret);

/**
 * Appends the function's rows to `rows`, each as two ULEB numbers: its length and its rule's id.
 * From damage in the program on, the rule is LUL_DAMAGED_RULE. Returns the number of rows.
 */
size_t lul_run_fde(const struct lul_section *section, const struct lul_preamble *preamble,
                   const struct lul_fde *fde, struct lul_pool *pool, struct byte_vector *rows);
