// What is added to the names of functions that would collide, and how two builds are matched.
#include "profile/query/names/names.h"
#include "tests/profile/sketch.h"
#include "tests/support/scratch.h"

struct row {
    const char *name;
    enum function_kind kind;
    const char *file;
    uint32_t line;
    uint32_t number;
    uint64_t start_svma;
};

#define ROW(...)                                                                                   \
    {                                                                                              \
        .name = __VA_ARGS__                                                                        \
    }
#define GLOBAL(text) ROW(text, FUNCTION_GLOBAL)
#define LOCAL(text, ...) ROW(text, FUNCTION_LOCAL, __VA_ARGS__)
#define PIECE(text, ...) ROW(text, FUNCTION_PIECE, __VA_ARGS__)
#define NAMES(...) names_of((const struct row[]){ __VA_ARGS__, { 0 } })

static void release_names(void *resource)
{
    struct names *names = resource;
    profile_destroy((struct profile *)names->profile);
    names_deinit(names);
    free(names);
}

/** The functions come one by one, as in a live profile. */
static struct names *names_of(const struct row *rows)
{
    struct profile *profile = sketch_profile();
    struct names *names = keep(xmalloc(sizeof *names), release_names);
    names_init(names, profile, (struct name_style){ 0 });
    for (const struct row *row = rows; row->name; row++) {
        struct profile_function function = { profile_intern_string(profile, row->name),
                                             1,
                                             row->kind,
                                             profile_intern_string(profile, row->file),
                                             row->line,
                                             row->number,
                                             row->start_svma };
        vector_push(&profile->functions, function);
        names_update(names);
    }
    return names;
}

/** The name of each of the functions of `from`; in `to`, unless that is NULL. */
static const char *listed(const struct names *from, struct names *to)
{
    const char *text = "";
    for (size_t id = FRAME_BUILT_IN_COUNT; id < from->of_function.count; id++) {
        name_id name = from->of_function.items[id];
        name = to ? names_counterpart(to, from, name) : name;
        text = textf("%s%s;", text, name_text(to ?: from, name));
    }
    return text;
}

#define assert_names(names, wanted) assert_string_equal(listed(names, NULL), wanted)

TEST(the_least_that_tells_them_apart)
{
    assert_names(NAMES(LOCAL("f", "/s/a.c", 1), LOCAL("g", "/s/b.c", 1)), "f;g;");
    assert_names(NAMES(LOCAL("f", "/s/a.c", 1), GLOBAL("f")), "f (a.c);f;");
    assert_names(
        NAMES(LOCAL("f", "/s/x/a.c", 1), LOCAL("f", "/s/y/a.c", 1), LOCAL("f", "/s/ba.c", 1)),
        "f (x/a.c);f (y/a.c);f (ba.c);");
    assert_names(NAMES(LOCAL("f", "/s/a.c", 1), LOCAL("f", "/s/a.c", 9)), "f (a.c:1);f (a.c:9);");
    assert_names(NAMES(LOCAL("f", "/a.rs", 4, 7), LOCAL("f", "/a.rs", 4, 2)),
                 "f (a.rs:4 #2);f (a.rs:4 #1);");
    assert_names(NAMES(LOCAL("f", .start_svma = 16), LOCAL("f", .start_svma = 32)),
                 "f (+0x10);f (+0x20);");
    assert_names(NAMES(LOCAL("f(int)", "/a.cc", 1), LOCAL("f(char)", "/b.cc", 1)),
                 "f (a.cc);f (b.cc);");
    assert_names(
        NAMES(LOCAL("f", .start_svma = 16), LOCAL("f", .start_svma = 32), PIECE("f", NULL)),
        "f (+0x10);f (+0x20);f;");
    assert_names(NAMES(GLOBAL("f"), ROW("f", FUNCTION_FOLDED)), "f;f (or an identical function);");
}

TEST(rows_of_one_function_share_a_name)
{
    assert_names(NAMES(LOCAL("f", "/s/a.c", 1), ROW("f"), LOCAL("f", "a.c", 0, 3)), "f;f;f;");
    assert_names(NAMES(PIECE("f", "a.c", 0, 3), GLOBAL("f")), "f;f;");
    assert_names(NAMES(PIECE("f", "a.c", 0, 3), LOCAL("f", "a.c", 0, 3), PIECE("f", "b.c", 0, 4),
                       GLOBAL("f")),
                 "f (a.c);f (a.c);f;f;");
    assert_names(NAMES(PIECE("f", "a.c", 0, 3), PIECE("f", "b.c", 0, 4)), "f (a.c);f (b.c);");
    assert_names(NAMES(LOCAL("f(int)", "/a.cc", 1), LOCAL("f(char)", "/a.cc", 5)), "f;f;");
    assert_names(NAMES(GLOBAL("sort<int>(int)"), LOCAL("sort<key>(key)", "/algo.h", 5)),
                 "sort;sort;");
}

#define assert_counterparts(old, new, wanted) assert_string_equal(listed(old, new), wanted)

TEST(functions_match_across_a_rebuild)
{
    assert_counterparts(NAMES(LOCAL("f", "/old/a.c", 1), GLOBAL("gone")), NAMES(GLOBAL("f")),
                        "f;gone;");
    assert_counterparts(NAMES(LOCAL("f", "/old/b.c", 1)),
                        NAMES(LOCAL("f", "/new/a.c", 1), LOCAL("f", "/new/b.c", 7)), "f (b.c);");
    assert_counterparts(NAMES(LOCAL("f", "/old/x/a.c", 1), LOCAL("f", "/old/y/a.c", 1)),
                        NAMES(LOCAL("f", "/new/y/a.c", 1)), "f (x/a.c);f;");
    assert_counterparts(NAMES(LOCAL("f", "/s/y/a.c", 1), LOCAL("f", "/s/x/a.c", 1)),
                        NAMES(LOCAL("f", "a.c", 0, 1), LOCAL("f", "a.c", 0, 2)),
                        "f (y/a.c);f (x/a.c);");
    assert_counterparts(NAMES(LOCAL("f", "/a.c", 5), LOCAL("f", "/a.c", 8)),
                        NAMES(LOCAL("f", "/a.c", 11), LOCAL("f", "/a.c", 8)),
                        "f (a.c:8);f (a.c:11);");
    assert_counterparts(NAMES(LOCAL("f", "/a.rs", 8, 2)),
                        NAMES(LOCAL("f", "/a.rs", 8, 1), LOCAL("f", "/a.rs", 11, 2)),
                        "f (a.rs:11);");
    assert_counterparts(NAMES(LOCAL("f", .start_svma = 32), LOCAL("f", .start_svma = 16)),
                        NAMES(LOCAL("f", .start_svma = 32), LOCAL("f", .start_svma = 48)),
                        "f (+0x30);f (+0x20);");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_least_that_tells_them_apart),
        SCRATCH_TEST(rows_of_one_function_share_a_name),
        SCRATCH_TEST(functions_match_across_a_rebuild),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
