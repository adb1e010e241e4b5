#include "profile/query/code/modules.h"

#include "base/alloc.h"
#include "profile/query/code/sites.h"

static int compare_modules(const void *left, const void *right, void *context)
{
    const struct hot_module *a = left, *b = right;
    enum hotspot_order order = *(enum hotspot_order *)context;
    int by_self = COMPARE(b->weights.self, a->weights.self);
    int by_total = COMPARE(b->weights.total, a->weights.total);
    int first = order == BY_SELF    ? by_self
                : order == BY_TOTAL ? by_total
                                    : strcmp(a->name, b->name);
    return first ?: by_self ?: by_total ?: strcmp(a->path, b->path);
}

/** Two modules with one path, as before and after an upgrade, get one key. */
static name_id key_of(struct query *query, const struct site *site)
{
    const struct profile *profile = query->profile;
    if (!site->frame.module && frame_kind_is_state(site->frame.kind))
        return site->name;
    const char *path = profile_string(profile, profile->modules.items[site->frame.module].path);
    return names_intern(&query->names, *path ? path : "[unknown]");
}

void query_modules(struct query *query, enum hotspot_order order, struct hot_modules *ret)
{
    SCOPED(sites_deinit) struct sites sites;
    sites_init(&sites, query, SITES_TO_SUM);
    sites_weigh(&sites, NULL);
    SCOPED(free_guard) name_id *of_site = xcalloc(sites.all.count, sizeof *of_site);
    for (size_t site = 0; site < sites.all.count; site++)
        of_site[site] = key_of(query, &sites.all.items[site]);
    SCOPED(free_guard) uint32_t *keys = sites_spread_keys(&sites, of_site);
    SCOPED(free_guard) struct weights *sums = sites_sum(&sites, keys, query->names.all.count);

    ret->count = 0;
    for (name_id key = 1; key < query->names.all.count; key++) {
        const char *path = name_text(&query->names, key);
        if (sums[key].total)
            vector_push(ret, { path, *path == '/' ? basename(path) : path, sums[key] });
    }
    if (ret->count)
        qsort_r(ret->items, ret->count, sizeof *ret->items, compare_modules, &order);
}
