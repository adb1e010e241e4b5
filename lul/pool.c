#include "lul/pool.h"

#include "base/hash.h"

/** Chance never makes a search this long, but CFI can be made for its hashes to collide. */
#define MAX_SEARCH_LENGTH 1024

void lul_pool_init(struct lul_pool *pool)
{
    *pool = (struct lul_pool){ 0 };
    vector_extend_to(&pool->rules, LUL_DAMAGED_RULE + 1);
    vector_extend_to(&pool->expressions, 1);
}

void lul_pool_deinit(struct lul_pool *pool)
{
    vector_deinit(&pool->rules);
    vector_deinit(&pool->expressions);
    id_index_deinit(&pool->rule_index);
    id_index_deinit(&pool->expression_index);
}

// These two run for every row, where a general hash and memcmp() would cost more than the rest of
// the compiler. So they take a rule 16 bytes at a time.
typedef uint64_t rule_part __attribute__((vector_size(16), aligned(4), may_alias));
#define RULE_PARTS (sizeof(struct lul_rule) / sizeof(rule_part))
#define NARROW_SIZE offsetof(struct lul_rule, columns[LUL_NARROW_COLUMNS])
#define NARROW_PARTS (NARROW_SIZE / sizeof(rule_part))

_Static_assert((sizeof(struct lul_rule) | NARROW_SIZE) % sizeof(rule_part) == 0, "whole parts");

static uint64_t hash_rule(const struct lul_rule *rule, size_t parts)
{
    rule_part sum = { 0 };
#pragma GCC unroll 16
    for (size_t i = 0; i < parts; i++)
        sum = (sum << 3) + ((const rule_part *)rule)[i];
    return hash_u64(sum[0] * 0x3779b1 + sum[1]);
}

static bool same_rule(const struct lul_rule *a, const struct lul_rule *b, size_t parts)
{
    rule_part difference = { 0 };
#pragma GCC unroll 16
    for (size_t i = 0; i < parts; i++)
        difference |= ((const rule_part *)a)[i] ^ ((const rule_part *)b)[i];
    return !(difference[0] | difference[1]);
}

static bool add_to_index(struct lul_pool *pool, struct id_index *index, uint64_t hash, size_t id)
{
    pool->is_flooded |= id_index_search_length(index, hash) > MAX_SEARCH_LENGTH;
    if (pool->is_flooded)
        id_index_deinit(index); // which ends all long searches
    else
        id_index_add(index, hash, id);
    return !pool->is_flooded;
}

__attribute__((noinline)) static uint32_t add_rule(struct lul_pool *pool,
                                                   const struct lul_rule *rule, uint64_t hash)
{
    if (!add_to_index(pool, &pool->rule_index, hash, pool->rules.count))
        return LUL_DAMAGED_RULE;
    vector_push(&pool->rules, *rule);
    return (uint32_t)pool->rules.count - 1;
}

ALWAYS_INLINE uint32_t intern_parts(struct lul_pool *pool, const struct lul_rule *rule,
                                    size_t parts)
{
    uint64_t hash = hash_rule(rule, parts);
    id_index_for_each_match (id, &pool->rule_index, hash)
        if (same_rule(&pool->rules.items[id], rule, parts))
            return id;
    return add_rule(pool, rule, hash);
}

__attribute__((noinline)) static uint32_t intern_wide_rule(struct lul_pool *pool,
                                                           const struct lul_rule *rule)
{
    return intern_parts(pool, rule, RULE_PARTS);
}

uint32_t lul_pool_intern_rule(struct lul_pool *pool, const struct lul_rule *rule)
{
    return rule->is_wide ? intern_wide_rule(pool, rule) : intern_parts(pool, rule, NARROW_PARTS);
}

uint32_t lul_pool_intern_expression(struct lul_pool *pool, struct span expression)
{
    uint64_t hash = hash_bytes(expression.data, expression.size);
    id_index_for_each_match (id, &pool->expression_index, hash) {
        struct span known = pool->expressions.items[id];
        if (known.size == expression.size && memcmp(known.data, expression.data, known.size) == 0)
            return id;
    }
    if (!add_to_index(pool, &pool->expression_index, hash, pool->expressions.count))
        return 0;
    vector_push(&pool->expressions, expression);
    return (uint32_t)pool->expressions.count - 1;
}

size_t lul_pool_memory(const struct lul_pool *pool)
{
    return pool->rules.count * sizeof *pool->rules.items +
           pool->expressions.count * sizeof *pool->expressions.items +
           id_index_memory(&pool->rule_index) + id_index_memory(&pool->expression_index);
}
