// Damage to a file may cost its names, and nothing else.
#include "base/alloc.h"
#include "tests/symbols/lookups.h"

static unsigned round_count(void)
{
    const char *wanted = getenv("SPS_DAMAGE_ROUNDS");
    return wanted ? (unsigned)strtoul(wanted, NULL, 10) : 400;
}

/** Returns whether a problem was reported. */
static bool name_all(const char *path, struct address_range svmas)
{
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    SCOPED(error_guard) struct error *error = elf_file_open(path, &file);
    if (error)
        return true;
    SCOPED(module_guard) struct module *module = module_create(path, "", NULL, TAKE(file), NULL);
    SCOPED(symbolizer_guard) struct symbolizer *symbolizer = symbolizer_create(module, true);
    SCOPED(vector_guard) struct source_places places = { 0 };
    for (uint64_t svma = svmas.start; svma < svmas.end; svma += 5) {
        symbolizer_lookup(symbolizer, svma, svma, &places);
        vector_for_each (place, &places)
            assert_true(strlen(place->function) > 0);
    }
    error = symbolizer_take_problem(symbolizer);
    return error;
}

/** Changes a few bytes, in a section that is picked at random or in the headers. */
static void damage(uint8_t *bytes, const struct elf_file *intact, uint64_t *seed)
{
    struct span part = intact->sections.items[random_below(seed, intact->sections.count)].stored;
    if (!part.size)
        part = intact->image.bytes;
    uint8_t *start = bytes + (part.data - intact->image.bytes.data);
    for (uint64_t count = 1 + random_below(seed, 6); count--;) {
        static const uint8_t telling[] = { 0, 1, 0x7f, 0x80, 0xff };
        start[random_below(seed, part.size)] = random_below(seed, 2)
                                                   ? (uint8_t)random_below(seed, 256)
                                                   : telling[random_below(seed, sizeof telling)];
    }
}

/** Builds ./app with `command`, and names it again and again with `victim` damaged. */
static void try_damage(const char *command, const char *victim)
{
    shell_ok("%s && cp %s intact", command, victim);
    SCOPED(elf_file_guard) struct elf_file *app = NULL;
    SCOPED(elf_file_guard) struct elf_file *intact = NULL;
    assert_ok(elf_file_open("app", &app));
    assert_ok(elf_file_open("intact", &intact));
    const struct elf_section *text = elf_file_section(app, ".text");
    struct address_range svmas = { text->svma - 64, text->svma + MIN(text->size, 2 * KIB) };

    size_t size = intact->image.bytes.size;
    unsigned reported = 0;
    for (uint64_t round = 0; round < round_count(); round++) {
        SCOPED(free_guard) uint8_t *bytes = xmemdup(intact->image.bytes.data, size);
        uint64_t seed = round * 0x9e3779b97f4a7c15;
        damage(bytes, intact, &seed);
        unlink(victim);
        write_bytes(victim, (struct span){ bytes, round % 50 ? size : random_below(&seed, size) });
        reported += name_all("./app", svmas);
    }
    assert_true(reported > round_count() / 50);
}

#define LAYERS(compiler)                                                                           \
    compiler " -O2 -c $SRC/layers.c -o a.o && " compiler                                           \
             " -O2 -c -DSECOND $SRC/layers.c -o b.o && " compiler " a.o b.o -o app"

TEST(in_a_program)
{
    try_damage(LAYERS("gcc -gdwarf-5"), "app");
    try_damage(LAYERS("g++ -gdwarf-4"), "app");
    try_damage(LAYERS("clang -gdwarf-5 -ffunction-sections"), "app");
    try_damage(LAYERS("gcc -g -gz" ON_X86(" -m32")), "app");
}

TEST(in_the_files_beside_it)
{
    try_damage(LAYERS("gcc -g -gsplit-dwarf"), "a.dwo");
    try_damage(LAYERS("clang -g -gsplit-dwarf") " && llvm-dwp ?.dwo -o app.dwp && rm ?.dwo",
               "app.dwp");
    try_damage(LAYERS("g++ -g") " && cp app twin && dwz -m shared.dwz app twin", "shared.dwz");
}

TEST(damaged_dwarf_leaves_the_symbols)
{
    shell_ok(LAYERS("gcc -g") " && yes | head -c 300 > junk && "
                              "objcopy --update-section .debug_abbrev=junk app");
    struct symbolizer *symbolizer = symbolizer_for("app", NULL);
    assert_string_equal(places_in(symbolizer, symbol_range("app", "first")), "first\n");
    assert_matches(problems_of(symbolizer), "^the DWARF of .*/app is damaged.* \\| .*again$");
}

/** Builds ./app, with a skeleton for each of the 200 bytes of _start. All name one split unit. */
static const char *problems_with_split_file(const char *abbreviations, const char *earlier_units)
{
    write_text("app.s",
               ".text; .globl _start; .type _start, %function; _start: .zero 200;"
               ".size _start, 200\n"
               ".section .debug_abbrev; .byte 1, 0x4a, 0, 0x11, 1, 0x12, 0xb, 0x76, 8, 0, 0, 0\n"
               ".section .debug_info; i = 0; .rept 200; .long 32; .short 5; .byte 4, 8; .long 0;"
               ".quad 7; .byte 1; .quad _start + i; .byte 1; .asciz \"a.dwo\"; i = i + 1; .endr\n");
    write_text("dwo.s", textf(".section .debug_abbrev.dwo; .byte 1, 0x11, 0, 0, 0; %s; .byte 0\n"
                              ".section .debug_info.dwo; %s\n"
                              ".long 17; .short 5; .byte 5, 8; .long 0; .quad 7; .byte 1\n",
                              abbreviations, earlier_units));
    shell_ok("gcc -nostdlib -static app.s -o app && gcc -c dwo.s -o a.dwo");
    struct symbolizer *symbolizer = symbolizer_for("app", NULL);
    assert_string_equal(places_in(symbolizer, symbol_range("app", "_start")), "_start\n");
    return problems_of(symbolizer);
}

TEST(units_that_name_one_split_file_share_its_limits)
{
    assert_string_equal(problems_with_split_file(".zero 4096", ""), "");

    const char *refusal = "a.dwo is damaged.*tables are past the limit";
    const char *high_code = ".uleb128 2000; .byte 0x34, 0, 0, 0";
    assert_matches(problems_with_split_file(high_code, ""), refusal);
    const char *many =
        ".rept 100; .long 17; .short 5; .byte 5, 8; .long 0; .quad 1; .byte 1; .endr";
    assert_matches(problems_with_split_file(".zero 4096", many), refusal);
}

TEST(a_string_ends_even_if_its_file_is_overwritten)
{
    shell_ok("head -c 1M /dev/zero > file");
    SCOPED(file_image_deinit) struct file_image image = file_image_adopt(NULL, 0);
    assert_ok(file_image_open("file", &image));
    shell_ok("yes | head -c 2M 1<> file");
    assert_int_equal(strlen((const char *)image.bytes.data), MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(in_a_program),
        SCRATCH_TEST(in_the_files_beside_it),
        SCRATCH_TEST(damaged_dwarf_leaves_the_symbols),
        SCRATCH_TEST(units_that_name_one_split_file_share_its_limits),
        SCRATCH_TEST(a_string_ends_even_if_its_file_is_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
