#include "report/export/sites.h"

#include "base/hash.h"

static uint32_t first_site(struct sites *sites, frame_id frame, size_t *count_ret)
{
    const struct query *query = sites->query;
    const struct profile_place *places = places_of_frame(&query->places, frame, count_ret);
    uint32_t *known = &sites->first_site_of_frame.items[frame];
    if (!*known) {
        *known = (uint32_t)sites->all.count + 1;
        for (size_t i = 0; i < *count_ret; i++)
            vector_push(&sites->all,
                        { name_of_place(&query->names, &places[i]),
                          query->profile->frames.items[frame], places[i], (uint16_t)i });
    }
    return *known - 1;
}

static uint32_t add_stack(struct sites *sites, uint32_t caller, uint32_t site)
{
    vector_push(&sites->stacks, { caller, site });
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

    uint64_t hash = hash_combine(caller, site);
    id_index_for_each_match (id, &sites->index, hash)
        if (sites->stacks.items[id].caller == caller && sites->stacks.items[id].site == site)
            return id;
    id_index_add(&sites->index, hash, sites->stacks.count);
    vector_extend_to(&sites->paths, sites->stacks.count);
    vector_push(&sites->paths, path);
    return add_stack(sites, caller, site);
}

static void resolve(struct sites *sites, stack_id stack)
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
            entered = sites->query->collapse_recursion ? enter_collapsed(sites, entered, site)
                                                       : add_stack(sites, entered, site);
        known[stack] = entered + 1;
    }
}

uint32_t sites_add_root(struct sites *sites, name_id name)
{
    vector_push(&sites->all, { .name = name, .frame.kind = name_kind(&sites->query->names, name) });
    return add_stack(sites, NO_CALLER, (uint32_t)sites->all.count - 1);
}

void sites_init(struct sites *sites, const struct selection *selection)
{
    struct query *query = selection->query;
    *sites = (struct sites){ .query = query };
    vector_extend_to(&sites->first_site_of_frame, query->profile->frames.count);
    vector_extend_to(&sites->of_stack, query->profile->stacks.count);
    vector_for_each (thread, &selection->threads) {
        vector_for_each (sample, &thread->samples) {
            if (sites->of_stack.items[sample->stack])
                continue;
            if (sample->stack == STACK_ROOT)
                sites->of_stack.items[STACK_ROOT] =
                    sites_add_root(sites, query->paths.items[sample->path].name) + 1;
            else
                resolve(sites, sample->stack);
        }
    }
}

void sites_deinit(struct sites *sites)
{
    vector_deinit(&sites->all);
    vector_deinit(&sites->stacks);
    vector_deinit(&sites->first_site_of_frame);
    vector_deinit(&sites->of_stack);
    vector_deinit(&sites->paths);
    id_index_deinit(&sites->index);
    vector_deinit(&sites->unresolved);
}

struct function_home *find_function_homes(const struct profile *profile)
{
    struct function_home *homes = xcalloc(profile->functions.count, sizeof *homes);
    // Boyer and Moore's majority vote.
    SCOPED(free_guard) uint32_t *leads = xcalloc(profile->functions.count, sizeof *leads);
    vector_for_each (place, &profile->places) {
        struct function_home *home = &homes[place->function];
        uint32_t *lead = &leads[place->function];
        if (place->file && !*lead)
            home->file = place->file;
        if (place->file)
            *lead = place->file == home->file ? *lead + 1 : *lead - 1;
    }
    vector_for_each (place, &profile->places) {
        struct function_home *home = &homes[place->function];
        if (place->file == home->file && place->line && (!home->line || place->line < home->line))
            home->line = place->line;
    }
    return homes;
}
