// Compares every row of large real libraries with what libdwarf makes of the same CFI.
#include "tests/test.h"

#include <dwarf.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <libdwarf.h>
#include <stdio.h>

#include "unwind/module_cfi.h"

#ifdef DW_LIBDWARF_VERSION
#define open_dwarf(fd, ret) dwarf_init_b(fd, DW_GROUPNUMBER_ANY, NULL, NULL, ret, NULL)
#define close_dwarf(debug) dwarf_finish(debug)
#define free_fdes dwarf_dealloc_fde_cie_list
#define OFFSET_OF(entry) ((int64_t)(entry)->dw_offset)
#define BLOCK_OF(entry) ((struct span){ (entry)->dw_block.bl_data, (entry)->dw_block.bl_len })
#else
#define open_dwarf(fd, ret) dwarf_init_b(fd, DW_DLC_READ, DW_GROUPNUMBER_ANY, NULL, NULL, ret, NULL)
#define close_dwarf(debug) dwarf_finish(debug, NULL)
#define free_fdes dwarf_fde_cie_list_dealloc
#define OFFSET_OF(entry) ((int64_t)(entry)->dw_offset_or_block_len)
#define BLOCK_OF(entry) ((struct span){ (entry)->dw_block_ptr, (entry)->dw_offset_or_block_len })
#endif

#define TRIPLE ON_X86("x86_64") ON_AARCH64("aarch64") "-linux-gnu"

/** Enough for the vector registers that some assembly describes. */
#define THEIR_COLUMNS 96

static bool same_bytes(struct span a, struct span b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static bool same_cfa(const struct lul_row *row, const Dwarf_Regtable_Entry3 *theirs)
{
    const struct lul_rule *rule = row->rule;
    if (theirs->dw_value_type != DW_EXPR_OFFSET)
        return rule->cfa_expression &&
               same_bytes(row->expressions[rule->cfa_expression], BLOCK_OF(theirs));
    return !rule->cfa_expression && rule->cfa_register == theirs->dw_regnum &&
           rule->cfa_offset == OFFSET_OF(theirs);
}

static bool same_column(const struct lul_row *row, struct lul_column ours,
                        const Dwarf_Regtable_Entry3 *theirs)
{
    switch (theirs->dw_value_type) {
    case DW_EXPR_EXPRESSION:
        return ours.place == LUL_AT_EXPRESSION &&
               same_bytes(row->expressions[ours.operand], BLOCK_OF(theirs));
    case DW_EXPR_VAL_EXPRESSION:
        return ours.place == LUL_IS_EXPRESSION &&
               same_bytes(row->expressions[ours.operand], BLOCK_OF(theirs));
    case DW_EXPR_VAL_OFFSET:
        return ours.place == LUL_IS_OFFSET && ours.operand == OFFSET_OF(theirs);
    default:
        break;
    }
    if (theirs->dw_regnum == DW_FRAME_SAME_VAL)
        return ours.place == LUL_SAME;
    if (theirs->dw_regnum == DW_FRAME_UNDEFINED_VAL)
        return ours.place == LUL_UNDEFINED;
    if (theirs->dw_regnum == DW_FRAME_CFA_COL3)
        return ours.place == LUL_AT_OFFSET && ours.operand == OFFSET_OF(theirs);
    return ours.place == LUL_IN_REGISTER && ours.operand == theirs->dw_regnum;
}

/**
 * Asks libdwarf about the last byte of each of our rows. That its row begins where ours does shows
 * that neither has a row that the other lacks. Returns the number of rows.
 */
static size_t compare_function(struct module_cfi *cfi, Dwarf_Fde fde)
{
    Dwarf_Addr start;
    Dwarf_Unsigned size;
    assert_int_equal(dwarf_get_fde_range(fde, &start, &size, NULL, NULL, NULL, NULL, NULL, NULL),
                     DW_DLV_OK);
    size_t rows = 0;
    struct lul_row row;
    for (uint64_t svma = start; svma < start + size; svma = row.svmas.end, rows++) {
        assert_int_equal(module_cfi_find(cfi, svma, &row), LUL_FOUND);
        assert_int_equal(row.function_svma, start);
        assert_int_equal(row.svmas.start, svma);

        Dwarf_Regtable_Entry3 columns[THEIR_COLUMNS];
        Dwarf_Regtable3 table = { .rt3_reg_table_size = THEIR_COLUMNS, .rt3_rules = columns };
        Dwarf_Addr their_start;
        assert_int_equal(
            dwarf_get_fde_info_for_all_regs3(fde, row.svmas.end - 1, &table, &their_start, NULL),
            DW_DLV_OK);
        assert_int_equal(their_start, svma);
        if (!same_cfa(&row, &table.rt3_cfa_rule))
            fail_msg("the CFA differs at 0x%" PRIx64, svma);
        for (size_t i = 0; i < LUL_COLUMNS; i++)
            if (!same_column(&row, row.rule->columns[i], &columns[i]))
                fail_msg("register %zu differs at 0x%" PRIx64, i, svma);
    }
    return rows;
}

static void compare_library(void **state)
{
    SCOPED(globfree) glob_t found = { 0 };
    assert_int_equal(glob(*state, GLOB_BRACE, NULL, &found), 0);
    const char *path = found.gl_pathv[0];
    struct elf_file *file;
    assert_ok(elf_file_open(path, &file));
    SCOPED(module_guard) struct module *module = module_create(path, "", NULL, file, NULL);
    SCOPED(module_cfi_deinit) struct module_cfi cfi = { .module = module };

    SCOPED(fd_guard) int fd = open(path, O_RDONLY | O_CLOEXEC);
    Dwarf_Debug debug;
    assert_int_equal(open_dwarf(fd, &debug), DW_DLV_OK);
    dwarf_set_frame_rule_table_size(debug, THEIR_COLUMNS);
    dwarf_set_frame_rule_initial_value(debug, DW_FRAME_SAME_VAL);
    dwarf_set_frame_cfa_value(debug, DW_FRAME_CFA_COL3);
    Dwarf_Cie *cies;
    Dwarf_Fde *fdes;
    Dwarf_Signed cie_count;
    Dwarf_Signed fde_count;
    assert_int_equal(dwarf_get_fde_list_eh(debug, &cies, &cie_count, &fdes, &fde_count, NULL),
                     DW_DLV_OK);

    size_t rows = 0;
    for (Dwarf_Signed i = 0; i < fde_count; i++)
        rows += compare_function(&cfi, fdes[i]);
    printf("%s: %lld functions and %zu rows agree\n", path, fde_count, rows);
    assert_true(fde_count > 1000);
    assert_int_equal(module_cfi_stats(&cfi).rows, rows);
    free_fdes(debug, cies, cie_count, fdes, fde_count);
    close_dwarf(debug);
}

#define LIBRARY(name, file)                                                                        \
    {                                                                                              \
        name, compare_library, NULL, NULL, (char[])                                                \
        {                                                                                          \
            "{/usr,}/{lib/" TRIPLE ",lib64,lib}/" file                                             \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY("libc", "libc.so.6"),
        LIBRARY("libstdc++", "libstdc++.so.6"),
        LIBRARY("libcrypto", "libcrypto.so.*"),
#ifdef __x86_64__
        LIBRARY("libLLVM", "libLLVM*.so*"),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
