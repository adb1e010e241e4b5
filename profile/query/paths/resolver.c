#include "profile/query/paths/resolver.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/query/heap/heap_samples.h"
#include "profile/query/shape/ownership.h"

void resolver_init(struct resolver *resolver, struct names *names, struct paths *paths)
{
    *resolver =
        (struct resolver){ .names = names, .paths = paths, .places.profile = names->profile };
}

void resolver_deinit(struct resolver *resolver)
{
    frame_places_deinit(&resolver->places);
    shaper_deinit(&resolver->shaper);
    vector_deinit(&resolver->path_of_stack);
    vector_deinit(&resolver->unresolved);
    vector_deinit(&resolver->only_names);
    vector_deinit(&resolver->depths);
    free(resolver->shape_text);
}

void resolver_forget(struct resolver *resolver)
{
    paths_clear(resolver->paths);
    resolver->path_of_stack.count = resolver->only_names.count = resolver->depths.count = 0;
    shaper_deinit(&resolver->shaper);
    resolver->hidden_path = PATH_ROOT;
    frame_places_deinit(&resolver->places);
}

static path_id enter(struct resolver *resolver, path_id path, name_id name)
{
    return resolver->collapse_recursion ? paths_child_collapsed(resolver->paths, path, name)
                                        : paths_child(resolver->paths, path, name);
}

static uint32_t depth_of(struct resolver *resolver, path_id path)
{
    struct u32_vector *depths = &resolver->depths;
    vector_extend_to(depths, PATH_ROOT + 1);
    while (depths->count <= path)
        vector_push(depths, depths->items[resolver->paths->items[depths->count].parent] + 1);
    return depths->items[path];
}

static bool shows(struct resolver *resolver, path_id path, const struct profile_place *place)
{
    uint32_t depth = path == resolver->hidden_path ? 0 : depth_of(resolver, path);
    return resolver_shows(resolver, path, depth, place->function);
}

static path_id enter_shown_places(struct resolver *resolver, path_id path, frame_id frame)
{
    size_t count;
    const struct profile_place *places = places_of_frame(&resolver->places, frame, &count);
    for (size_t i = 0; i < count; i++)
        if (shows(resolver, path, &places[i]))
            path = enter(resolver, path == resolver->hidden_path ? PATH_ROOT : path,
                         name_of_place(resolver->names, &places[i]));
    return path ?: resolver->hidden_path;
}

static path_id enter_frame(struct resolver *resolver, path_id path, frame_id frame)
{
    if (UNLIKELY(resolver->hidden_path))
        return enter_shown_places(resolver, path, frame);
    if (resolver->only_names.items[frame])
        return enter(resolver, path, resolver->only_names.items[frame]);
    size_t count;
    const struct profile_place *places = places_of_frame(&resolver->places, frame, &count);
    for (size_t i = 0; i < count; i++)
        path = enter(resolver, path, name_of_place(resolver->names, &places[i]));
    return path;
}

static void list_only_names(struct resolver *resolver)
{
    while (resolver->only_names.count < resolver->places.profile->frames.count) {
        frame_id frame = (frame_id)resolver->only_names.count;
        names_note_kind(resolver->names, &resolver->places.profile->frames.items[frame]);
        size_t count;
        const struct profile_place *places = places_of_frame(&resolver->places, frame, &count);
        vector_push(&resolver->only_names,
                    count == 1 ? name_of_place(resolver->names, places) : NO_NAME);
    }
}

void resolver_resolve_all(struct resolver *resolver, const bool *is_light)
{
    const struct profile_stack *stacks = resolver->places.profile->stacks.items;
    size_t count = resolver->places.profile->stacks.count;
    path_id *known = resolver->path_of_stack.items;
    SCOPED(vector_guard) struct byte_vector ends_early = { 0 }; // by path
    for (stack_id id = STACK_BUILT_IN_COUNT; id < count; id++) {
        if (id + 2 * ROWS_AHEAD < count) {
            __builtin_prefetch(&known[stacks[id + 2 * ROWS_AHEAD].parent]);
            struct profile_stack soon = stacks[id + ROWS_AHEAD];
            if (known[soon.parent])
                paths_prefetch(resolver->paths, known[soon.parent],
                               resolver->only_names.items[soon.frame]);
        }
        stack_id parent = stacks[id].parent;
        path_id path =
            parent && !known[parent] ? resolver_resolve(resolver, parent) : known[parent];
        if (path < ends_early.count && ends_early.items[path]) {
            known[id] = path;
            continue;
        }
        known[id] = path = enter_frame(resolver, path, stacks[id].frame);
        if (is_light && is_light[stacks[id].frame]) {
            vector_extend_to(&ends_early, path + 1);
            ends_early.items[path] = true;
        }
    }
}

path_id resolver_resolve(struct resolver *resolver, stack_id stack)
{
    if (stack == STACK_ROOT)
        return paths_child(resolver->paths, PATH_ROOT,
                           names_intern_state(resolver->names, "[unknown]", FRAME_KIND_UNKNOWN));

    const struct profile_stack *stacks = resolver->places.profile->stacks.items;
    path_id *known = resolver->path_of_stack.items;
    struct u32_vector *unresolved = &resolver->unresolved;
    for (; stack != STACK_ROOT && !known[stack]; stack = stacks[stack].parent)
        vector_push(unresolved, stack);
    path_id path = known[stack];
    while (unresolved->count) {
        stack = unresolved->items[--unresolved->count];
        known[stack] = path = enter_frame(resolver, path, stacks[stack].frame);
    }
    return path;
}

bool resolver_shows_call(struct resolver *resolver, stack_id stack)
{
    if (!resolver->hidden_path || stack == STACK_ROOT)
        return true;
    struct profile_stack call = resolver->places.profile->stacks.items[stack];
    size_t count;
    return shows(resolver, call.parent ? resolver_path(resolver, call.parent) : PATH_ROOT,
                 places_of_frame(&resolver->places, call.frame, &count));
}

bool *names_own_functions(const struct names *names)
{
    SCOPED(names_deinit) struct names shortened;
    names_init(&shortened, names->profile, (struct name_style){ 0 });
    if (names->style.full) {
        names_update(&shortened);
        names = &shortened;
    }
    SCOPED(free_guard) const char **texts = xcalloc(names->of_function.count, sizeof *texts);
    for (size_t id = 0; id < names->of_function.count; id++)
        texts[id] = name_plain_text(names, names->of_function.items[id]);
    return find_own_functions(names->profile, texts);
}

static void apply_shape(struct resolver *resolver, const struct shape *shape, bool hides_allocators)
{
    const struct u32_vector *names = &resolver->names->of_function;
    SCOPED(free_guard) struct spelling *texts = xcalloc(names->count, sizeof *texts);
    for (size_t id = 0; id < names->count; id++)
        texts[id] = name_spelling(resolver->names, names->items[id]);
    SCOPED(free_guard) bool *is_own = shape->mine ? names_own_functions(resolver->names) : NULL;
    shaper_init(&resolver->shaper, shape, resolver->places.profile, texts, is_own);
    for (size_t id = 0; hides_allocators && id < names->count; id++)
        if (resolver->shaper.roles.items[id] == SHAPE_SHOWN &&
            is_allocator_function(texts[id].plain))
            resolver->shaper.roles.items[id] = SHAPE_HIDDEN;
    resolver->hidden_path =
        paths_child(resolver->paths, PATH_ROOT,
                    names_intern_state(resolver->names, HIDDEN_NAME, FRAME_KIND_OTHER));
}

/** The same text matches more as a regular expression than as a name. */
static void describe_kinds(const struct patterns *patterns, char **text)
{
    vector_for_each (pattern, patterns)
        text_append(text, " ", "%s", pattern->regex ? "regex" : "name");
}

bool resolver_prepare(struct resolver *resolver, struct path_rules rules)
{
    struct frame_places *places = &resolver->places;
    const struct profile *profile = places->profile;
    char *shape_text = xstrdup(rules.hides_allocators ? "heap" : "");
    shape_describe(rules.shape, &shape_text);
    describe_kinds(&rules.shape->roots, &shape_text);
    describe_kinds(&rules.shape->hidden, &shape_text);
    // New places may be new names for frames that are on paths already.
    if (resolver->place_count != profile->places.count || places->no_inline != rules.no_inline ||
        places->keeps_machinery != rules.keeps_machinery ||
        resolver->collapse_recursion != rules.collapse_recursion ||
        strcmp(resolver->shape_text ?: "", shape_text) != 0)
        resolver_forget(resolver);
    resolver->place_count = profile->places.count;
    places->no_inline = rules.no_inline;
    places->keeps_machinery = rules.keeps_machinery;
    resolver->collapse_recursion = rules.collapse_recursion;
    free(resolver->shape_text);
    resolver->shape_text = shape_text;

    bool is_fresh = !resolver->path_of_stack.count;
    vector_extend_to(&resolver->path_of_stack, profile->stacks.count);
    frame_places_update(places);
    list_only_names(resolver);
    if (is_fresh && (rules.hides_allocators || !shape_shows_all(rules.shape)))
        apply_shape(resolver, rules.shape, rules.hides_allocators);
    return is_fresh;
}
