#include "record/waits/pool.h"

#include "source/pace.h"

void pool_add(struct pool *pool, struct entry state)
{
    pool->ns += state.weight;
    pool->latest = state;
}

void pool_add_instant(struct pool *pool, struct entry state, uint64_t time, uint64_t period)
{
    state.is_instant = true;
    state.time = time;
    state.weight = period;
    vector_push(&pool->instants, state);
}

void pool_sample(struct pool *pool, struct entry state, uint64_t period)
{
    pool_add(pool, state);
    uint64_t seed = state.time;
    pool->gap = pool->gap ?: 1 + pace_jitter(&seed, period / 2, period / 2);
    for (; pool->gap <= state.weight; pool->gap += pace_jitter(&seed, period, period / 2))
        pool_add_instant(pool, state, state.time + pool->gap - 1, period);
    pool->gap -= state.weight;
}

void pool_settle(struct pool *pool, bool is_final, struct entries *entries)
{
    if (is_final && pool->ns && !pool->instants.count)
        pool_add_instant(pool, pool->latest, pool->latest.time, 1);
    uint64_t whole = 0;
    vector_for_each (instant, &pool->instants)
        whole += instant->weight;
    vector_for_each (instant, &pool->instants) {
        uint64_t part = instant->weight;
        instant->weight = portion(pool->ns, part, whole);
        pool->ns -= instant->weight;
        whole -= part;
        vector_push(entries, *instant);
    }
    pool->instants.count = 0;
}
