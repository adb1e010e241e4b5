// On random recursive profiles under random filters, every view agrees with a naive count.
#include "base/hash.h"
#include "profile/query/code/annotation.h"
#include "profile/query/code/lines.h"
#include "profile/query/code/listing.h"
#include "profile/query/lookup.h"
#include "profile/query/tables/activity.h"
#include "profile/query/tables/call_tree.h"
#include "profile/query/tables/folded.h"
#include "profile/query/tables/histogram.h"
#include "profile/query/tables/hotspots.h"
#include "profile/query/tables/path_texts.h"
#include "tests/profile/sketch.h"
#include "tests/test.h"

// Functions are named by one letter, so that a stack is a string.
enum {
    LETTERS = 6,
    DEEPEST = 12,
    THREADS = 4
};

struct truth {
    uint64_t samples;
    uint64_t weight;
    struct weights functions[LETTERS];
    uint64_t calls[LETTERS][LETTERS];
    uint64_t threads[THREADS];
};

static char random_letter(uint64_t *seed)
{
    return (char)('a' + random_below(seed, LETTERS));
}

static struct profile *random_profile(uint64_t *seed)
{
    struct profile *profile = sketch_profile();
    for (uint32_t i = 0; i < THREADS; i++)
        sketch_thread(profile, i % 2 ? "odd" : "even", 10 + i / 2, 20 + i);
    for (uint64_t time = 0; time < 3000; time += 10) {
        stack_id stack = STACK_ROOT;
        for (uint64_t depth = 1 + random_below(seed, DEEPEST); depth > 0; depth--) {
            char text[] = { random_letter(seed), random_below(seed, 4) ? '\0' : '/',
                            random_letter(seed), '\0' };
            stack = profile_intern_stack(profile, stack,
                                         sketch_frame(profile, text, random_below(seed, 2)));
        }
        vector_push(&profile->samples,
                    { .time = time,
                      .weight = 1 + random_below(seed, 100),
                      .stack = stack,
                      .thread = (thread_id)random_below(seed, THREADS),
                      .state = random_below(seed, 4) ? SAMPLE_TAKEN : SAMPLE_BLOCKED });
    }
    measure_id wall = profile_add_wall_time(profile);
    vector_for_each (sample, &profile->samples)
        sample->measure = sample->state == SAMPLE_TAKEN ? MAIN_MEASURE : wall;
    return profile;
}

static void random_filter(uint64_t *seed, struct filter *filter)
{
    *filter = (struct filter){ .collapse_recursion = random_below(seed, 2),
                               .no_inline = random_below(seed, 2),
                               .wall = random_below(seed, 2) };
    if (!random_below(seed, 3))
        filter_add_thread(filter, random_below(seed, 2) ? "Odd" : "22");
    if (!random_below(seed, 3))
        vector_push(&filter->pids, 11);
    if (!random_below(seed, 2))
        filter->time =
            (struct time_range){ random_below(seed, 1500), 1500 + random_below(seed, 1500) };
    for (uint64_t left = random_below(seed, 3); left > 0; left--)
        assert_ok(
            filter_add_regex(filter, (char[]){ random_letter(seed), 0 }, !random_below(seed, 3)));
}

/** The innermost letter first. */
static void spell(const struct profile *profile, stack_id stack, bool no_inline, char *letters)
{
    for (; stack != STACK_ROOT; stack = profile->stacks.items[stack].parent) {
        const struct profile_frame *frame =
            &profile->frames.items[profile->stacks.items[stack].frame];
        for (size_t i = no_inline ? 1 : frame->place_count; i-- > 0;) {
            function_id function = profile->places.items[frame->first_place + i].function;
            *letters++ = *profile_string(profile, profile->functions.items[function].name);
        }
    }
    *letters = '\0';
}

static uint64_t kept_weight(const struct profile_sample *sample, const struct filter *filter,
                            const char *letters)
{
    bool passes = sample->state == SAMPLE_TAKEN || filter->wall;
    if (filter->threads.count)
        passes &= filter->threads.items[0][0] == 'O' ? sample->thread % 2 : sample->thread == 2;
    if (filter->pids.count)
        passes &= sample->thread >= 2;
    vector_for_each (pattern, &filter->patterns)
        passes &= !strstr(letters, pattern->text) == pattern->ignore;
    uint64_t weight = 0;
    for (uint64_t i = 0; passes && i < sample->weight; i++)
        weight += time_range_contains(filter->time, sample->time + (sample->state ? i : 0));
    return weight;
}

static struct truth count_naively(const struct profile *profile, const struct filter *filter)
{
    struct truth truth = { 0 };
    vector_for_each (sample, &profile->samples) {
        char letters[2 * DEEPEST + 1];
        spell(profile, sample->stack, filter->no_inline, letters);
        uint64_t weight = kept_weight(sample, filter, letters);
        truth.samples += weight > 0;
        truth.weight += weight;
        truth.threads[sample->thread] += weight;
        for (int f = 0; f < LETTERS; f++) {
            truth.functions[f].self += letters[0] == 'a' + f ? weight : 0;
            truth.functions[f].total += strchr(letters, 'a' + f) ? weight : 0;
            for (int g = 0; g < LETTERS; g++)
                if (strstr(letters, (char[]){ (char)('a' + g), (char)('a' + f), 0 }))
                    truth.calls[f][g] += weight;
        }
    }
    return truth;
}

static int letter_of(const struct query *query, name_id name)
{
    return *name_text(&query->names, name) - 'a';
}

static void check_neighbours(struct query *query, const struct truth *truth, name_id name)
{
    int f = letter_of(query, name);
    uint64_t callers[LETTERS] = { 0 }, callees[LETTERS] = { 0 };
    SCOPED(vector_guard) struct hotspots next = { 0 };
    query_callers(query, name, &next);
    vector_for_each (caller, &next)
        callers[letter_of(query, caller->name)] = caller->weights.total;
    query_callees(query, name, &next);
    vector_for_each (callee, &next)
        callees[letter_of(query, callee->name)] = callee->weights.total;
    for (int g = 0; g < LETTERS; g++) {
        // Collapsing drops the call that closes a cycle, but makes none up.
        bool may_drop = query->filter->collapse_recursion;
        assert_in_range(callers[g], may_drop ? 0 : truth->calls[g][f], truth->calls[g][f]);
        assert_in_range(callees[g], may_drop ? 0 : truth->calls[f][g], truth->calls[f][g]);
    }
}

static void check_annotation(struct query *query, const struct hotspot *hotspot)
{
    SCOPED(annotation_deinit) struct annotation annotation;
    annotation_init(&annotation, query, hotspot->name);
    assert_int_equal(annotation.total, hotspot->weights.total);
    uint64_t self = 0;
    vector_for_each (line, &annotation.lines) {
        assert_in_range(line->weights.total, line->weights.self, annotation.total);
        self += line->name == hotspot->name ? line->weights.self : 0;
    }
    assert_int_equal(self, hotspot->weights.self);
}

static void check_functions(struct query *query, const struct truth *truth)
{
    SCOPED(vector_guard) struct hotspots hotspots = { 0 };
    query_hotspots(query, &hotspots);
    struct weights found[LETTERS] = { 0 };
    vector_for_each (hotspot, &hotspots) {
        found[letter_of(query, hotspot->name)] = hotspot->weights;
        assert_true(hotspot->weights.total <= query->weight);
        check_neighbours(query, truth, hotspot->name);
        check_annotation(query, hotspot);
    }
    assert_memory_equal(found, truth->functions, sizeof found);

    SCOPED(vector_guard) struct hot_lines lines = { 0 };
    query_lines(query, BY_SELF, &lines);
    vector_for_each (line, &lines)
        found[letter_of(query, line->name)].self -= line->weights.self;
    for (int f = 0; f < LETTERS; f++)
        assert_int_equal(found[f].self, 0);
}

static void check_tree(const struct query *query, const struct truth *truth,
                       enum tree_direction direction)
{
    SCOPED(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, query, direction);
    struct weights found[LETTERS] = { 0 };
    for (node_id id = NODE_ROOT; id < tree.nodes.count; id++) {
        const struct tree_node *node = call_tree_expand(&tree, id);
        uint64_t below = 0;
        for (uint32_t i = 0; i < node->child_count; i++)
            below += tree.nodes.items[node->first_child + i].weights.total;
        assert_true(below <= node->weights.total);
        if (direction == TOP_DOWN)
            assert_int_equal(below + node->weights.self, node->weights.total);
        if (id == NODE_ROOT)
            continue;
        bool is_first = true;
        for (node_id above = node->parent; above; above = tree.nodes.items[above].parent)
            is_first &= tree.nodes.items[above].name != node->name;
        found[letter_of(query, node->name)].self += node->weights.self;
        found[letter_of(query, node->name)].total += is_first ? node->weights.total : 0;
    }
    assert_memory_equal(found, truth->functions, sizeof found);
}

static void check_threads(struct query *query, const struct truth *truth)
{
    SCOPED(vector_guard) struct actors actors = { 0 };
    query_actors(query, &actors);
    uint64_t found[THREADS] = { 0 };
    vector_for_each (actor, &actors)
        found[actor->thread] += actor->is_process ? 0 : actor->weight;
    assert_memory_equal(found, truth->threads, sizeof found);

    SCOPED(vector_guard) struct folded_stacks stacks = { 0 };
    query_folded(query, &stacks);
    assert_int_equal(folded_weight(&stacks), truth->weight);
    for (size_t i = 1; i < stacks.count; i++)
        assert_true(folded_compare(&stacks.items[i - 1], &stacks.items[i]) < 0);

    struct histogram histogram = { 0 };
    histogram_reset(&histogram, (struct time_range){ query->time.from, query->time.to ?: 4000 }, 7,
                    1);
    query_thread_history(query, &(struct u32_vector){ 0 }, &histogram);
    uint64_t sum = 0;
    vector_for_each (bin, &histogram.bins)
        sum += *bin;
    vector_deinit(&histogram.bins);
    assert_int_equal(sum, truth->weight);
}

TEST(views_agree_under_every_filter)
{
    for (uint64_t round = 0; round < 12; round++) {
        uint64_t seed = round;
        SCOPED(profile_guard) struct profile *profile = random_profile(&seed);
        SCOPED(query_deinit) struct query query;
        query_init(&query, profile, (struct name_style){ 0 });
        for (int run = 0; run < 20; run++) {
            SCOPED(filter_deinit) struct filter filter;
            random_filter(&seed, &filter);
            struct truth truth = count_naively(profile, &filter);
            query_run(&query, &filter);
            assert_int_equal(query.weight, truth.weight);
            check_functions(&query, &truth);
            check_tree(&query, &truth, TOP_DOWN);
            check_tree(&query, &truth, BOTTOM_UP);
            check_threads(&query, &truth);
        }
    }
}

static void assert_same_from(const struct query *whole, path_id path, const struct query *pruned,
                             path_id twin, uint64_t least)
{
    assert_int_equal(query_weights(pruned, twin).total, query_weights(whole, path).total);
    if (query_weights(whole, path).total < least)
        return;
    assert_int_equal(query_weights(pruned, twin).self, query_weights(whole, path).self);
    path_for_each_child (child, &whole->paths, path) {
        path_id found = pruned->paths.items[twin].first_child;
        while (found && pruned->paths.items[found].name != whole->paths.items[child].name)
            found = pruned->paths.items[found].next_sibling;
        assert_int_not_equal(found, PATH_ROOT);
        assert_same_from(whole, child, pruned, found, least);
    }
}

TEST(a_tree_loses_nothing_that_it_would_show)
{
    for (uint64_t round = 0; round < 12; round++) {
        uint64_t seed = round;
        SCOPED(profile_guard) struct profile *profile = random_profile(&seed);
        profile->facts.finished = true;
        // Names that are rare, and one that is heavy only in sum, each calling on.
        for (size_t i = 0; i < 100; i++) {
            stack_id *stack = &profile->samples.items[i].stack;
            char text[] = { i % 2 ? 'z' : (char)('g' + random_below(&seed, 19)), '\0' };
            *stack = i % 3 ? STACK_ROOT : *stack;
            *stack = profile_intern_stack(profile, *stack, sketch_frame(profile, text, i));
            *stack =
                profile_intern_stack(profile, *stack, sketch_frame(profile, (char[]){ "a/b" }, 0));
        }
        struct filter filter = { .no_inline = round % 2 };
        SCOPED(query_deinit) struct query whole;
        SCOPED(query_deinit) struct query pruned;
        query_init(&whole, profile, (struct name_style){ 0 });
        query_init(&pruned, profile, (struct name_style){ 0 });
        pruned.tree_share = 0.02;
        query_run(&whole, &filter);
        query_run(&pruned, &filter);
        assert_true(pruned.paths.count < whole.paths.count);
        assert_same_from(&whole, PATH_ROOT, &pruned, PATH_ROOT, whole.weight / 50);
    }
}

static struct error *one_instruction(const char *path, const char *build_id, uint64_t first_svma,
                                     uint64_t last_svma, instruction_visitor *visit, void *context)
{
    (void)path, (void)build_id;
    visit(first_svma, last_svma - first_svma + 1, "nop", "", context);
    return NULL;
}

/** A function that starts at 0 has a callee at each of its first `count` addresses. */
static enum row_kind first_row_of_caller(uint64_t count)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    thread_id thread = sketch_thread(profile, "app", 1, 1);
    for (uint64_t svma = 0; svma < count; svma++) {
        frame_id frame = sketch_frame(profile, (char[]){ "caller" }, svma);
        stack_id stack = profile_intern_stack(profile, STACK_ROOT, frame);
        stack = profile_intern_stack(profile, stack, sketch_frame(profile, (char[]){ "leaf" }, 0));
        vector_push(&profile->samples, { .weight = 1, .stack = stack, .thread = thread });
    }
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    query_run(&query, &(struct filter){ 0 });
    name_id name;
    SCOPED(error_guard) struct error *error = query_find_function(&query, "caller", &name);
    assert_null(error);
    SCOPED(annotation_deinit) struct annotation annotation;
    annotation_init(&annotation, &query, name);
    SCOPED(listing_deinit) struct listing listing = { 0 };
    listing_add_assembly(&listing, &query, &annotation,
                         &(struct code_access){ .disassemble = one_instruction }, 1);
    return listing.items[1].kind;
}

/** The kernel is such a callee, where a function's first instruction faults or is interrupted. */
TEST(a_callee_at_a_functions_start_does_not_hide_its_instructions)
{
    assert_int_equal(first_row_of_caller(1), ROW_MESSAGE); // it may have no CFI
    assert_int_equal(first_row_of_caller(2), ROW_CODE);
}

enum {
    RECURSION_DEPTH = 1500
};

/** `paths` has pairs: a path with samples, and how far up it the callers of `node` are. */
static void check_deep_callers(struct call_tree *tree, node_id node, const struct u32_vector *paths)
{
    const struct query *query = tree->query;
    struct tree_node parent = *call_tree_expand(tree, node);
    size_t placed = 0;
    for (node_id id = parent.first_child; id < parent.first_child + parent.child_count; id++) {
        SCOPED(vector_guard) struct u32_vector above = { 0 };
        uint64_t weight = 0;
        for (size_t i = 0; i < paths->count; i += 2) {
            struct path reached = query->paths.items[paths->items[i + 1]];
            if (reached.name != tree->nodes.items[id].name)
                continue;
            placed += 2;
            weight += query_weights(query, paths->items[i]).self;
            if (reached.parent)
                vector_append(&above, ((path_id[]){ paths->items[i], reached.parent }), 2);
        }
        assert_int_equal(tree->nodes.items[id].weights.total, weight);
        assert_int_equal(tree->nodes.items[id].has_children, above.count > 0);
        if (above.count > 2) // a lone chain has nothing more to show
            check_deep_callers(tree, id, &above);
    }
    assert_int_equal(placed, paths->count);
}

TEST(a_recursion_with_samples_at_each_depth_is_not_climbed_for_each)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    sketch_thread(profile, "deep", 1, 1);
    uint64_t seed = 1;
    stack_id stack = STACK_ROOT;
    for (size_t depth = 0; depth < RECURSION_DEPTH; depth++) {
        char name[] = { depth % 700 == 699 ? 'c' : "aab"[depth % 3], '\0' };
        stack = profile_intern_stack(profile, stack, sketch_frame(profile, name, 0));
        name[0] = random_letter(&seed);
        stack_id leaf = profile_intern_stack(profile, stack, sketch_frame(profile, name, 0));
        vector_push(&profile->samples, { .weight = 1 + random_below(&seed, 100), .stack = stack });
        vector_push(&profile->samples, { .weight = 1 + random_below(&seed, 100), .stack = leaf });
    }
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    const struct filter filter = { 0 };
    query_run(&query, &filter);
    for (path_id path = 1, count = (path_id)query.paths.count; path < count; path += 7) {
        paths_add(&query.paths, query.paths.items[path].parent, query.paths.items[path].name);
        vector_push(&query.weights, { path, path }); // of that double
    }
    SCOPED(vector_guard) struct u32_vector paths = { 0 };
    for (path_id path = 1; path < query.paths.count; path++)
        if (query_weights(&query, path).self)
            vector_append(&paths, ((path_id[]){ path, path }), 2);
    SCOPED(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, &query, BOTTOM_UP);
    check_deep_callers(&tree, NODE_ROOT, &paths);
    assert_true(tree.sums.count);
}

TEST(names_that_were_made_to_collide_are_spread_out)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    for (unsigned i = 0; profile->functions.count < 1600; i++) {
        char name[16];
        if (hash_bytes(name, (size_t)snprintf(name, sizeof name, "f%x", i)) % 4096 < 16)
            profile_intern_function(profile, name, 1);
    }
    SCOPED(names_deinit) struct names names;
    names_init(&names, profile, (struct name_style){ 0 });
    names_update(&names);
    for (uint64_t hash = 0; hash < 4096; hash++) {
        assert_in_range(id_index_search_length(&profile->indexes.strings, hash), 0, 400);
        assert_in_range(id_index_search_length(&names.index, hash), 0, 400);
    }
}

TEST(a_name_as_the_root_replaces_a_pattern_with_the_same_text)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    sketch_samples(profile, sketch_thread(profile, "app", 7, 7), "main|parse_file|parse", 1);
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    SCOPED(filter_deinit) struct filter filter = { 0 };
    assert_null(patterns_add_regex(&filter.shape.roots, "parse"));
    query_run(&query, &filter);
    patterns_drop_last(&filter.shape.roots);
    patterns_add_name(&filter.shape.roots, "parse");
    query_run(&query, &filter);
    for (path_id path = 1; path < query.paths.count; path++)
        if (query_weights(&query, path).total)
            assert_string_equal(name_text(&query.names, query.paths.items[path].name), "parse");
    assert_true(query.weight);
}

static char *spell_at_length(name_id name, void *width)
{
    return xasprintf("%*u", *(int *)width, name);
}

TEST(the_texts_of_paths_stay_right_when_they_outgrow_their_room)
{
    SCOPED(paths_deinit) struct paths paths;
    paths_init(&paths);
    int width = 100000;
    SCOPED(path_texts_deinit)
    struct path_texts texts = { &paths, spell_at_length, .context = &width };
    uint64_t seed = 1;
    for (int i = 0; i < 300; i++) {
        path_id path = PATH_ROOT;
        SCOPED(free_guard) char *wanted = xcalloc(4, (size_t)width + 1);
        char *end = wanted;
        for (uint64_t left = 1 + random_below(&seed, 4); left; left--) {
            name_id name = 1 + (name_id)random_below(&seed, 5);
            path = paths_child(&paths, path, name);
            end += snprintf(end, (size_t)width + 1, "%*u", width, name);
        }
        struct text_part text = path_text(&texts, path);
        assert_int_equal(text.length, end - wanted);
        assert_int_equal(memcmp(text.start, wanted, text.length), 0);
    }
    assert_in_range(texts.bytes.count, 0, 17 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_agree_under_every_filter),
        cmocka_unit_test(a_tree_loses_nothing_that_it_would_show),
        cmocka_unit_test(a_recursion_with_samples_at_each_depth_is_not_climbed_for_each),
        cmocka_unit_test(names_that_were_made_to_collide_are_spread_out),
        cmocka_unit_test(a_name_as_the_root_replaces_a_pattern_with_the_same_text),
        cmocka_unit_test(the_texts_of_paths_stay_right_when_they_outgrow_their_room),
        cmocka_unit_test(a_callee_at_a_functions_start_does_not_hide_its_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
