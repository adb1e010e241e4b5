#include "profile/query/code/lines.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "profile/query/code/sites.h"

static int compare_places(const struct hot_line *a, const struct hot_line *b)
{
    return COMPARE(a->name, b->name) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static int compare_lines(const void *left, const void *right, void *order)
{
    const struct hot_line *a = left, *b = right;
    int by_self = COMPARE(b->weights.self, a->weights.self);
    int by_total = COMPARE(b->weights.total, a->weights.total);
    int first = *(enum hotspot_order *)order == BY_TOTAL ? by_total : by_self;
    return first ?: by_self ?: by_total ?: compare_places(a, b);
}

static uint32_t intern_line(struct hot_lines *lines, struct id_index *index,
                            const struct site *site)
{
    struct hot_line line = { .name = site->name,
                             .file = site->place.line ? site->place.file : 0,
                             .line = site->place.line };
    uint64_t hash = secret_hash((uint64_t)line.name << 32 | line.file, line.line);
    id_index_for_each_match (id, index, hash)
        if (compare_places(&lines->items[id], &line) == 0)
            return id;
    id_index_add(index, hash, lines->count);
    vector_push(lines, line);
    return (uint32_t)lines->count - 1;
}

/** By stack: its index in `lines` plus one. The caller frees it. */
static uint32_t *list_lines(const struct sites *sites, struct hot_lines *lines)
{
    SCOPED(id_index_deinit) struct id_index index = { 0 };
    SCOPED(free_guard) uint32_t *of_site = xcalloc(sites->all.count, sizeof *of_site);
    for (size_t site = 0; site < sites->all.count; site++)
        of_site[site] = intern_line(lines, &index, &sites->all.items[site]) + 1;
    return sites_spread_keys(sites, of_site);
}

/** `stack` itself if none of its callers has a line. */
static uint32_t find_waiting_line(const struct sites *sites, uint32_t stack, const bool *is_own)
{
    uint32_t found = stack;
    for (uint32_t at = stack; at != NO_CALLER; at = sites->stacks.items[at].caller) {
        const struct profile_place *place = &site_of_stack(sites, at)->place;
        if (place->line && is_own[place->function])
            return at;
        found = place->line && found == stack ? at : found;
    }
    return found;
}

static void move_waits(struct sites *sites, const uint32_t *keys, struct hot_lines *lines,
                       struct weights *sums)
{
    SCOPED(free_guard) bool *is_own = query_own_functions(sites->query);
    SCOPED(free_guard) uint64_t *heaviest = xcalloc(lines->count + 1, sizeof *heaviest);
    for (uint32_t stack = 0; stack < sites->stacks.count; stack++) {
        const struct site *site = site_of_stack(sites, stack);
        uint64_t weight = sites->weights.items[stack];
        if (!weight || !frame_kind_is_wait(site->frame.kind))
            continue;
        uint32_t key = keys[find_waiting_line(sites, stack, is_own)];
        sums[keys[stack]].self -= weight;
        sums[key].self += weight;
        if (key != keys[stack] && weight > heaviest[key]) {
            heaviest[key] = weight;
            lines->items[key - 1].wait = site->name;
        }
    }
}

void query_lines(struct query *query, enum hotspot_order order, struct hot_lines *ret)
{
    SCOPED(sites_deinit) struct sites sites;
    sites_init(&sites, query, SITES_TO_SUM);
    sites_weigh(&sites, NULL);
    ret->count = 0;
    SCOPED(free_guard) uint32_t *keys = list_lines(&sites, ret);
    SCOPED(free_guard) struct weights *sums = sites_sum(&sites, keys, ret->count + 1);
    if (query->filter->wall)
        move_waits(&sites, keys, ret, sums);

    size_t kept = 0;
    vector_for_each (line, ret) {
        line->weights = sums[line - ret->items + 1];
        if (line->line ? line->weights.total : line->weights.self)
            ret->items[kept++] = *line;
    }
    ret->count = kept;
    if (kept)
        qsort_r(ret->items, kept, sizeof *ret->items, compare_lines, &order);
}
