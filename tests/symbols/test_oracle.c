// Compares with llvm-symbolizer, on many addresses of real code.
#include <stdio.h>

#include "symbols/common/demangle.h"
#include "tests/symbols/lookups.h"

/** From "0xADDRESS" and then pairs of lines, function and place, to each address and its places. */
#define SUMMARY                                                                                    \
    "awk '/^0x/ { printf \"\\n%%s\", $0; n = 0; next } n++ %% 2 { sub(/ \\(discr.*/, \"\"); "      \
    "sub(/.*\\//, \"\"); sub(/.*:0$/, \"?\"); printf \" %%s\", $0 }'"

/** Writes the file `addresses`, with random ones inside functions. */
static void pick_addresses(const char *path, size_t count)
{
    SCOPED(vector_guard) VECTOR(struct address_range) functions = { 0 };
    const char *list = shell_ok("nm -P %s | awk '$2 ~ /^[tTW]$/ && $4 { print $3, $4 }'", path);
    for (char *end; *list; list = end + 1) {
        uint64_t start = strtoull(list, &end, 16);
        vector_push(&functions, (struct address_range){ start, start + strtoull(end, &end, 16) });
    }
    if (functions.count < 100)
        FAIL("%s has only %zu functions", path, functions.count);
    FILE *file = fopen("addresses", "we");
    assert_non_null(file);
    for (uint64_t seed = 1; count--;) {
        struct address_range range = functions.items[random_below(&seed, functions.count)];
        fprintf(file, "%#lx\n", range.start + random_below(&seed, range.end - range.start));
    }
    fclose(file);
}

static void compare(const char *path, size_t count)
{
    pick_addresses(path, count);
    shell_ok(NAME_ADDRESSES " %s < addresses > our_names && " SUMMARY " our_names > ours", path);
    shell_ok("llvm-symbolizer --output-style=GNU --addresses --no-demangle -e %s < addresses "
             "> their_names && " SUMMARY " their_names > theirs",
             path);
    // Where the oracle has line 0, sps has a line nearby.
    assert_string_equal(
        shell_ok("awk '{ getline line < \"theirs\"; split(line, theirs); "
                 "for (i in theirs) if (theirs[i] == \"?\" && $i) $i = \"?\"; print }' "
                 "ours | diff -Z - theirs | head -20"),
        "");
    size_t inlined = strtoul(shell_ok("awk 'NF > 2' ours | wc -l"), NULL, 10);
    assert_in_range(inlined, count / 20, count);
}

/** Each linkage name that the oracle gives for an inlined call, demangled, is ours for that call.
 */
static void compare_inlined_names(void)
{
    char *our_rest = (char *)read_text("our_names");
    char *their_rest = (char *)read_text("their_names");
    size_t compared = 0;
    while (our_rest && their_rest) {
        const char *name = strsep(&our_rest, "\n");
        const char *symbol = strsep(&their_rest, "\n");
        const char *after_place = their_rest ? strchr(their_rest, '\n') : NULL;
        if (!is_mangled(symbol) || !after_place || after_place[1] == '0' || !after_place[1])
            continue;
        SCOPED(free_guard) char *wanted = demangle(symbol);
        assert_string_equal(name, wanted);
        compared++;
    }
    assert_true(compared > 10000);
}

/** The functions that are both inlined into main and symbols must have one name for both. */
static void check_local_names(void)
{
    const char *inlined = places_in(symbolizer_for("app", NULL), symbol_range("app", "main"));
    char *symbols = (char *)shell_ok("nm -P app | awk '$2 == \"t\" { print $1 }' | "
                                     "grep -E 'plain_static|odd_parameters|5outer|with_lambdas'");
    size_t count = 0;
    for (const char *symbol; *(symbol = strsep(&symbols, "\n")); count++) {
        SCOPED(free_guard) char *name = demangle(symbol);
        if (!strstr(inlined, textf(";%s library_tour.cpp:", name)))
            FAIL("no inlined call is named %s", name);
    }
    assert_true(count >= 7);
}

TEST(cxx)
{
    shell_ok("g++ -O1 -g $SRC/library_tour.cpp -o app");
    compare("app", 10000);
    compare_inlined_names();
    check_local_names();

    shell_ok("cp app packed && cp app twin && dwz -m shared.dwz packed twin");
    shell_ok(NAME_ADDRESSES " packed < addresses | cmp - our_names");
}

#define GO_BUILD "GOCACHE=$PWD/cache GOPATH=$PWD/path go build"
#define GO_PLACES                                                                                  \
    "^main.cold layers.go:21;main.middle layers.go:15;main.\\(\\*counter\\).add layers.go:10$"

static const char *go_places(const char *path, const char *problem)
{
    struct symbolizer *symbolizer = symbolizer_for(path, NULL);
    const char *places = places_in(symbolizer, symbol_range("app", "main.cold"));
    assert_matches(problems_of(symbolizer), problem);
    return places;
}

/** Makes ./changed: ./app with gofunc, of the runtime's moduledata, `words` further on or gone. */
static void move_gofunc(size_t words)
{
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    assert_ok(elf_file_open("app", &file));
    struct span bytes = read_bytes("app");
    const uint8_t *module =
        elf_file_bytes_at(file, symbol_range("app", "runtime.firstmoduledata").start).data;
    uint64_t *word = (uint64_t *)(bytes.data + (module - file->image.bytes.data));
    uint64_t gofunc = strtoull(shell_ok("nm app | grep -E ' go[.:]func[.][*]$'"), NULL, 16);
    // It follows rodata, which may have the same value.
    for (word += 56; *word != gofunc;)
        word--;
    word[words] = gofunc;
    *word = 0;
    write_bytes("changed", bytes);
    shell_ok("strip -o stripped changed");
}

TEST(go)
{
    static const char *const modes[] = {
        "-buildmode=pie",
        "-buildmode=pie -ldflags='-linkmode=external -extldflags=-fuse-ld=lld'",
        "-buildmode=exe",
    };
    for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
        shell_ok(GO_BUILD " %s -o app $SRC/layers.go && strip -o stripped app", modes[i]);
        assert_matches(go_places("stripped", "^$"), GO_PLACES);
    }

    move_gofunc(3);
    assert_matches(go_places("stripped", "^$"), GO_PLACES);
    move_gofunc(0);
    assert_matches(go_places("changed", "^$"), GO_PLACES);
    assert_no_match(go_places("stripped", "lacks inlined calls"), "middle|:10");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(cxx),
        SCRATCH_TEST(go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
