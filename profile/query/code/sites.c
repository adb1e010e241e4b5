#include "profile/query/code/sites.h"

#include "base/alloc.h"
#include "base/hash.h"

void sites_init(struct sites *sites, struct query *query, enum site_purpose purpose)
{
    *sites = (struct sites){
        .query = query,
        .collapses = query->resolver.collapse_recursion &&
                     (purpose == SITES_AS_PATHS || query->resolver.shaper.depth),
    };
    vector_extend_to(&sites->first_site_of_frame, query->profile->frames.count);
    vector_extend_to(&sites->of_stack, query->profile->stacks.count);
}

void sites_deinit(struct sites *sites)
{
    vector_deinit(&sites->all);
    vector_deinit(&sites->stacks);
    vector_deinit(&sites->weights);
    vector_deinit(&sites->first_site_of_frame);
    vector_deinit(&sites->of_stack);
    vector_deinit(&sites->frameless_of_name);
    vector_deinit(&sites->paths);
    id_index_deinit(&sites->index);
    vector_deinit(&sites->unresolved);
    source_paths_deinit(&sites->source_paths);
}

static uint32_t first_site(struct sites *sites, frame_id frame, size_t *count_ret)
{
    const struct query *query = sites->query;
    const struct profile_place *places = places_of_frame(&query->resolver.places, frame, count_ret);
    uint32_t *known = &sites->first_site_of_frame.items[frame];
    if (!*known) {
        *known = (uint32_t)sites->all.count + 1;
        for (size_t i = 0; i < *count_ret; i++) {
            struct profile_place place = places[i];
            place.file = source_paths_first(&sites->source_paths, query->profile, place.file);
            vector_push(&sites->all, { name_of_place(&query->names, &place), frame,
                                       query->profile->frames.items[frame], place, (uint16_t)i });
        }
    }
    return *known - 1;
}

static uint32_t depth_of(const struct sites *sites, uint32_t stack)
{
    return stack == NO_CALLER ? 0 : sites->stacks.items[stack].depth;
}

static uint32_t add_stack(struct sites *sites, uint32_t caller, uint32_t site)
{
    vector_push(&sites->stacks, { caller, site, depth_of(sites, caller) + 1 });
    return (uint32_t)sites->stacks.count - 1;
}

/** A call that closes a cycle takes the place of the earlier one, so that its line is the leaf. */
static uint32_t enter_collapsed(struct sites *sites, uint32_t caller, uint32_t site)
{
    struct paths *paths = &sites->query->paths;
    path_id from = caller == NO_CALLER ? PATH_ROOT : sites->paths.items[caller];
    path_id path = paths_child_collapsed(paths, from, sites->all.items[site].name);
    for (; from != paths->items[path].parent; from = paths->items[from].parent)
        caller = sites->stacks.items[caller].caller;

    uint64_t hash = secret_hash(caller, site);
    id_index_for_each_match (id, &sites->index, hash)
        if (sites->stacks.items[id].caller == caller && sites->stacks.items[id].site == site)
            return id;
    id_index_add(&sites->index, hash, sites->stacks.count);
    vector_extend_to(&sites->paths, sites->stacks.count);
    vector_push(&sites->paths, path);
    return add_stack(sites, caller, site);
}

static uint32_t enter(struct sites *sites, uint32_t caller, uint32_t site)
{
    function_id calling = caller == NO_CALLER ? 0 : site_of_stack(sites, caller)->place.function;
    if (!shaper_shows(&sites->query->resolver.shaper, depth_of(sites, caller), calling,
                      sites->all.items[site].place.function))
        return caller;
    return sites->collapses ? enter_collapsed(sites, caller, site) : add_stack(sites, caller, site);
}

/** NO_CALLER if none of its frames is shown. */
static uint32_t resolve(struct sites *sites, stack_id stack)
{
    const struct profile_stack *stacks = sites->query->profile->stacks.items;
    uint32_t *known = sites->of_stack.items;
    for (; stack != STACK_ROOT && !known[stack]; stack = stacks[stack].parent)
        vector_push(&sites->unresolved, stack);
    uint32_t entered = stack == STACK_ROOT ? NO_CALLER : known[stack] - 1;
    while (sites->unresolved.count) {
        stack = sites->unresolved.items[--sites->unresolved.count];
        size_t count;
        for (uint32_t site = first_site(sites, stacks[stack].frame, &count); count; count--, site++)
            entered = enter(sites, entered, site);
        known[stack] = entered == NO_CALLER ? 0 : entered + 1;
    }
    return entered;
}

uint32_t sites_intern_frameless(struct sites *sites, name_id name)
{
    vector_extend_to(&sites->frameless_of_name, name + 1);
    if (!sites->frameless_of_name.items[name]) {
        vector_push(&sites->all,
                    { .name = name, .frame.kind = name_kind(&sites->query->names, name) });
        sites->frameless_of_name.items[name] =
            add_stack(sites, NO_CALLER, (uint32_t)sites->all.count - 1) + 1;
    }
    return sites->frameless_of_name.items[name] - 1;
}

uint32_t sites_intern(struct sites *sites, stack_id stack, path_id path)
{
    uint32_t found = path == sites->query->resolver.hidden_path ? NO_CALLER : resolve(sites, stack);
    return found == NO_CALLER ? sites_intern_frameless(sites, sites->query->paths.items[path].name)
                              : found;
}

static void add_weight(struct sites *sites, uint32_t stack, uint64_t weight)
{
    if (stack >= sites->weights.count)
        vector_extend_to(&sites->weights, sites->stacks.count);
    sites->weights.items[stack] += weight;
}

void sites_weigh(struct sites *sites, const bool *wanted)
{
    struct query *query = sites->query;
    const struct samples *samples = query_samples(query);
    vector_for_each (sample, samples) {
        if (wanted)
            __builtin_prefetch(&wanted[query_path_ahead(query, samples, sample)]);
        struct kept kept = query_keep(query, sample);
        if (kept.path && (!wanted || wanted[kept.path]))
            add_weight(sites, sites_intern(sites, kept.stack, kept.path), kept.weight);
    }
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT && !wanted; cause++)
        if (query->gaps.ns[cause])
            add_weight(sites, sites_intern_frameless(sites, query->gap_names[cause]),
                       query->gaps.ns[cause]);
    vector_extend_to(&sites->weights, sites->stacks.count);
}

uint32_t *sites_spread_keys(const struct sites *sites, const uint32_t *key_of_site)
{
    uint32_t *keys = xcalloc(sites->stacks.count, sizeof *keys);
    for (size_t stack = 0; stack < sites->stacks.count; stack++)
        keys[stack] = key_of_site[sites->stacks.items[stack].site];
    return keys;
}

struct weights *sites_sum(const struct sites *sites, const uint32_t *keys, size_t key_count)
{
    // Paths of keys, in place of names, tell where a key comes again.
    SCOPED(paths_deinit) struct paths paths;
    paths_init(&paths);
    SCOPED(free_guard) path_id *path_of = xcalloc(sites->stacks.count, sizeof *path_of);
    for (uint32_t stack = 0; stack < sites->stacks.count; stack++) {
        uint32_t caller = sites->stacks.items[stack].caller;
        path_id path = caller == NO_CALLER ? PATH_ROOT : path_of[caller];
        bool is_new = keys[stack] && keys[stack] != paths.items[path].name;
        path_of[stack] = is_new ? paths_add(&paths, path, keys[stack]) : path;
    }
    paths_find_recursion(&paths, key_count);

    struct weights *sums = xcalloc(key_count, sizeof *sums);
    SCOPED(free_guard) uint64_t *totals = xcalloc(paths.count, sizeof *totals);
    for (uint32_t stack = 0; stack < sites->stacks.count; stack++) {
        sums[keys[stack]].self += sites->weights.items[stack];
        totals[path_of[stack]] += sites->weights.items[stack];
    }
    for (size_t path = paths.count - 1; path > PATH_ROOT; path--) {
        totals[paths.items[path].parent] += totals[path];
        sums[paths.items[path].name].total += paths.recurs.items[path] ? 0 : totals[path];
    }
    return sums;
}
