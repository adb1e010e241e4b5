#include "profile/query/matcher.h"

#include "base/alloc.h"

// In a set of matches, the patterns to ignore share a bit, as do the roots. Each focus has its own.
enum {
    MATCHES_IGNORED = 1,
    MATCHES_ROOT = 2,
    MATCHES_FIRST_FOCUS = 4,
};

void matcher_deinit(struct matcher *matcher)
{
    vector_deinit(&matcher->of_name);
    vector_deinit(&matcher->of_stack);
}

static uint32_t match_bit(const struct filter *filter, const struct pattern *pattern)
{
    return pattern->ignore ? MATCHES_IGNORED
                           : (uint32_t)MATCHES_FIRST_FOCUS << (pattern - filter->patterns.items);
}

static uint32_t match_name(struct matcher *matcher, name_id name)
{
    const struct filter *filter = matcher->filter;
    struct u32_vector *names = &matcher->of_name;
    while (names->count <= name) {
        struct spelling text = name_spelling(matcher->resolver->names, (name_id)names->count);
        uint32_t matches = any_pattern_matches(&filter->shape.roots, text) ? MATCHES_ROOT : 0;
        vector_for_each (pattern, &filter->patterns)
            if (pattern_matches_function(pattern, text))
                matches |= match_bit(filter, pattern);
        vector_push(names, matches);
    }
    return names->items[name];
}

static void match_all_stacks(struct matcher *matcher)
{
    const struct resolver *resolver = matcher->resolver;
    const struct profile *profile = resolver->places.profile;
    SCOPED(free_guard) uint32_t *frames = xcalloc(profile->frames.count, sizeof *frames);
    for (frame_id frame = 0; frame < profile->frames.count; frame++) {
        size_t count;
        const struct profile_place *places = all_places_of_frame(&resolver->places, frame, &count);
        for (size_t i = 0; i < count; i++)
            frames[frame] |= match_name(matcher, name_of_place(resolver->names, &places[i]));
    }
    vector_extend_to(&matcher->of_stack, profile->stacks.count);
    uint32_t *matches = matcher->of_stack.items;
    for (stack_id id = STACK_ROOT + 1; id < profile->stacks.count; id++)
        matches[id] =
            matches[profile->stacks.items[id].parent] | frames[profile->stacks.items[id].frame];
}

void matcher_update(struct matcher *matcher, struct resolver *resolver, const struct filter *filter)
{
    matcher->resolver = resolver;
    matcher->filter = filter;
    matcher->of_name.count = 0;
    matcher->wanted = filter->shape.roots.count ? MATCHES_ROOT : 0;
    vector_for_each (pattern, &filter->patterns)
        matcher->wanted |= pattern->ignore ? 0 : match_bit(filter, pattern);
    if (filter_picks_stacks(filter))
        match_all_stacks(matcher);
}

bool matcher_accepts(struct matcher *matcher, stack_id stack)
{
    struct resolver *resolver = matcher->resolver;
    uint32_t matches = matcher->of_stack.items[stack];
    if (stack == STACK_ROOT || resolver->hidden_path) {
        // These two have names that no frame has.
        path_id path = resolver_path(resolver, stack);
        if (stack == STACK_ROOT || path == resolver->hidden_path)
            matches |= match_name(matcher, resolver->paths->items[path].name);
    }
    return matches == matcher->wanted;
}
