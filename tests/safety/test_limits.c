// Input that is made to cost without end. See docs/limits.md.
#include <fcntl.h>
#include <zstd.h>

#include "base/alloc.h"
#include "lul/table.h"
#include "module/inflate.h"
#include "perf/data/data_input.h"
#include "runtime/jit/reader.h"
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
    assert_string_equal(places_in(symbolizer, symbol_range("app", "_start")), "_start;[unknown]\n");
    assert_matches(problems_of(symbolizer), "nested too deeply");
}

/** _start has so many blocks within each other, and in those so many such inlined calls. */
static const char *names_when_nested(int blocks, int calls, const char *problem)
{
    struct symbolizer *symbolizer = symbolizer_with(
        "2, 0x2e, 1, 0x11, 1, 0x12, 0xb, 0, 0, 4, 0xb, 1, 0, 0,"
        "3, 0x1d, 1, 0x11, 1, 0x12, 0xb, 0x6e, 8, 1, 0x13, 0, 0",
        textf(".byte 2; .quad _start; .byte 16; .fill %d, 1, 4\n"
              ".rept %d; .byte 3; .quad _start; .byte 16; .asciz \"_Z1fv\"; .long last - unit\n"
              ".endr; .zero %d; last: .zero %d",
              blocks, calls, calls, blocks + 1),
        "");
    uint64_t start = symbol_range("app", "_start").start;
    const char *names = names_at(symbolizer, start, start);
    assert_matches(problems_of(symbolizer), problem);
    return names;
}

TEST(blocks_and_inlined_calls_that_are_nested_deeply)
{
    assert_string_equal(names_when_nested(1000, 1, "^$"), "_start;f()");
    assert_matches(names_when_nested(0, 4095, "^$"), ";f..$");
    assert_matches(names_when_nested(0, 4096, "nested too deeply"), ";f..;\\[unknown]$");
}

static const char *problems_at_start(struct symbolizer *symbolizer)
{
    assert_string_equal(places_in(symbolizer, symbol_range("app", "_start")), "_start\n");
    return problems_of(symbolizer);
}

#define TOO_MUCH_WORK "work of reading it is past the limit"

TEST(dwarf_whose_functions_all_share_one_long_list)
{
    const char *function = "2, 0x2e, 0, 0x55, 0x17, 0, 0";
    const char *entries = ".rept 20000; .byte 2; .long 0; .endr";
    const char *list = ".rept 20000; .quad -1, 0; .endr";
    assert_matches(problems_at_start(symbolizer_with(function, entries, list)), TOO_MUCH_WORK);
    const char *in_a_large_file = textf("%s; .zero 16 << 20", list);
    assert_matches(problems_at_start(symbolizer_with(function, entries, in_a_large_file)),
                   "ranges are past the limit");
}

/** Of a call that is inlined into _start, whose origin has the label `origin` among `entries`. */
static const char *problems_with_origin(const char *abbreviations, const char *entries)
{
    struct symbolizer *symbolizer =
        symbolizer_with(textf("2, 0x2e, 1, 0x11, 1, 0x12, 0xb, 0, 0,"
                              "3, 0x1d, 0, 0x11, 1, 0x12, 0xb, 0x31, 0x13, 0, 0, %s",
                              abbreviations),
                        textf(".byte 2; .quad _start; .byte 16\n"
                              ".byte 3; .quad _start; .byte 16; .long origin - unit; .byte 0\n%s",
                              entries),
                        "");
    return problems_at_start(symbolizer);
}

TEST(a_function_in_a_million_nested_namespaces)
{
    assert_matches(problems_with_origin("4, 0x39, 1, 0, 0, 5, 0x2e, 0, 3, 8, 0, 0",
                                        ".fill 1000000, 1, 4; origin: .byte 5, 'f', 0;"
                                        ".zero 1000000"),
                   TOO_MUCH_WORK);
}

TEST(parameters_that_all_have_one_type_with_a_long_name)
{
    assert_matches(problems_with_origin("4, 0x2e, 1, 3, 8, 0, 0, 5, 0x2f, 0, 0x49, 0x13, 0, 0,"
                                        "6, 0x24, 0, 3, 8, 0, 0",
                                        "origin: .byte 4; .asciz \"f<T>\";"
                                        ".rept 10000; .byte 5; .long type - unit; .endr; .byte 0\n"
                                        "type: .byte 6; .fill 1000000, 1, 'x'; .byte 0"),
                   TOO_MUCH_WORK);
}

TEST(an_abbreviation_with_too_many_attributes)
{
    for (int count = 256; count <= 257; count++) {
        struct symbolizer *symbolizer = symbolizer_with(
            textf("2, 0x34, 0; .rept %d; .byte 0x3f, 0x19; .endr; .byte 0, 0", count), "", "");
        assert_matches(problems_at_start(symbolizer), count == 256 ? "^$" : "256 attributes");
    }
    const char *long_constant = "2, 0x34, 0, 0x1c, 0x21; .fill 5000, 1, 0x80; .byte 0, 0, 0";
    assert_matches(problems_at_start(symbolizer_with(long_constant, "", "")), "or 4 KiB");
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
    return problems_at_start(symbolizer);
}

TEST(tables_of_abbreviations_that_cost_more_than_their_size)
{
    const char *own = ".rept 20000; .byte 1, 0x11, 0, 0, 0, 0; .endr";
    assert_string_equal(problems_with_tables(own, 6), "");

    const char *refusal = "tables are past the limit";
    const char *sparse =
        ".rept 20000; .byte 1, 0x11, 0, 0, 0; .uleb128 130000; .byte 0x11, 0, 0, 0, 0; .endr";
    assert_matches(problems_with_tables(sparse, 13), refusal);
    const char *endless = ".rept 20000; .byte 1, 0x11, 0, 0, 0; .endr";
    assert_matches(problems_with_tables(endless, 5), refusal); // they overlap
    assert_string_equal(problems_with_tables(endless, 0), ""); // all share it, so it is read once
}

/**
 * Builds ./app, with a unit for each of the 200 bytes of _start. Each has its line program `step`
 * bytes further into `programs` than the last.
 */
static struct symbolizer *symbolizer_with_lines(const char *programs, int step)
{
    write_text("app.s",
               textf(".text; .globl _start; .type _start, %%function; _start: .zero 200;"
                     ".size _start, 200\n"
                     ".section .debug_abbrev; .byte 1, 0x11, 0, 0x11, 1, 0x12, 0xb, 0x10, 0x17;"
                     ".byte 0, 0, 0\n"
                     ".section .debug_info; i = 0; .rept 200; .long 21; .short 4; .long 0;"
                     ".byte 8, 1; .quad _start + i; .byte 1; .long i * %d; i = i + 1; .endr\n"
                     ".section .debug_line\n%s\n",
                     step, programs));
    shell_ok("gcc -nostdlib -static app.s -o app");
    return symbolizer_for("app", NULL);
}

TEST(line_programs_that_overlap)
{
    // 200 headers of 34 bytes, and then one program: a megabyte of DW_LNS_negate_stmt, and one row.
    const char *programs =
        ".rept 200; .long end - . - 4; .short 4; .long code - . - 4; .byte 1, 1, 1, 0, 1, 10;"
        ".zero 9; .byte 0; .asciz \"a.c\"; .byte 0, 0, 0, 0; .endr\n"
        "code: .fill 1 << 20, 1, 6; .byte 0, 9, 2; .quad _start; .byte 1, 9, 200, 0, 0, 1, 1; end:";
    struct symbolizer *shared = symbolizer_with_lines(programs, 0);
    assert_string_equal(places_in(shared, symbol_range("app", "_start")), "_start a.c:1\n");
    assert_string_equal(problems_of(shared), "");

    struct symbolizer *apart = symbolizer_with_lines(programs, 34);
    assert_string_equal(places_in(apart, symbol_range("app", "_start")), "_start a.c:1\n_start\n");
    assert_matches(problems_of(apart), "tables are past the limit");
}

TEST(a_list_of_files_that_take_no_bytes)
{
    static const char *const fields[] = { "0", "1, 1, 0x19" };
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        const char *program = textf(".long end - . - 4; .short 5, 8; .long end - . - 4;"
                                    ".byte 1, 1, 1, 0, 1, 1, %s; .uleb128 1 << 60; end:",
                                    fields[i]);
        assert_matches(problems_at_start(symbolizer_with_lines(program, 0)), "line program");
    }
}

static const char *problem_in_map(struct jit_reader **ret)
{
    *ret = jit_reader_create(JIT_PERF_MAP, open("map", O_RDONLY | O_CLOEXEC), "map");
    SCOPED(error_guard)
    struct error *error = jit_reader_refresh(*ret, (struct jit_look){ .time = 1 });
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
        SCRATCH_TEST(blocks_and_inlined_calls_that_are_nested_deeply),
        SCRATCH_TEST(dwarf_whose_functions_all_share_one_long_list),
        SCRATCH_TEST(a_function_in_a_million_nested_namespaces),
        SCRATCH_TEST(parameters_that_all_have_one_type_with_a_long_name),
        SCRATCH_TEST(an_abbreviation_with_too_many_attributes),
        SCRATCH_TEST(tables_of_abbreviations_that_cost_more_than_their_size),
        SCRATCH_TEST(line_programs_that_overlap),
        SCRATCH_TEST(a_list_of_files_that_take_no_bytes),
        SCRATCH_TEST(a_perf_map_of_one_endless_line),
        SCRATCH_TEST(a_jit_that_never_uses_an_address_again_loses_its_oldest_names),
        SCRATCH_TEST(folded_stacks_that_are_too_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
