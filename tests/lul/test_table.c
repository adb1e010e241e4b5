#include "tests/test.h"

#include "lul/table.h"
#include "tests/lul/eh_frame.h"

enum {
    RBX = 3,
    RBP = 6,
    RSP = 7,
    RIP = 16,
    START = 0x1000,
    SIZE = 0x40000
};

/** One function, at START. */
struct fixture {
    struct byte_vector bytes;
    struct lul_table *table;
};

static void fixture_deinit(struct fixture *fixture)
{
    lul_table_destroy(fixture->table);
    vector_deinit(&fixture->bytes);
}

static void fixture_open(struct fixture *fixture)
{
    struct lul_section section = section_of(&fixture->bytes);
    fixture->table = lul_table_create(&section, NULL);
}

static struct fixture function_of(struct span program)
{
    struct fixture fixture = { 0 };
    put_fde(&fixture.bytes, put_usual_cie(&fixture.bytes), START, SIZE, program);
    fixture_open(&fixture);
    return fixture;
}

static struct lul_row row_at(const struct fixture *fixture, uint64_t svma)
{
    struct lul_row row;
    assert_int_equal(lul_table_find(fixture->table, svma, &row), LUL_FOUND);
    return row;
}

static enum lul_status status_at(const struct fixture *fixture, uint64_t svma)
{
    struct lul_row row;
    return lul_table_find(fixture->table, svma, &row);
}

TEST(each_operation_on_a_register_sets_its_rule)
{
    const struct {
        struct span program;
        enum lul_place place;
        int operand;
    } cases[] = {
        { BYTES("\x83\x02"), LUL_AT_OFFSET, -16 },     // offset
        { BYTES("\x05\x03\x03"), LUL_AT_OFFSET, -24 }, // offset_extended
        { BYTES("\x11\x03\x7e"), LUL_AT_OFFSET, 16 },  // offset_extended_sf
        { BYTES("\x2f\x03\x04"), LUL_AT_OFFSET, 32 },  // GNU_negative_offset_extended
        { BYTES("\x14\x03\x01"), LUL_IS_OFFSET, -8 },  // val_offset
        { BYTES("\x15\x03\x7f"), LUL_IS_OFFSET, 8 },   // val_offset_sf
        { BYTES("\x09\x03\x0c"), LUL_IN_REGISTER, 12 },
        { BYTES("\x07\x03"), LUL_UNDEFINED, 0 },
        { BYTES("\x83\x02\x08\x03"), LUL_SAME, 0 },
        { BYTES("\x83\x02\xc3"), LUL_SAME, 0 },     // restore
        { BYTES("\x83\x02\x06\x03"), LUL_SAME, 0 }, // restore_extended
        { BYTES("\x10\x03\x02\x77\x08"), LUL_AT_EXPRESSION, 1 },
        { BYTES("\x16\x03\x02\x77\x08"), LUL_IS_EXPRESSION, 1 },
        { BYTES("\x00\x2e\x10\x05\x21\x02\x83\x02"), LUL_AT_OFFSET, -16 }, // nop, args_size, xmm
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCOPED(fixture_deinit) struct fixture fixture = function_of(cases[i].program);
        struct lul_column column = row_at(&fixture, START).rule->columns[RBX];
        assert_int_equal(column.place, cases[i].place);
        assert_int_equal(column.operand, cases[i].operand);
    }
}

TEST(each_operation_on_the_cfa_sets_it)
{
    const struct {
        struct span program;
        int base;
        int offset;
    } cases[] = {
        { BYTES("\x0c\x06\x10"), RBP, 16 },
        { BYTES("\x12\x06\x7d"), RBP, 24 }, // def_cfa_sf
        { BYTES("\x0d\x03"), RBX, 8 },
        { BYTES("\x0e\x80\x01"), RSP, 128 },
        { BYTES("\x13\x7c"), RSP, 32 },                     // def_cfa_offset_sf
        { BYTES("\x0f\x02\x76\x78\x0d\x06"), RBP, 8 },      // an expression, then a register
        { BYTES("\x0e\x20\x0a\x0c\x06\x10\x0b"), RSP, 32 }, // remember and restore
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCOPED(fixture_deinit) struct fixture fixture = function_of(cases[i].program);
        const struct lul_rule *rule = row_at(&fixture, START).rule;
        assert_int_equal(rule->cfa_expression, 0);
        assert_int_equal(rule->cfa_register, cases[i].base);
        assert_int_equal(rule->cfa_offset, cases[i].offset);
    }
}

TEST(each_way_to_advance_starts_a_row)
{
    SCOPED(fixture_deinit)
    struct fixture fixture = function_of(BYTES("\x41\x0e\x10"
                                               "\x02\x80\x0e\x18"
                                               "\x03\x00\x01\x0e\x20"
                                               "\x04\x00\x00\x01\x00\x0e\x28"
                                               "\x1d\x02\0\0\0\0\0\0\0\x0e\x30"
                                               "\x01\x00\x00\x03\0\0\0\0\0\x0e\x38\x2d"));
    const uint64_t starts[] = { 0x1000,  0x1001,  0x1081,  0x1181,
                                0x11181, 0x11183, 0x30000, START + SIZE };
    for (size_t i = 0; i + 1 < ARRAY_SIZE(starts); i++) {
        struct lul_row row = row_at(&fixture, starts[i + 1] - 1);
        assert_int_equal(row.svmas.start, starts[i]);
        assert_int_equal(row.svmas.end, starts[i + 1]);
        assert_int_equal(row.rule->cfa_offset, 8 * (i + 1));
        assert_int_equal(row.rule->return_is_signed, starts[i] == 0x30000);
    }
    assert_int_equal(status_at(&fixture, START - 1), LUL_UNCOVERED);
    assert_int_equal(status_at(&fixture, START + SIZE), LUL_UNCOVERED);
}

TEST(restoring_goes_back_to_the_rule_of_the_cie)
{
    SCOPED(fixture_deinit) struct fixture fixture = function_of(BYTES("\x07\x10\x41\xd0"));
    assert_int_equal(row_at(&fixture, START).rule->columns[RIP].place, LUL_UNDEFINED);
    assert_int_equal(row_at(&fixture, START + 1).rule->columns[RIP].operand, -8);
}

TEST(damage_costs_only_the_rows_after_it)
{
    const struct span programs[] = {
        BYTES("\x44\x3f"),                         // no such operation
        BYTES("\x44\x0b"),                         // nothing was remembered
        BYTES("\x44\x0e"),                         // cut short
        BYTES("\x44\x0f\x7f"),                     // an expression past the end
        BYTES("\x44\x01\0\0\0\0\0\0\0\0"),         // backwards
        BYTES("\x44\x83\xff\xff\xff\xff\x0f"),     // too far from the CFA
        BYTES("\x44\x0e\xff\xff\xff\xff\xff\x01"), // too large a frame
        BYTES("\x44\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n"), // too deep
    };
    for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
        SCOPED(fixture_deinit) struct fixture fixture = function_of(programs[i]);
        assert_int_equal(status_at(&fixture, START + 3), LUL_FOUND);
        assert_int_equal(status_at(&fixture, START + 4), LUL_DAMAGED);
    }
}

TEST(functions_are_compiled_on_first_use_and_share_rules)
{
    SCOPED(fixture_deinit) struct fixture fixture = { 0 };
    size_t cie = put_usual_cie(&fixture.bytes);
    for (uint64_t i = 100; i > 0; i--) {
        put_fde(&fixture.bytes, cie, i * 16, 0, BYTES(""));
        put_fde(&fixture.bytes, cie, i * 16, 10, BYTES("\x41\x0e\x10\x86\x02"));
    }
    fixture_open(&fixture);
    assert_int_equal(lul_table_stats(fixture.table).fdes, 0);
    assert_int_equal(row_at(&fixture, 169).function_svma, 160);
    assert_int_equal(status_at(&fixture, 170), LUL_UNCOVERED);
    assert_int_equal(lul_table_stats(fixture.table).fdes, 1);

    lul_table_compile_all(fixture.table);
    struct lul_stats stats = lul_table_stats(fixture.table);
    assert_int_equal(stats.rows, 200);
    assert_int_equal(stats.rules, 2);
}

TEST(augmentations_give_the_encoding_and_mark_signal_frames)
{
    SCOPED(fixture_deinit) struct fixture fixture = { 0 };
    put_cie(&fixture.bytes, BYTES("\x01zPLRS\0\x01\x78\x10\x07\x9b\1\2\3\4\x1b\x1b"),
            BYTES(USUAL_CIE_PROGRAM));
    put_number(&fixture.bytes, 4 + 8 + 5, 4);
    put_number(&fixture.bytes, fixture.bytes.count, 4);
    put_number(&fixture.bytes, START - (section_of(&fixture.bytes).svma + fixture.bytes.count), 4);
    put_number(&fixture.bytes, 9, 4);
    put_number(&fixture.bytes, 0x3f3f3f3f04, 5); // four bytes of data, which are no operations
    fixture_open(&fixture);
    struct lul_row row = row_at(&fixture, START + 8);
    assert_true(row.rule->is_signal_frame);
    assert_int_equal(row.svmas.start, START);
}

TEST(an_endless_augmentation_is_refused)
{
    SCOPED(fixture_deinit) struct fixture fixture = { 0 };
    struct span head = BYTES("\x01zSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSS\0\x01\x78\x10\0");
    put_fde(&fixture.bytes, put_cie(&fixture.bytes, head, BYTES(USUAL_CIE_PROGRAM)), START, SIZE,
            BYTES("\0"));
    fixture_open(&fixture);
    assert_int_equal(status_at(&fixture, START), LUL_UNCOVERED);
}

static void put_offset(struct byte_vector *program, uint8_t column, uint32_t offset)
{
    const uint8_t operation[] = { 0x80 | column, 0x80 | offset, 0x80 | offset >> 7, offset >> 14 };
    vector_append(program, operation, sizeof operation);
}

TEST(rules_that_are_made_to_collide_count_as_damaged)
{
    const uint32_t count = 2000;
    SCOPED(vector_guard) struct byte_vector program = { 0 };
    for (uint32_t i = 0; i < count; i++) {
        // The hash adds up columns that are four apart, one of them times 8.
        put_offset(&program, 1, 1 + i);
        put_offset(&program, 5, 8 * (count - i));
        vector_push(&program, 0x41);
    }
    SCOPED(fixture_deinit)
    struct fixture fixture = function_of((struct span){ program.items, program.count });
    assert_int_equal(row_at(&fixture, START + 1000).rule->columns[1].operand, -8 * 1001);
    assert_int_equal(status_at(&fixture, START + count - 1), LUL_DAMAGED);
}

TEST(debug_frame_is_read_in_the_64_bit_format_too)
{
    SCOPED(fixture_deinit) struct fixture fixture = { 0 };
    struct span cie = BYTES("\x04\0\x08\0\x02\x78\x10" USUAL_CIE_PROGRAM);
    put_number(&fixture.bytes, UINT32_MAX, 4);
    put_number(&fixture.bytes, 8 + cie.size, 8);
    put_number(&fixture.bytes, UINT64_MAX, 8);
    vector_append(&fixture.bytes, cie.data, cie.size);
    put_number(&fixture.bytes, UINT32_MAX, 4);
    const uint64_t fde[] = { 32, 0, START, 16, 0x100e43 };
    vector_append(&fixture.bytes, fde, sizeof fde);

    struct lul_section section = section_of(&fixture.bytes);
    section.is_debug_frame = true;
    fixture.table = lul_table_create(&section, NULL);
    assert_int_equal(row_at(&fixture, START + 5).rule->cfa_offset, 8);
    assert_int_equal(row_at(&fixture, START + 6).rule->cfa_offset, 16);
}

TEST(rows_stay_sound_whatever_bytes_are_changed)
{
    uint64_t seed = 7;
    for (int turn = 0; turn < 5000; turn++) {
        SCOPED(fixture_deinit) struct fixture fixture = { 0 };
        size_t cie = put_usual_cie(&fixture.bytes);
        for (uint64_t i = 1; i < 4; i++)
            put_fde(&fixture.bytes, cie, i * 32, 32,
                    BYTES("\x41\x0e\x10\x86\x02\x43\x0a\x0f\x02\x76\x78\x48\x0b"));
        for (int i = 0; i < 3; i++)
            fixture.bytes.items[random_below(&seed, fixture.bytes.count)] =
                (uint8_t)random_below(&seed, 256);
        fixture_open(&fixture);
        struct lul_row row;
        for (uint64_t svma = 0; svma < 140; svma += 3)
            if (lul_table_find(fixture.table, svma, &row) == LUL_FOUND)
                assert_true(range_contains(row.svmas, svma) &&
                            row.rule->return_column < LUL_COLUMNS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_on_a_register_sets_its_rule),
        cmocka_unit_test(each_operation_on_the_cfa_sets_it),
        cmocka_unit_test(each_way_to_advance_starts_a_row),
        cmocka_unit_test(restoring_goes_back_to_the_rule_of_the_cie),
        cmocka_unit_test(damage_costs_only_the_rows_after_it),
        cmocka_unit_test(functions_are_compiled_on_first_use_and_share_rules),
        cmocka_unit_test(augmentations_give_the_encoding_and_mark_signal_frames),
        cmocka_unit_test(an_endless_augmentation_is_refused),
        cmocka_unit_test(rules_that_are_made_to_collide_count_as_damaged),
        cmocka_unit_test(debug_frame_is_read_in_the_64_bit_format_too),
        cmocka_unit_test(rows_stay_sound_whatever_bytes_are_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
