#include "profile/query/shape/shape.h"

#include "base/text.h"

void shape_deinit(struct shape *shape)
{
    patterns_deinit(&shape->roots);
    patterns_deinit(&shape->hidden);
    patterns_deinit(&shape->hidden_modules);
    *shape = (struct shape){ 0 };
}

void shape_describe(const struct shape *shape, char **text)
{
    vector_for_each (pattern, &shape->roots)
        text_append(text, ", ", "%s %s", shape->is_bottom_up ? "callers of" : "root",
                    pattern->text);
    if (shape->mine)
        text_append(text, ", ", "mine");
    vector_for_each (pattern, &shape->hidden)
        text_append(text, ", ", "hide %s", pattern->text);
    vector_for_each (pattern, &shape->hidden_modules)
        text_append(text, ", ", "hide module %s", pattern->text);
    if (shape->depth)
        text_append(text, ", ", "depth %u", shape->depth);
}

/** By module id. The caller frees it. */
static bool *find_hidden_modules(const struct patterns *patterns, const struct profile *profile)
{
    bool *is_hidden = xcalloc(profile->modules.count, sizeof *is_hidden);
    for (module_id id = 1; id < profile->modules.count; id++) {
        const char *path = profile_string(profile, profile->modules.items[id].path);
        vector_for_each (pattern, patterns)
            is_hidden[id] |= pattern_matches(
                pattern, strchr(pattern->text, '/') ? path : profile_module_name(profile, id));
    }
    return is_hidden;
}

void shaper_init(struct shaper *shaper, const struct shape *shape, const struct profile *profile,
                 const struct spelling *names, const bool *is_own)
{
    *shaper = (struct shaper){ .starts_at_root = shape->roots.count && !shape->is_bottom_up,
                               .ends_at_root = shape->roots.count && shape->is_bottom_up,
                               .depth = shape->is_bottom_up ? 0 : shape->depth };
    SCOPED(free_guard) bool *is_in_hidden = find_hidden_modules(&shape->hidden_modules, profile);
    vector_extend_to(&shaper->roles, profile->functions.count);
    for (function_id id = 0; id < profile->functions.count; id++) {
        if (any_pattern_matches(&shape->roots, names[id]))
            shaper->roles.items[id] = SHAPE_ROOT;
        else if (is_in_hidden[profile->functions.items[id].module] ||
                 (shape->mine && !is_own[id]) || any_pattern_matches(&shape->hidden, names[id]))
            shaper->roles.items[id] = SHAPE_HIDDEN;
    }
}

void shaper_deinit(struct shaper *shaper)
{
    vector_deinit(&shaper->roles);
    *shaper = (struct shaper){ 0 };
}
