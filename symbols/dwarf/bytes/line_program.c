#include "symbols/dwarf/bytes/line_program.h"

struct line_program line_program_start(struct cursor section)
{
    struct encoding encoding = { 0 };
    struct cursor code = take_contribution(&section, &encoding.offset_size);
    encoding.version = cursor_u16(&code);
    cursor_skip(&code, encoding.version >= 5 ? 2 : 0); // the sizes of address and segment
    struct cursor header = cursor_split(&code, cursor_uint(&code, encoding.offset_size));
    struct line_program program = { .encoding = encoding, .code = code };
    program.instruction_unit = cursor_u8(&header);
    cursor_skip(&header, encoding.version >= 4 ? 2 : 1); // operations an instruction; is_stmt
    program.line_base = (int8_t)cursor_int(&header, 1);
    program.line_range = cursor_u8(&header);
    program.first_special_opcode = cursor_u8(&header);
    program.operand_counts = cursor_span(&header, program.first_special_opcode - 1U);
    program.files = header;
    program.row.ends_sequence = true;
    if (header.failed || encoding.version < 2 || encoding.version > 5 || !program.line_range)
        cursor_fail(&program.code);
    return program;
}

static void advance(struct line_program *program, uint64_t instructions)
{
    program->row.svma += instructions * program->instruction_unit;
}

// These return whether they completed a row.

static bool run_extended(struct line_program *program)
{
    struct cursor operands = cursor_split(&program->code, cursor_uleb(&program->code));
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_set_address)
        program->row.svma = cursor_uint(&operands, cursor_left(&operands) >= 8 ? 8 : 4);
    if (opcode == DW_LNE_set_discriminator)
        program->row.discriminator = (uint32_t)cursor_uleb(&operands);
    program->row.ends_sequence = opcode == DW_LNE_end_sequence;
    return program->row.ends_sequence;
}

static bool run_standard(struct line_program *program, uint8_t opcode)
{
    struct cursor *code = &program->code;
    switch (opcode) {
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        advance(program, cursor_uleb(code));
        break;
    case DW_LNS_advance_line:
        program->row.line += (uint32_t)cursor_sleb(code);
        break;
    case DW_LNS_set_file:
        program->row.file = (uint32_t)cursor_uleb(code);
        break;
    case DW_LNS_const_add_pc:
        advance(program, (UINT8_MAX - program->first_special_opcode) / program->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        program->row.svma += cursor_u16(code);
        break;
    default:
        for (unsigned left = program->operand_counts.data[opcode - 1]; left; left--)
            cursor_uleb(code);
    }
    return false;
}

static bool run_special(struct line_program *program, uint8_t opcode)
{
    int step = opcode - program->first_special_opcode;
    advance(program, (uint64_t)(step / program->line_range));
    program->row.line += (uint32_t)(program->line_base + step % program->line_range);
    return true;
}

const struct line_row *line_program_next(struct line_program *program)
{
    if (program->row.ends_sequence)
        program->row = (struct line_row){ .file = 1, .line = 1 };
    program->row.discriminator = 0;
    while (cursor_left(&program->code)) {
        uint8_t opcode = cursor_u8(&program->code);
        if (opcode >= program->first_special_opcode ? run_special(program, opcode)
            : opcode                                ? run_standard(program, opcode)
                                                    : run_extended(program))
            return &program->row;
    }
    return NULL;
}
