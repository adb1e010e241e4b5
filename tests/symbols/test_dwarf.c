// Inlined calls and lines, however the DWARF was written and wherever it was put.
#include "tests/symbols/lookups.h"

/** Builds `app` from two units, and keeps a copy with symbols. */
static void build(const char *compiler)
{
    shell_ok("rm -rf ./* && %s -O2 -c $SRC/layers.c -o a.o && "
             "%s -O2 -c -DSECOND $SRC/layers.c -o b.o && %s -O2 a.o b.o -o app && cp app original",
             compiler, compiler, compiler);
}

static const char *places_of(struct symbolizer *symbolizer, const char *function)
{
    return places_in(symbolizer, symbol_range("original", function));
}

static void check_inlined(const char *how, const char *folder)
{
    struct symbolizer *symbolizer = symbolizer_for("app", folder);
    const char *places =
        textf("%s\n%s%s", how, places_of(symbolizer, "second"), places_of(symbolizer, "first"));
    assert_string_equal(problems_of(symbolizer), "");
    assert_matches(places, "^first layers.c:32;middle layers.c:19;innermost layers.c:13$");
    assert_matches(places, "^second layers.c:25;middle layers.c:19;innermost layers.c:13$");
}

static void check_problem(const char *first, const char *problem)
{
    struct symbolizer *symbolizer = symbolizer_for("app", NULL);
    const char *places = places_of(symbolizer, "first");
    assert_matches(places, first);
    assert_no_match(places, "middle");
    assert_matches(problems_of(symbolizer), problem);
}

TEST(every_way_to_compile)
{
    static const char *const compilers[] = {
        "gcc -gdwarf-2",
        "gcc -gdwarf-4",
        "gcc -gdwarf-5",
        "gcc -gdwarf-5 -gdwarf64",
        "gcc -g1",
        ("gcc -g" ON_X86(" -m32")),
        ("gcc -gdwarf-4 -ffunction-sections" ON_X86(" -m32")),
        "gcc -g -flto",
        "gcc -gdwarf-4 -flto",
        "gcc -g -gz=zlib",
        "gcc -g -gz=zlib-gnu",
        "gcc -g -Wl,--compress-debug-sections=zstd",
        "gcc -g -ffunction-sections -fuse-ld=gold -Wl,--gc-sections",
        "gcc -g -fuse-ld=mold",
        "gcc -gdwarf-4 -gsplit-dwarf",
        "gcc -gdwarf-5 -gsplit-dwarf",
        "gcc -gdwarf-5 -gsplit-dwarf -gz -fdebug-types-section",
        "clang -gdwarf-4",
        "clang -gdwarf-5 -ffunction-sections",
        "clang -gline-tables-only",
        "clang -g -flto -fuse-ld=lld",
        "clang -g -flto=thin -fuse-ld=lld",
        "clang -gdwarf-4 -gsplit-dwarf -ffunction-sections",
        "clang -gdwarf-5 -gsplit-dwarf -ffunction-sections",
        "clang -g -gsplit-dwarf=single",
    };
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        build(compilers[i]);
        check_inlined(compilers[i], NULL);
    }
}

/** The files of the first instruction of `function`, the outermost first. */
static const char *files_at_start(const char *function)
{
    uint64_t svma = symbol_range("app", function).start;
    SCOPED(vector_guard) struct source_places places = { 0 };
    symbolizer_lookup(symbolizer_for("app", NULL), svma, svma, &places);
    const char *text = "";
    vector_for_each (place, &places)
        text = textf("%s%s;", text, place->file);
    return text;
}

TEST(paths_are_put_together)
{
    shell_ok("mkdir -p work/sub && echo 'void near(void) {}' > work/sub/near.h && "
             "echo 'void far(void) {}' > far.h");
    write_text("work/main.c", "#include \"sub/near.h\"\n#include <far.h>\nint main(void) {}\n");
    static const char *const compilers[] = {
        "gcc -gdwarf-2",
        "gcc -gdwarf-4",
        "gcc -gdwarf-5",
        "gcc -gdwarf-5 -gdwarf64",
        "clang -gdwarf-4",
        "clang -gdwarf-5",
        "clang -gdwarf-5 -gdwarf64 -gsplit-dwarf",
    };
    const char *top = scratch_path();
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        shell_ok("cd work && %s -I %s main.c -o ../app", compilers[i], top);
        assert_string_equal(files_at_start("main"), textf("%s/work/main.c;", top));
        assert_string_equal(files_at_start("near"), textf("%s/work/sub/near.h;", top));
        assert_string_equal(files_at_start("far"), textf("%s/far.h;", top));

        shell_ok("cd work && %s -I .. -fdebug-prefix-map=%s=. main.c -o ../app", compilers[i], top);
        assert_string_equal(files_at_start("main"), "work/main.c;");
        assert_string_equal(files_at_start("near"), "work/sub/near.h;");
        assert_string_equal(files_at_start("far"), "work/../far.h;");
    }
}

TEST(a_lambda_is_named_with_its_parameters)
{
    write_text("app.cpp", "volatile long total;\n"
                          "template <typename F> static void call(F f) { f(total); }\n"
                          "int main() { call([](long step) { total = total + step; }); }\n");
    shell_ok("g++ -g -O2 app.cpp -o app");
    const char *lambda = "main::\\{lambda\\(long\\)#1\\}";
    assert_matches(
        places_in(symbolizer_for("app", NULL), symbol_range("app", "main")),
        textf(";call<%s>\\(%s\\) app.cpp:2;%s::operator\\(\\)\\(long\\) const app.cpp:3$", lambda,
              lambda, lambda));
}

TEST(line_0_becomes_the_nearest_line_of_its_function)
{
    // clang gives line 0 to the store that it makes of these two.
    write_text("app.c", "int total; void work(int);\n"
                        "void merged(int which) {\n"
                        "    if (which) { work(1); total = which; }\n"
                        "    else { work(2); work(3); total = which; }\n"
                        "}\n");
    shell_ok("clang -O2 -g -shared -fPIC app.c -o app");
    assert_matches(shell_ok("llvm-dwarfdump --debug-line app"), "^0x[0-9a-f]+ +0 ");
    const char *places = places_in(symbolizer_for("app", NULL), symbol_range("app", "merged"));
    assert_matches(places, "^merged app.c:[34]$");
    assert_no_match(places, "^merged$");
}

TEST(a_newer_version_is_unsupported)
{
    static const char *const sections[] = { ".debug_info", ".debug_line" };
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
        build("gcc -g");
        shell_ok("objcopy --dump-section %s=part app && "
                 "printf '\\6' | dd of=part bs=1 seek=4 conv=notrunc status=none && "
                 "objcopy --update-section %s=part app",
                 sections[i], sections[i]);
        check_problem("^first$",
                      "^[^ ]*app has DWARF of version 6, which is unsupported.*-gdwarf-5");
    }
}

TEST(units_with_and_without_aranges)
{
    shell_ok("gcc -g -O2 -c $SRC/layers.c -o a.o && clang -g -O2 -c -DSECOND $SRC/layers.c -o b.o "
             "&& gcc a.o b.o -o app && cp app original");
    check_inlined("mixed", NULL);
}

TEST(packages_of_split_units)
{
    static const char *const ways[][2] = {
        { "gcc -gdwarf-4 -gsplit-dwarf", "dwp" },
        { "clang -gdwarf-4 -gsplit-dwarf", "llvm-dwp" },
        { "clang -gdwarf-5 -gsplit-dwarf", "llvm-dwp" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        build(ways[i][0]);
        shell_ok("%s a.dwo b.dwo -o app.dwp && rm a.dwo b.dwo", ways[i][1]);
        check_inlined(ways[i][0], NULL);
        shell_ok("mkdir away && mv app.dwp away");
        check_inlined(ways[i][0], "away");
    }
}

TEST(a_missing_or_stale_dwo_costs_only_inlined_calls)
{
    build("gcc -g -gsplit-dwarf");
    shell_ok("mkdir away && mv a.dwo away");
    check_problem("^first layers.c:", "app lacks inlined calls.*a.dwo.*--symbols");
    shell_ok("cp b.dwo a.dwo");
    check_problem("^first layers.c:", "of another build");
    check_inlined("moved", "away");
}

TEST(what_dwz_shares)
{
    static const char *const ways[][2] = { { "gcc -gdwarf-4", "" },
                                           { "gcc -gdwarf-5", "" },
                                           { "gcc -gdwarf-5", "--dwarf-5" } };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        build(ways[i][0]);
        shell_ok("cp app twin && dwz %s -m shared.dwz app twin", ways[i][1]);
        check_inlined(textf("%s, dwz %s", ways[i][0], ways[i][1]), NULL);
        shell_ok("mkdir away && mv shared.dwz away");
        check_inlined("moved", "away");
        check_problem("^first", "part of the debug information of app is missing");
    }
}

#define SPLIT_OFF                                                                                  \
    "objcopy --only-keep-debug app app.debug && strip app && "                                     \
    "objcopy --add-gnu-debuglink=app.debug app"

TEST(debuglink_is_checked)
{
    static const char *const compilers[] = { "gcc -g", "gcc -g -Wl,--build-id=none" };
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        build(compilers[i]);
        shell_ok(SPLIT_OFF);
        check_inlined(compilers[i], NULL);
        shell_ok("mkdir .debug && mv app.debug .debug");
        check_inlined(compilers[i], NULL);

        shell_ok("head -c 2000 .debug/app.debug > app.debug && rm -r .debug");
        check_problem("^$", "debug file of app is unusable: .*app.debug is .*damaged");
        shell_ok("%s -O1 $SRC/layers.c b.o -o app.debug", compilers[i]);
        check_problem("^$", "app.debug is of another build \\| Replace it");
    }
}

TEST(debug_files_are_found_under_the_root_of_the_process)
{
    build("gcc -g -Wl,--build-id=0xabcdef01");
    shell_ok("mkdir -p root/usr/lib/debug/.build-id/ab && "
             "objcopy --only-keep-debug app root/usr/lib/debug/.build-id/ab/cdef01.debug");
    struct build_id id = build_id_from_hex("abcdef01");
    SCOPED(module_guard) struct module *module = module_create("/bin/app", "root", &id, NULL, NULL);
    SCOPED(symbolizer_guard) struct symbolizer *symbolizer = symbolizer_create(module, true);
    assert_matches(places_of(symbolizer, "first"), "^first .*;middle .*;innermost ");
    SCOPED(symbolizer_guard) struct symbolizer *plain = symbolizer_create(module, false);
    assert_string_equal(places_of(plain, "first"), "first\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_way_to_compile),
        SCRATCH_TEST(paths_are_put_together),
        SCRATCH_TEST(a_lambda_is_named_with_its_parameters),
        SCRATCH_TEST(line_0_becomes_the_nearest_line_of_its_function),
        SCRATCH_TEST(a_newer_version_is_unsupported),
        SCRATCH_TEST(units_with_and_without_aranges),
        SCRATCH_TEST(packages_of_split_units),
        SCRATCH_TEST(a_missing_or_stale_dwo_costs_only_inlined_calls),
        SCRATCH_TEST(what_dwz_shares),
        SCRATCH_TEST(debuglink_is_checked),
        SCRATCH_TEST(debug_files_are_found_under_the_root_of_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
