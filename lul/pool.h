// The distinct rules and expressions of one section. A large library has only a few thousand.
#pragma once

#include "base/cursor.h"
#include "base/id_index.h"
#include "base/vector.h"
#include "lul/rule.h"

/** The id of the rule for addresses whose CFI is damaged. */
#define LUL_DAMAGED_RULE 0

struct lul_pool {
    VECTOR(struct lul_rule) rules;
    /** They point into the section. Number 0 is unused. */
    VECTOR(struct span) expressions;
    struct id_index rule_index;
    struct id_index expression_index;
    /** Too many hashes have collided. From then on, it takes nothing new. */
    bool is_flooded;
};

void lul_pool_init(struct lul_pool *pool);
void lul_pool_deinit(struct lul_pool *pool);

uint32_t lul_pool_intern_rule(struct lul_pool *pool, const struct lul_rule *rule);
/** Returns 0 once the pool is flooded. */
uint32_t lul_pool_intern_expression(struct lul_pool *pool, struct span expression);
size_t lul_pool_memory(const struct lul_pool *pool);
