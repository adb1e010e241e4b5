// The operations are those of DWARF 5, section 6.4.2, and the GNU ones.
#include "lul/program.h"

enum {
    // These three hold an operand in their low six bits.
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_CFA_restore = 0xc0,
    INLINE_OPERAND_MASK = 0x3f,

    DW_CFA_nop = 0x00,
    DW_CFA_set_loc = 0x01,
    DW_CFA_advance_loc1 = 0x02,
    DW_CFA_advance_loc2 = 0x03,
    DW_CFA_advance_loc4 = 0x04,
    DW_CFA_offset_extended = 0x05,
    DW_CFA_restore_extended = 0x06,
    DW_CFA_undefined = 0x07,
    DW_CFA_same_value = 0x08,
    DW_CFA_register = 0x09,
    DW_CFA_remember_state = 0x0a,
    DW_CFA_restore_state = 0x0b,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_def_cfa_register = 0x0d,
    DW_CFA_def_cfa_offset = 0x0e,
    DW_CFA_def_cfa_expression = 0x0f,
    DW_CFA_expression = 0x10,
    DW_CFA_offset_extended_sf = 0x11,
    DW_CFA_def_cfa_sf = 0x12,
    DW_CFA_def_cfa_offset_sf = 0x13,
    DW_CFA_val_offset = 0x14,
    DW_CFA_val_offset_sf = 0x15,
    DW_CFA_val_expression = 0x16,
    DW_CFA_MIPS_advance_loc8 = 0x1d,
    DW_CFA_AARCH64_negate_ra_state = 0x2d,
    DW_CFA_GNU_args_size = 0x2e,
    DW_CFA_GNU_negative_offset_extended = 0x2f,
};

struct machine {
    const struct lul_section *section;
    const struct lul_preamble *preamble;
    struct lul_pool *pool;
    /** Damage of any kind fails it. */
    struct cursor program;
    struct lul_rule *rule;
    struct lul_rule *remembered;
    size_t remembered_count;
    /** The addresses that have no row yet. */
    struct address_range svmas;
    /** Where the next row goes. */
    uint8_t *rows;
    size_t row_count;
};

/** Ends the current row after `length` bytes of code. */
static inline void end_row(struct machine *machine, uint64_t length)
{
    length = MIN(length, machine->svmas.end - machine->svmas.start);
    if (!length)
        return;
    uint32_t rule = machine->program.failed ? LUL_DAMAGED_RULE
                                            : lul_pool_intern_rule(machine->pool, machine->rule);
    machine->rows = write_uleb(write_uleb(machine->rows, length), rule);
    machine->svmas.start += length;
    machine->row_count++;
}

static void advance(struct machine *machine, uint64_t units)
{
    end_row(machine, units * machine->preamble->cie.code_alignment);
}

static void advance_to_pointer(struct machine *machine)
{
    struct cursor program = machine->program;
    uint64_t svma =
        lul_read_pointer(machine->section, &program, machine->preamble->cie.pointer_encoding);
    machine->program = program;
    if (svma < machine->svmas.start)
        cursor_fail(&machine->program);
    else
        end_row(machine, svma - machine->svmas.start);
}

static int64_t factored(const struct machine *machine, uint64_t units)
{
    return (int64_t)(units * (uint64_t)machine->preamble->cie.data_alignment);
}

static int64_t read_offset(struct machine *machine)
{
    return factored(machine, cursor_uleb(&machine->program));
}

static int64_t read_signed_offset(struct machine *machine)
{
    return factored(machine, (uint64_t)cursor_sleb(&machine->program));
}

static uint32_t read_expression(struct machine *machine)
{
    struct span expression = cursor_span(&machine->program, cursor_uleb(&machine->program));
    uint32_t id = lul_pool_intern_expression(machine->pool, expression);
    if (!id)
        cursor_fail(&machine->program);
    return id;
}

static void set_wide_column(struct lul_rule *rule, uint64_t column, struct lul_column value)
{
    rule->columns[column] = value;
    rule->is_wide = true;
}

static void set_column(struct machine *machine, uint64_t column, enum lul_place place,
                       int64_t operand)
{
    struct lul_column rule = { place, (int32_t)operand };
    if (rule.operand != operand)
        cursor_fail(&machine->program);
    else if (LIKELY(column < LUL_NARROW_COLUMNS))
        machine->rule->columns[column] = rule;
    else if (column < LUL_COLUMNS)
        set_wide_column(machine->rule, column, rule);
}

static void restore_column(struct machine *machine, uint64_t column)
{
    if (column < LUL_COLUMNS)
        machine->rule->columns[column] = machine->preamble->rule.columns[column];
}

static void read_cfa_register(struct machine *machine)
{
    uint64_t column = cursor_uleb(&machine->program);
    machine->rule->cfa_register = column < LUL_COLUMNS ? (uint8_t)column : LUL_NO_REGISTER;
    machine->rule->cfa_expression = 0;
}

static void set_cfa_offset(struct machine *machine, int64_t offset)
{
    machine->rule->cfa_offset = (int32_t)offset;
    if (machine->rule->cfa_offset != offset)
        cursor_fail(&machine->program);
}

// DWARF speaks only of the registers here, but compilers count on the CFA being kept as well.
static void remember_state(struct machine *machine)
{
    if (machine->remembered_count == LUL_MAX_REMEMBERED)
        cursor_fail(&machine->program);
    else
        machine->remembered[machine->remembered_count++] = *machine->rule;
}

static void restore_state(struct machine *machine)
{
    if (machine->remembered_count == 0)
        cursor_fail(&machine->program);
    else
        *machine->rule = machine->remembered[--machine->remembered_count];
}

/** The operations whose first operand is a register number. */
static void run_column_operation(struct machine *machine, uint8_t operation)
{
    uint64_t column = cursor_uleb(&machine->program);
    switch (operation) {
    case DW_CFA_offset_extended:
        set_column(machine, column, LUL_AT_OFFSET, read_offset(machine));
        break;
    case DW_CFA_offset_extended_sf:
        set_column(machine, column, LUL_AT_OFFSET, read_signed_offset(machine));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_column(machine, column, LUL_AT_OFFSET,
                   factored(machine, -cursor_uleb(&machine->program)));
        break;
    case DW_CFA_val_offset:
        set_column(machine, column, LUL_IS_OFFSET, read_offset(machine));
        break;
    case DW_CFA_val_offset_sf:
        set_column(machine, column, LUL_IS_OFFSET, read_signed_offset(machine));
        break;
    case DW_CFA_register:
        set_column(machine, column, LUL_IN_REGISTER, (int64_t)cursor_uleb(&machine->program));
        break;
    case DW_CFA_expression:
        set_column(machine, column, LUL_AT_EXPRESSION, read_expression(machine));
        break;
    case DW_CFA_val_expression:
        set_column(machine, column, LUL_IS_EXPRESSION, read_expression(machine));
        break;
    case DW_CFA_undefined:
        set_column(machine, column, LUL_UNDEFINED, 0);
        break;
    case DW_CFA_same_value:
        set_column(machine, column, LUL_SAME, 0);
        break;
    case DW_CFA_restore_extended:
        restore_column(machine, column);
        break;
    default:
        cursor_fail(&machine->program);
    }
}

static void run_operation(struct machine *machine, uint8_t operation)
{
    struct cursor *program = &machine->program;
    switch (operation) {
    case DW_CFA_nop:
        break;
    case DW_CFA_set_loc:
        advance_to_pointer(machine);
        break;
    case DW_CFA_advance_loc1:
        advance(machine, cursor_u8(program));
        break;
    case DW_CFA_advance_loc2:
        advance(machine, cursor_u16(program));
        break;
    case DW_CFA_advance_loc4:
        advance(machine, cursor_u32(program));
        break;
    case DW_CFA_MIPS_advance_loc8:
        advance(machine, cursor_u64(program));
        break;
    case DW_CFA_remember_state:
        remember_state(machine);
        break;
    case DW_CFA_restore_state:
        restore_state(machine);
        break;
    case DW_CFA_def_cfa:
        read_cfa_register(machine);
        set_cfa_offset(machine, (int64_t)cursor_uleb(program));
        break;
    case DW_CFA_def_cfa_sf:
        read_cfa_register(machine);
        set_cfa_offset(machine, read_signed_offset(machine));
        break;
    case DW_CFA_def_cfa_register:
        read_cfa_register(machine);
        break;
    case DW_CFA_def_cfa_offset:
        set_cfa_offset(machine, (int64_t)cursor_uleb(program));
        break;
    case DW_CFA_def_cfa_offset_sf:
        set_cfa_offset(machine, read_signed_offset(machine));
        break;
    case DW_CFA_def_cfa_expression:
        machine->rule->cfa_expression = read_expression(machine);
        break;
    case DW_CFA_AARCH64_negate_ra_state:
        machine->rule->return_is_signed = !machine->rule->return_is_signed;
        break;
    case DW_CFA_GNU_args_size: // matters only when resuming at a landing pad
        cursor_uleb(program);
        break;
    default:
        run_column_operation(machine, operation);
    }
}

static void run(struct machine *machine)
{
    struct lul_rule remembered[LUL_MAX_REMEMBERED];
    machine->remembered = remembered;
    while (cursor_left(&machine->program)) {
        uint8_t operation = cursor_u8(&machine->program);
        uint8_t operand = operation & INLINE_OPERAND_MASK;
        switch (operation & ~INLINE_OPERAND_MASK) {
        case DW_CFA_advance_loc:
            advance(machine, operand);
            break;
        case DW_CFA_offset:
            set_column(machine, operand, LUL_AT_OFFSET, read_offset(machine));
            break;
        case DW_CFA_restore:
            restore_column(machine, operand);
            break;
        default:
            run_operation(machine, operation);
        }
    }
    machine->remembered = NULL;
    end_row(machine, UINT64_MAX);
}

bool lul_run_cie(const struct lul_section *section, uint64_t offset, struct lul_pool *pool,
                 struct lul_preamble *ret)
{
    if (!lul_read_cie(section, offset, &ret->cie) || ret->cie.return_column >= LUL_COLUMNS)
        return false;
    ret->rule = (struct lul_rule){
        .cfa_register = LUL_NO_REGISTER,
        .return_column = (uint8_t)ret->cie.return_column,
        .is_signal_frame = ret->cie.is_signal_frame,
    };
    // With no addresses to cover, it makes no rows.
    struct machine machine = {
        .section = section,
        .preamble = ret,
        .pool = pool,
        .program = cursor_over(ret->cie.program),
        .rule = &ret->rule,
    };
    run(&machine);
    return !machine.program.failed;
}

// In one piece, so that the machine lives in registers.
__attribute__((flatten)) size_t lul_run_fde(const struct lul_section *section,
                                            const struct lul_preamble *preamble,
                                            const struct lul_fde *fde, struct lul_pool *pool,
                                            struct byte_vector *rows)
{
    struct lul_rule rule = preamble->rule;
    // Every row but the last takes an operation.
    vector_reserve(rows, (fde->program.size + 1) * 2 * ULEB_MAX_SIZE);
    struct machine machine = {
        .section = section,
        .preamble = preamble,
        .pool = pool,
        .program = cursor_over(fde->program),
        .rule = &rule,
        .svmas = fde->svmas,
        .rows = rows->items + rows->count,
    };
    run(&machine);
    rows->count = (size_t)(machine.rows - rows->items);
    return machine.row_count;
}
