// The screens let paths have doubles. Each table that they use comes out as it does without.
#include "profile/query/tables/call_tree.h"
#include "profile/query/tables/hotspots.h"
#include "tests/profile/sketch.h"
#include "tests/test.h"

enum {
    /** The first few are common, so that they recur and make cycles. */
    NAMES = 40,
    COMMON_NAMES = 5,
    FRAMES = 200,
};

static struct short_text name_of(uint64_t number)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "f%u", (unsigned)number);
    return name;
}

static struct short_text random_name(uint64_t *seed)
{
    return name_of(random_below(seed, random_below(seed, 8) ? COMMON_NAMES : NAMES));
}

static void add_sample(struct profile *profile, stack_id stack)
{
    vector_push(&profile->samples, { .time = profile->samples.count, .weight = 1, .stack = stack });
}

/** Each sample branches off an earlier stack. */
static void add_bush(struct profile *profile, stack_id trunk, const frame_id *frames, uint64_t seed)
{
    size_t first = profile->samples.count;
    for (size_t i = 0; i < 3000; i++) {
        stack_id stack =
            i % 50 ? profile->samples.items[first + random_below(&seed, i)].stack : trunk;
        do
            stack = profile_intern_stack(profile, stack, frames[random_below(&seed, FRAMES)]);
        while (random_below(&seed, 2));
        add_sample(profile, stack);
    }
}

static struct profile *bushy_profile(uint64_t *seed)
{
    struct profile *profile = sketch_profile();
    sketch_thread(profile, "app", 1, 1);
    frame_id frames[FRAMES];
    for (size_t i = 0; i < FRAMES; i++) {
        SCOPED(free_guard)
        char *text = i % 4 ? xstrdup(random_name(seed).text)
                           : xasprintf("%s/f%zu", random_name(seed).text, i % COMMON_NAMES);
        frames[i] = sketch_frame(profile, text, i);
    }
    // One function makes the same calls from two places, which are too far apart to be merged.
    for (uint64_t svma = 0; svma < 2; svma++) {
        frame_id trunk = sketch_frame(profile, name_of(NAMES).text, svma);
        add_bush(profile, profile_intern_stack(profile, STACK_ROOT, trunk), frames, *seed);
    }
    // Cycles around the longest that collapses.
    for (size_t length = LONGEST_CYCLE - 1; length <= LONGEST_CYCLE + 1; length++) {
        stack_id stack = STACK_ROOT;
        for (size_t i = 0; i < 3 * length; i++) {
            add_sample(profile, profile_intern_stack(profile, stack, frames[i]));
            stack = profile_intern_stack(profile, stack,
                                         sketch_frame(profile, name_of(i % length).text, FRAMES));
            add_sample(profile, profile_intern_stack(profile, stack, frames[FRAMES - 1 - i]));
        }
    }
    return profile;
}

static void assert_same_rows(const struct hotspots *a, const struct hotspots *b)
{
    assert_int_equal(a->count, b->count);
    for (size_t i = 0; i < a->count; i++) {
        assert_int_equal(a->items[i].name, b->items[i].name);
        assert_memory_equal(&a->items[i].weights, &b->items[i].weights, sizeof(struct weights));
    }
}

static void assert_same_functions(struct query *plain, struct query *swept)
{
    SCOPED(vector_guard) struct hotspots expected = { 0 };
    SCOPED(vector_guard) struct hotspots found = { 0 };
    query_hotspots(plain, &expected);
    query_hotspots(swept, &found);
    assert_same_rows(&expected, &found);
    for (name_id name = 1; name < plain->names.all.count; name += 5) {
        query_callers(plain, name, &expected);
        query_callers(swept, name, &found);
        assert_same_rows(&expected, &found);
        query_callees(plain, name, &expected);
        query_callees(swept, name, &found);
        assert_same_rows(&expected, &found);
    }
}

static bool is_name(name_id name, const void *wanted)
{
    return name == *(const name_id *)wanted;
}

static void assert_same_tree(const struct query *plain, const struct query *swept,
                             enum tree_direction direction)
{
    SCOPED(call_tree_deinit) struct call_tree expected;
    SCOPED(call_tree_deinit) struct call_tree found;
    call_tree_init(&expected, plain, direction);
    call_tree_init(&found, swept, direction);
    for (node_id id = NODE_ROOT; id < expected.nodes.count; id++) {
        const struct tree_node *a = call_tree_expand(&expected, id);
        const struct tree_node *b = call_tree_expand(&found, id);
        assert_true(a->name == b->name && a->child_count == b->child_count &&
                    a->weights.self == b->weights.self && a->weights.total == b->weights.total);
    }
    // A search leads to the heaviest node, and of equals to the one that was seen first.
    for (name_id name = 1; direction == TOP_DOWN && name < plain->names.all.count; name += 3) {
        path_id best = PATH_ROOT;
        for (path_id path = 1; path < plain->paths.count; path++)
            if (plain->paths.items[path].name == name &&
                query_weights(plain, path).total > (best ? query_weights(plain, best).total : 0))
                best = path;
        SCOPED(vector_guard) struct u32_vector trail = { 0 };
        paths_list_names(&plain->paths, best, &trail);
        assert_int_equal(call_tree_find(&found, is_name, &name), call_tree_follow(&found, &trail));
    }
}

TEST(tables_are_the_same_with_doubles)
{
    uint64_t seed = 1;
    SCOPED(profile_guard) struct profile *profile = bushy_profile(&seed);
    SCOPED(query_deinit) struct query plain;
    SCOPED(query_deinit) struct query swept;
    query_init(&plain, profile, (struct name_style){ 0 });
    query_init(&swept, profile, (struct name_style){ 0 });
    swept.allows_doubles = true;
    size_t runs_with_doubles = 0;
    for (unsigned run = 0; run < 24; run++) {
        SCOPED(filter_deinit)
        struct filter filter = { .collapse_recursion = run & 1, .no_inline = run & 2 };
        if (run & 4)
            patterns_add_name(&filter.shape.hidden, random_name(&seed).text);
        if (run >= 8)
            patterns_add_name(&filter.shape.roots, random_name(&seed).text);
        if (run >= 16) {
            filter.shape.depth = 2 + (unsigned)random_below(&seed, 8);
            filter.shape.is_bottom_up = random_below(&seed, 2);
        }
        query_run(&plain, &filter);
        query_run(&swept, &filter);
        runs_with_doubles +=
            filter_keeps_all(&filter) && swept.paths.count > plain.paths.count + 100;
        assert_same_functions(&plain, &swept);
        assert_same_tree(&plain, &swept, TOP_DOWN);
        assert_same_tree(&plain, &swept, BOTTOM_UP);
    }
    assert_true(runs_with_doubles > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_the_same_with_doubles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
