// Under any mix of options that shape stacks, every view, its JSON and the page's data say what a
// plain model says, on random profiles whose samples weigh anything.
#include "profile/query/tables/folded.h"
#include "report/page/data.h"
#include "report/report.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

// Each function's name is a letter. a to c are the program's own, s is inlined from a standard
// header, and x and y are in a system's library. A stack is a string of them, the root first.
#define LETTERS "abcsxy"
#define HIDDEN '?'

enum {
    PROFILES = 100,
    SAMPLES = 40,
    LONGEST_STACK = 32,
};

struct stack {
    char letters[LONGEST_STACK];
};

struct row {
    struct stack stack;
    uint64_t weight;
};

/** In a tree's order: the leaf is first where it is bottom-up. */
struct rows_by_stack {
    VECTOR_FIELDS(struct row);
};

/** Each text is one letter, or empty. */
struct choice {
    char root[2];
    char hidden[2];
    char focus[2];
    bool hides_library;
    bool mine;
    unsigned depth;
    bool is_bottom_up;
};

static frame_id add_frame(struct profile *profile, const char *letters, uint32_t line)
{
    module_id module = strchr("xy", *letters) ? 2 : 1;
    struct profile_place places[4];
    for (size_t i = 0; letters[i]; i++) {
        const char *file = letters[i] == 's' ? "/usr/include/c++/12/vector"
                           : module == 1     ? "/nowhere/app.c"
                                             : "";
        places[i] = (struct profile_place){
            .function = profile_intern_function(profile, (char[]){ letters[i], '\0' }, module),
            .file = profile_intern_string(profile, file),
            .line = *file ? line : 0,
        };
    }
    frame_id frame = profile_add_frame(profile, FRAME_KIND_NATIVE, module, line, 0);
    profile_name_frame(profile, frame, places, strlen(letters));
    return frame;
}

static struct profile *random_profile(uint64_t *seed, struct rows_by_stack *ret)
{
    static const char *const kinds[] = { "a", "b", "c", "as", "sb", "csa", "x", "y" };
    struct profile *profile = sketch_profile();
    profile_add_module(profile, "/usr/lib/libxy.so.1", "");
    frame_id frames[2 * ARRAY_SIZE(kinds)];
    for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
        frames[i] = add_frame(profile, kinds[i / 2], (uint32_t)i + 1);
    sketch_thread(profile, "app", 10, 10);
    sketch_thread(profile, "worker", 10, 11);
    for (uint64_t i = 0; i < SAMPLES; i++) {
        struct row row = { .weight = NS_PER_MS / 10 + random_below(seed, 3 * NS_PER_MS) };
        stack_id stack = STACK_ROOT;
        char *end = row.stack.letters;
        for (uint64_t depth = 1 + random_below(seed, 5); depth > 0; depth--) {
            size_t frame = random_below(seed, ARRAY_SIZE(frames));
            stack = profile_intern_stack(profile, stack, frames[frame]);
            end = stpcpy(end, kinds[frame / 2]);
        }
        vector_push(
            &profile->samples,
            { .time = i * NS_PER_MS, .weight = row.weight, .stack = stack, .thread = i % 2 });
        vector_push(ret, row);
    }
    profile->facts.wall_ns = SAMPLES * NS_PER_MS;
    return profile;
}

static char random_letter(uint64_t *seed)
{
    return random_below(seed, 3) ? '\0' : LETTERS[random_below(seed, strlen(LETTERS))];
}

static struct choice random_choice(uint64_t *seed)
{
    struct choice choice = { 0 };
    *choice.root = random_letter(seed);
    *choice.hidden = random_letter(seed);
    *choice.focus = random_letter(seed);
    choice.hides_library = !random_below(seed, 4);
    choice.mine = !random_below(seed, 3);
    choice.depth = random_below(seed, 2) ? 0 : (unsigned)random_below(seed, 5);
    choice.is_bottom_up = !random_below(seed, 4);
    return choice;
}

static void make_filter(const struct choice *choice, struct filter *ret)
{
    *ret = (struct filter){ .shape = { .mine = choice->mine,
                                       .depth = choice->depth,
                                       .is_bottom_up = choice->is_bottom_up } };
    if (*choice->root)
        patterns_add_name(&ret->shape.roots, choice->root);
    if (*choice->hidden)
        assert_ok(patterns_add_regex(&ret->shape.hidden, choice->hidden));
    if (*choice->focus)
        assert_ok(filter_add_name(ret, choice->focus, false));
    if (choice->hides_library)
        assert_ok(patterns_add_regex(&ret->shape.hidden_modules, "^libxy"));
}

static bool is_hidden(const struct choice *choice, char letter)
{
    return letter != *choice->root &&
           (letter == *choice->hidden || (choice->hides_library && strchr("xy", letter)) ||
            (choice->mine && strchr("sxy", letter)));
}

/** Returns false if the sample is dropped. */
static bool model(const struct choice *choice, const char *letters, struct stack *ret)
{
    const char *root = *choice->root ? strchr(letters, *choice->root) : letters;
    if (!root || (*choice->focus && !strchr(letters, *choice->focus)))
        return false;
    const char *at = root;
    if (choice->is_bottom_up && !*choice->root)
        at = letters + strlen(letters) - 1;
    *ret = (struct stack){ 0 };
    size_t count = 0;
    for (ptrdiff_t i = at - letters; i >= 0 && letters[i]; i += choice->is_bottom_up ? -1 : 1)
        if (!is_hidden(choice, letters[i]) && (!choice->depth || count < choice->depth))
            ret->letters[count++] = letters[i];
    *ret->letters = count ? *ret->letters : HIDDEN;
    return true;
}

static uint64_t weight_under(const struct rows_by_stack *rows, const char *start, bool ends_there)
{
    uint64_t sum = 0;
    vector_for_each (row, rows)
        if (strncmp(row->stack.letters, start, strlen(start) + ends_there) == 0)
            sum += row->weight;
    return sum;
}

static struct weights weights_of(const struct rows_by_stack *rows, const char *letters)
{
    struct weights sum = { 0 };
    vector_for_each (row, rows) {
        const char *stack = row->stack.letters;
        sum.self += strchr(letters, stack[strlen(stack) - 1]) ? row->weight : 0;
        sum.total += strpbrk(stack, letters) ? row->weight : 0;
    }
    return sum;
}

static char letter_of(const char *name)
{
    return strcmp(name, HIDDEN_NAME) == 0 ? HIDDEN : *name;
}

static const char *output_of(struct query *query, void (*view)(const struct report *), bool json)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    view(&(struct report){ .out = out, .query = query, .json = json, .unfolds = true });
    xclose_memstream(out, &text);
    return keep(text, free);
}

static uint64_t integer(yajl_val parent, const char *key)
{
    return (uint64_t)YAJL_GET_INTEGER(json_get(parent, key));
}

static yajl_val json_rows(struct query *query, void (*view)(const struct report *))
{
    yajl_val all = json_parse(output_of(query, view, true));
    assert_int_equal(integer(all, "total"), query->weight);
    assert_string_equal(json_string(all, "unit"), "nanoseconds");
    return json_get(all, "rows");
}

#define for_each_value(value, list)                                                                \
    for (yajl_val *value = (list)->u.array.values;                                                 \
         value && value < (list)->u.array.values + (list)->u.array.len; value++)

/** Returns the sum of the totals. */
static uint64_t check_nodes(yajl_val nodes, const struct rows_by_stack *wanted, struct stack above,
                            bool is_bottom_up, const char **text)
{
    uint64_t sum = 0, last = UINT64_MAX;
    size_t depth = strlen(above.letters);
    for_each_value(node, nodes)
    {
        const char *name = json_string(*node, "function");
        above.letters[depth] = letter_of(name);
        uint64_t total = integer(*node, "total");
        uint64_t own = weight_under(wanted, above.letters, true);
        assert_int_equal(total, weight_under(wanted, above.letters, false));
        assert_int_equal(integer(*node, "self"), !is_bottom_up ? own : depth ? 0 : total);
        assert_true(total <= last);

        // The text has the same rows, each indented by its depth.
        const char *line = *text = strchr(*text, '\n') + 1, *end = strchr(line, '\n');
        struct short_text amount = format_duration(total);
        assert_non_null(memmem(line, 18, amount.text, strlen(amount.text)));
        assert_int_equal(end - line, 26 + 2 * depth + strlen(name));
        assert_memory_equal(end - strlen(name), name, strlen(name));

        assert_int_equal(
            own + check_nodes(json_get(*node, "children"), wanted, above, is_bottom_up, text),
            total);
        sum += last = total;
    }
    return sum;
}

static void check_tree(struct query *query, const struct rows_by_stack *wanted, bool is_bottom_up)
{
    void (*view)(const struct report *) = is_bottom_up ? report_callers : report_tree;
    const char *text = output_of(query, view, false);
    text = strstr(text, "Function, and");
    assert_int_equal(
        check_nodes(json_rows(query, view), wanted, (struct stack){ 0 }, is_bottom_up, &text),
        query->weight);
}

static void check_functions(struct query *query, const struct rows_by_stack *wanted)
{
    const char *text = output_of(query, report_flat, false);
    uint64_t sum = 0, of_lines[256] = { 0 };
    yajl_val lines = json_rows(query, report_lines), functions = json_rows(query, report_flat);
    for_each_value(line, lines)
    {
        char letter[] = { letter_of(json_string(*line, "function")), '\0' };
        of_lines[(uint8_t)*letter] += integer(*line, "self");
        assert_in_range(integer(*line, "total"), integer(*line, "self"),
                        weights_of(wanted, letter).total);
    }
    for_each_value(row, functions)
    {
        char letter[] = { letter_of(json_string(*row, "function")), '\0' };
        struct weights weights = weights_of(wanted, letter);
        assert_int_equal(integer(*row, "self"), weights.self);
        assert_int_equal(integer(*row, "total"), weights.total);
        assert_int_equal(of_lines[(uint8_t)*letter], weights.self);
        assert_non_null(strstr(text, textf("%s  %s ", format_duration(weights.total).text,
                                           json_string(*row, "function"))));
        sum += weights.self;
    }
    assert_int_equal(sum, query->weight);
}

static void check_modules_and_threads(struct query *query, const struct rows_by_stack *wanted)
{
    yajl_val modules = json_rows(query, report_modules), threads = json_rows(query, report_threads);
    uint64_t of_modules = 0, of_threads = 0;
    for_each_value(row, modules)
    {
        char first = *json_string(*row, "module");
        struct weights weights = weights_of(wanted, first == 'a'   ? "abcs"
                                                    : first == 'l' ? "xy"
                                                                   : "?");
        assert_int_equal(integer(*row, "self"), weights.self);
        assert_int_equal(integer(*row, "total"), weights.total);
        of_modules += weights.self;
    }
    for_each_value(row, threads) of_threads += integer(*row, "total");
    assert_int_equal(of_modules, query->weight);
    assert_int_equal(of_threads, query->weight);
}

static void assert_same_stacks(const struct rows_by_stack *found,
                               const struct rows_by_stack *wanted, uint64_t tolerance)
{
    // Whatever is under a path counts together, so rounding errors must not add up there.
    vector_for_each (row, wanted) {
        for (struct stack path = row->stack;; path.letters[strlen(path.letters) - 1] = '\0') {
            uint64_t weight = weight_under(wanted, path.letters, false);
            assert_in_range(weight_under(found, path.letters, false),
                            weight - MIN(weight, tolerance), weight + tolerance);
            if (!*path.letters)
                break;
        }
    }
    vector_for_each (row, found)
        assert_true(weight_under(wanted, row->stack.letters, true));
}

static void check_folded(struct query *query, const struct rows_by_stack *wanted)
{
    SCOPED(vector_guard) struct rows_by_stack found = { 0 };
    char *rest = textf("%s", output_of(query, report_folded, false));
    for (char *line; *(line = strsep(&rest, "\n"));) {
        struct row row = { .weight = strtoull(strchr(line, ' '), NULL, 10) * NS_PER_MS };
        *strchr(line, ' ') = '\0';
        strsep(&line, ";");
        for (char *at = row.stack.letters; line;)
            *at++ = letter_of(strsep(&line, ";"));
        vector_push(&found, row);
    }
    assert_same_stacks(&found, wanted, query->profile->threads.count * NS_PER_MS);
}

static void print_page_data(const struct report *report)
{
    yajl_gen json = compact_json_create(report->out);
    yajl_gen_map_open(json);
    put_page_data(json, report->query, 0);
    yajl_gen_map_close(json);
    yajl_gen_free(json);
}

static size_t item(yajl_val parent, const char *key, size_t index)
{
    return (size_t)YAJL_GET_INTEGER(json_get(parent, key)->u.array.values[index]);
}

static void check_page(struct query *query, const struct rows_by_stack *wanted)
{
    yajl_val data = json_parse(output_of(query, print_page_data, false));
    SCOPED(vector_guard) VECTOR(struct stack) paths = { 0 };
    vector_push(&paths, { 0 });
    for (size_t i = 1; i < json_get(data, "paths.name")->u.array.len; i++) {
        struct stack path = vector_last(&paths);
        char *end = path.letters + strlen(path.letters) - item(data, "paths.climb", i);
        yajl_val name = json_get(data, "names.text")->u.array.values[item(data, "paths.name", i)];
        end[0] = letter_of(name->u.string);
        end[1] = '\0';
        vector_push(&paths, path);
    }
    yajl_val series = json_get(data, "allSeries")->u.array.values[0];
    SCOPED(vector_guard) struct rows_by_stack found = { 0 };
    for (size_t i = 0; i < json_get(series, "path")->u.array.len; i++)
        vector_push(&found, { paths.items[item(series, "path", i)], item(series, "weight", i) });
    assert_same_stacks(&found, wanted, 0);
}

static void check_choice(struct query *query, const struct rows_by_stack *samples,
                         const struct choice *choice)
{
    SCOPED(vector_guard) struct rows_by_stack wanted = { 0 };
    vector_for_each (sample, samples) {
        struct row row = { .weight = sample->weight };
        if (model(choice, sample->stack.letters, &row.stack))
            vector_push(&wanted, row);
    }
    SCOPED(filter_deinit) struct filter filter;
    make_filter(choice, &filter);
    query_run(query, &filter);
    assert_int_equal(query->weight, weight_under(&wanted, "", false));
    if (!wanted.count)
        return;
    check_tree(query, &wanted, choice->is_bottom_up);
    if (choice->is_bottom_up)
        return;
    check_functions(query, &wanted);
    check_modules_and_threads(query, &wanted);
    check_folded(query, &wanted);
    check_page(query, &wanted);
}

TEST(views_json_and_page_agree_under_every_shape)
{
    for (uint64_t round = 0, seed = 1; round < PROFILES; round++) {
        SCOPED(vector_guard) struct rows_by_stack samples = { 0 };
        SCOPED(profile_guard) struct profile *profile = random_profile(&seed, &samples);
        // As on the screens, one query goes through several filters.
        SCOPED(query_deinit) struct query query;
        query_init(&query, profile, (struct name_style){ 0 });
        for (int i = 0; i < 3; i++) {
            struct choice choice = random_choice(&seed);
            check_choice(&query, &samples, &choice);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(views_json_and_page_agree_under_every_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
