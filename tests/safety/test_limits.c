// Input that is made to cost without end. See docs/limits.md.
#include <fcntl.h>
#include <zstd.h>

#include "base/alloc.h"
#include "lul/table.h"
#include "module/inflate.h"
#include "perf/data_input.h"
#include "symbols/jit_reader.h"
#include "tests/lul/eh_frame.h"
#include "tests/support/outputs.h"
#include "tests/symbols/lookups.h"

static struct span span_of(const struct byte_vector *bytes)
{
    return (struct span){ bytes->items, bytes->count };
}

static void put_repeated(struct byte_vector *bytes, struct span part, size_t count)
{
    while (count--)
        vector_append(bytes, part.data, part.size);
}

static void put_packed(struct byte_vector *bytes, struct span plain)
{
    size_t room = ZSTD_compressBound(plain.size);
    vector_reserve(bytes, room);
    bytes->count += ZSTD_compress(bytes->items + bytes->count, room, plain.data, plain.size, 1);
}

static const char *refusal_of_zeros(size_t size, uint64_t claimed_size)
{
    SCOPED(vector_guard) struct byte_vector section = { 0 };
    vector_append(&section, ((uint64_t[]){ 2, claimed_size, 1 }), 24); // zstd
    SCOPED(free_guard) uint8_t *zeros = xcalloc(size, 1);
    put_packed(&section, (struct span){ zeros, size });
    struct span bytes = { 0 };
    SCOPED(error_guard) struct error *error = inflate_elf_section(span_of(&section), 8, &bytes);
    free((void *)bytes.data);
    return textf("%s", error ? error->message : "");
}

TEST(a_bomb_in_a_section)
{
    assert_string_equal(refusal_of_zeros(MIB, MIB), "");
    assert_matches(refusal_of_zeros(33 * MIB, 33 * MIB), "limit of 200 times");
    assert_matches(refusal_of_zeros(MIB, 4097 * MIB), "limit of 4 GiB");
    assert_matches(refusal_of_zeros(2 * MIB, MIB), "damaged");
}

TEST(a_bomb_in_gnu_debugdata)
{
    shell_ok("gcc -O1 $SRC/chain.c -o whole && head -c 34M /dev/zero | xz -0 >bomb &&"
             "objcopy -S --add-section .gnu_debugdata=bomb whole app");
    struct symbolizer *symbolizer = symbolizer_for("app", NULL);
    places_in(symbolizer, symbol_range("whole", "main"));
    assert_matches(problems_of(symbolizer), "gnu_debugdata.*limit of 200 times");
}

TEST(a_bomb_in_perf_data)
{
    enum {
        RECORDS = 1 << 20
    };
    SCOPED(vector_guard) struct byte_vector plain = { 0 };
    put_repeated(&plain, BYTES("\x44\0\0\0\0\0\x08\0"), RECORDS);
    SCOPED(vector_guard) struct byte_vector file = { 0 };
    put_number(&file, DATA_RECORD_COMPRESSED, 8);
    put_packed(&file, span_of(&plain));
    memcpy(file.items + 6, &(uint16_t){ file.count }, 2);
    write_bytes("bomb", span_of(&file));

    SCOPED(data_input_deinit) struct data_input input;
    assert_ok(data_input_init(&input, "bomb"));
    size_t count = 0;
    for (struct data_record record; data_input_next(&input, &record);)
        count++;
    assert_in_range(count, 1, RECORDS / 8);
    assert_int_equal(input.ending, DATA_UNPACKS_TOO_FAR);
}

static enum lul_status status_in(const struct byte_vector *bytes, uint64_t svma)
{
    struct lul_section section = section_of(bytes);
    struct lul_table *table = lul_table_create(&section, NULL);
    lul_table_compile_all(table);
    enum lul_status status = lul_table_find(table, svma, &(struct lul_row){ 0 });
    lul_table_destroy(table);
    return status;
}

TEST(cfi_that_is_too_long_or_too_deep)
{
    const struct {
        struct span operation;
        size_t count;
        enum lul_status status;
    } cases[] = { { BYTES("\0"), MIB, LUL_FOUND },
                  { BYTES("\0"), 4 * MIB, LUL_DAMAGED },
                  { BYTES("\x0a"), 32, LUL_FOUND }, // remember_state
                  { BYTES("\x0a"), 33, LUL_DAMAGED } };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCOPED(vector_guard) struct byte_vector program = { 0 };
        put_repeated(&program, cases[i].operation, cases[i].count);
        SCOPED(vector_guard) struct byte_vector bytes = { 0 };
        put_fde(&bytes, put_usual_cie(&bytes), 0x1000, 16, span_of(&program));
        assert_int_equal(status_in(&bytes, 0x1000), cases[i].status);
    }
}

TEST(a_long_and_damaged_cie_is_not_run_for_each_of_its_functions)
{
    SCOPED(vector_guard) struct byte_vector program = { 0 };
    vector_extend_to(&program, MIB);
    vector_push(&program, 0x3f); // no operation at all
    SCOPED(vector_guard) struct byte_vector bytes = { 0 };
    size_t cie = put_cie(&bytes, BYTES("\x01\0\x01\x78\x10"), span_of(&program));
    for (uint64_t i = 0; i < 200000; i++)
        put_fde(&bytes, cie, 0x1000 + 16 * i, 16, BYTES(""));
    assert_int_equal(status_in(&bytes, 0x1000), LUL_DAMAGED);
}

/** Builds ./app, whose first unit of C++ has these entries. Abbreviation 1 is the unit's. */
static struct symbolizer *symbolizer_with(const char *abbreviations, const char *entries,
                                          const char *ranges)
{
    write_text(
        "app.s",
        textf(".text; .globl _start; .type _start, %%function; _start: .zero 16;"
              ".size _start, 16\n"
              ".section .debug_abbrev; .byte 1, 0x11, 1, 0x13, 0xb, 0x11, 1, 0x12, 0xb, 0, 0;"
              ".byte %s, 0\n"
              ".section .debug_info; unit: .long end - unit - 4; .short 4; .long 0;"
              ".byte 8, 1, 4; .quad _start; .byte 16\n%s\n.byte 0; end:\n"
              ".section .debug_ranges\n%s\n.quad 0, 0\n",
              abbreviations, entries, ranges));
    shell_ok("gcc -nostdlib -static app.s -o app");
    return symbolizer_for("app", NULL);
}

TEST(dwarf_that_refers_to_itself)
{
    // A function, and a call inlined into it whose origin has itself as its origin.
    struct symbolizer *symbolizer = symbolizer_with(
        "2, 0x2e, 1, 0x11, 1, 0x12, 0xb, 0, 0, 3, 0x1d, 0, 0x11, 1, 0x12, 0xb, 0x31, 0x13, 0, 0",
        ".byte 2; .quad _start; .byte 16\n"
        "call: .byte 3; .quad _start; .byte 16; .long call - unit; .byte 0",
        "");
    assert_string_equal(places_in(symbolizer, symbol_range("app", "_start")), "_start\n");
    assert_string_equal(problems_of(symbolizer), "");
}

TEST(dwarf_whose_functions_all_share_one_long_list)
{
    struct symbolizer *symbolizer =
        symbolizer_with("2, 0x2e, 0, 0x55, 0x17, 0, 0", ".rept 20000; .byte 2; .long 0; .endr",
                        ".rept 20000; .quad -1, 0; .endr");
    assert_string_equal(places_in(symbolizer, symbol_range("app", "_start")), "_start\n");
    assert_matches(problems_of(symbolizer), "ranges are past the limit");
}

TEST(an_abbreviation_with_too_many_attributes)
{
    for (int count = 256; count <= 257; count++) {
        struct symbolizer *symbolizer = symbolizer_with(
            textf("2, 0x34, 0; .rept %d; .byte 0x3f, 0x19; .endr; .byte 0, 0", count), "", "");
        assert_string_equal(places_in(symbolizer, symbol_range("app", "_start")), "_start\n");
        assert_matches(problems_of(symbolizer), count == 256 ? "^$" : "limit of 256 attributes");
    }
}

/** Adds 20,000 small units, each with its table `step` bytes further into `tables` than the last.
 */
static const char *problems_with_tables(const char *tables, int step)
{
    struct symbolizer *symbolizer = symbolizer_with(
        textf("0; tables: %s; .byte 0", tables), "",
        textf(".pushsection .debug_info; at = 0; .rept 20000;"
              ".long 8; .short 4; .long tables + at; .byte 8, 1; at = at + %d; .endr; .popsection",
              step));
    assert_string_equal(places_in(symbolizer, symbol_range("app", "_start")), "_start\n");
    return problems_of(symbolizer);
}

TEST(tables_of_abbreviations_that_cost_more_than_their_size)
{
    const char *own = ".rept 20000; .byte 1, 0x11, 0, 0, 0, 0; .endr";
    assert_string_equal(problems_with_tables(own, 6), "");

    const char *refusal = "abbreviations are past the limit";
    const char *sparse =
        ".rept 20000; .byte 1, 0x11, 0, 0, 0; .uleb128 130000; .byte 0x11, 0, 0, 0, 0; .endr";
    assert_matches(problems_with_tables(sparse, 13), refusal);
    const char *endless = ".rept 20000; .byte 1, 0x11, 0, 0, 0; .endr";
    assert_matches(problems_with_tables(endless, 5), refusal); // they overlap
    assert_matches(problems_with_tables(endless, 0), refusal); // all share it
}

static const char *problem_in_map(struct jit_reader **ret)
{
    *ret = jit_reader_create(JIT_PERF_MAP, open("map", O_RDONLY | O_CLOEXEC), "map");
    SCOPED(error_guard) struct error *error = jit_reader_refresh(*ret, 1);
    return textf("%s", error ? error->message : "");
}

TEST(a_perf_map_of_one_endless_line)
{
    shell_ok("truncate -s 1G map");
    SCOPED(jit_reader_guard) struct jit_reader *reader = NULL;
    assert_matches(problem_in_map(&reader), "limit of 1 MiB");
}

TEST(a_jit_that_never_uses_an_address_again_loses_its_oldest_names)
{
    shell_ok("for i in $(seq 1 130); do printf '%%x0000000 10000000 f%%d\\n' $i $i; done >map");
    SCOPED(jit_reader_guard) struct jit_reader *reader = NULL;
    assert_matches(problem_in_map(&reader), "limit of 256 MiB");
    assert_null(jit_reader_find(reader, UINT64_C(1) << 28, 1));
    assert_string_equal(jit_reader_find(reader, UINT64_C(130) << 28, 1)->name, "f130");
}

TEST(folded_stacks_that_are_too_long)
{
    assert_matches(shell("head -c 17M /dev/zero | tr '\\0' a | sps import - -o out")->err,
                   "16 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_bomb_in_a_section),
        SCRATCH_TEST(a_bomb_in_gnu_debugdata),
        SCRATCH_TEST(a_bomb_in_perf_data),
        SCRATCH_TEST(cfi_that_is_too_long_or_too_deep),
        SCRATCH_TEST(a_long_and_damaged_cie_is_not_run_for_each_of_its_functions),
        SCRATCH_TEST(dwarf_that_refers_to_itself),
        SCRATCH_TEST(dwarf_whose_functions_all_share_one_long_list),
        SCRATCH_TEST(an_abbreviation_with_too_many_attributes),
        SCRATCH_TEST(tables_of_abbreviations_that_cost_more_than_their_size),
        SCRATCH_TEST(a_perf_map_of_one_endless_line),
        SCRATCH_TEST(a_jit_that_never_uses_an_address_again_loses_its_oldest_names),
        SCRATCH_TEST(folded_stacks_that_are_too_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
