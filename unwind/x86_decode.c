// The opcode maps are those of Intel's manual, volume 2, appendix A.
#include "unwind/x86_decode.h"

#define MAX_LENGTH 15

// What follows each opcode:
//   .  nothing           m  ModRM                  r  nothing, but it names a register
//   b  a byte            B  ModRM, then b          s  like r, then b
//   z  2 or 4 bytes      Z  ModRM, then z          v  like r, then an operand of full size
//   w  2 bytes           t  ModRM, then b if TEST  a  an address
//   e  3 bytes           T  ModRM, then z if TEST  f  z, then 2 bytes
//   d  a near distance   p  it is a prefix
static const char one_byte_forms[] = "mmmmbz..mmmmbz.."  // 00
                                     "mmmmbz..mmmmbz.."  // 10
                                     "mmmmbzp.mmmmbzp."  // 20
                                     "mmmmbzp.mmmmbzp."  // 30
                                     "rrrrrrrrrrrrrrrr"  // 40
                                     "rrrrrrrrrrrrrrrr"  // 50
                                     "..mmppppzZbB...."  // 60
                                     "bbbbbbbbbbbbbbbb"  // 70
                                     "BZBBmmmmmmmmmmmm"  // 80
                                     "rrrrrrrr..f....."  // 90
                                     "aaaa....bz......"  // a0
                                     "ssssssssvvvvvvvv"  // b0
                                     "BBw.mmBZe.w..b.."  // c0
                                     "mmmmbb..mmmmmmmm"  // d0
                                     "bbbbbbbbddfb...."  // e0
                                     "p.pp..tT......mm"; // f0

static const char two_byte_forms[] = "mmmm.........m.B"  // 00
                                     "mmmmmmmmmmmmmmmm"  // 10
                                     "mmmm....mmmmmmmm"  // 20
                                     "................"  // 30
                                     "mmmmmmmmmmmmmmmm"  // 40
                                     "mmmmmmmmmmmmmmmm"  // 50
                                     "mmmmmmmmmmmmmmmm"  // 60
                                     "BBBBmmm.mm..mmmm"  // 70
                                     "dddddddddddddddd"  // 80
                                     "mmmmmmmmmmmmmmmm"  // 90
                                     "...mBmmm...mBmmm"  // a0
                                     "mmmmmmmmmmBmmmmm"  // b0
                                     "mmBmBBBmrrrrrrrr"  // c0
                                     "mmmmmmmmmmmmmmmm"  // d0
                                     "mmmmmmmmmmmmmmmm"  // e0
                                     "mmmmmmmmmmmmmmmm"; // f0

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

struct decoder {
    struct cursor code;
    bool is_64_bit;
    bool short_operand;
    bool short_address;
    uint8_t rex;
};

static uint8_t read_prefixes(struct decoder *decoder)
{
    for (;;) {
        uint8_t byte = cursor_u8(&decoder->code);
        if (decoder->is_64_bit && byte >> 4 == 4) {
            decoder->rex = byte;
        } else if (one_byte_forms[byte] == 'p') {
            decoder->rex = 0;
            decoder->short_operand |= byte == 0x66;
            decoder->short_address |= byte == 0x67;
        } else {
            return byte;
        }
    }
}

/** The opcode map that a VEX, EVEX or XOP prefix chooses, or 0 if `byte` starts none. */
static unsigned read_vector_prefix(struct decoder *decoder, uint8_t byte)
{
    struct cursor ahead = decoder->code;
    uint8_t next = cursor_u8(&ahead);
    bool is_xop = byte == 0x8f && (next & 0x1f) >= 8;
    // In 32-bit code these are older instructions, unless the ModRM would name no memory.
    bool is_vex =
        (byte == 0xc4 || byte == 0xc5 || byte == 0x62) && (decoder->is_64_bit || next >= 0xc0);
    if (!is_xop && !is_vex)
        return 0;
    if (byte == 0xc5) {
        cursor_skip(&decoder->code, 1);
        return 1;
    }
    cursor_skip(&decoder->code, byte == 0x62 ? 3 : 2);
    return next & (byte == 0x62 ? 0x07 : 0x1f);
}

/** Returns its form. */
static char read_opcode(struct decoder *decoder, uint16_t *ret)
{
    uint8_t byte = read_prefixes(decoder);
    unsigned map = read_vector_prefix(decoder, byte);
    if (map) {
        *ret = X86_EXTENDED;
        byte = cursor_u8(&decoder->code);
        if (map == 1)
            return two_byte_forms[byte] == 'B' || byte == 0x77 ? two_byte_forms[byte] : 'm';
        if (map == 10)
            return 'Z';
        return map == 3 || map == 8 ? 'B' : 'm';
    }
    if (byte != 0x0f) {
        *ret = byte;
        return one_byte_forms[byte];
    }
    byte = cursor_u8(&decoder->code);
    if (byte == 0x38 || byte == 0x3a) {
        *ret = X86_EXTENDED;
        cursor_skip(&decoder->code, 1);
        return byte == 0x38 ? 'm' : 'B';
    }
    *ret = X86_0F + byte;
    return two_byte_forms[byte];
}

static uint8_t extended(const struct decoder *decoder, unsigned field, uint8_t rex_bit)
{
    return (uint8_t)((field & 7) | (decoder->rex & rex_bit ? 8 : 0));
}

static void read_modrm(struct decoder *decoder, struct x86_instruction *instruction)
{
    uint8_t modrm = cursor_u8(&decoder->code);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    instruction->reg = extended(decoder, modrm >> 3, REX_R);
    if (mode == 3) {
        instruction->rm = extended(decoder, base, REX_B);
        return;
    }
    if (!decoder->is_64_bit && decoder->short_address) {
        cursor_skip(&decoder->code, mode == 0 && base == 6 ? 2 : mode);
        return;
    }

    bool has_sib = base == X86_SP;
    bool has_index = false;
    if (has_sib) {
        uint8_t sib = cursor_u8(&decoder->code);
        has_index = extended(decoder, sib >> 3, REX_X) != X86_SP;
        base = sib & 7;
    }
    bool has_base = mode != 0 || base != X86_BP;
    if (mode || !has_base)
        instruction->displacement = (int32_t)cursor_int(&decoder->code, mode == 1 ? 1 : 4);
    if (has_base && !has_index)
        instruction->base = extended(decoder, base, REX_B);
    else if (!has_base && !has_sib) // in 32-bit code, an absolute address: as fixed as the other
        instruction->base = X86_IP;
}

static size_t immediate_size(const struct decoder *decoder, char form, bool is_test)
{
    size_t operand = decoder->short_operand && !(decoder->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
    case 's':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return operand;
    case 'd':
        return decoder->is_64_bit ? 4 : operand;
    case 'v':
        return decoder->rex & REX_W ? 8 : operand;
    case 'f':
        return operand + 2;
    case 'a':
        return (size_t)(decoder->is_64_bit ? 8 : 4) >> decoder->short_address;
    case 't':
        return is_test;
    case 'T':
        return is_test ? operand : 0;
    default:
        return 0;
    }
}

bool x86_decode(struct span code, bool is_64_bit, struct x86_instruction *ret)
{
    code.size = MIN(code.size, MAX_LENGTH);
    struct decoder decoder = { .code = cursor_over(code), .is_64_bit = is_64_bit };
    *ret = (struct x86_instruction){
        .reg = X86_NO_REGISTER,
        .rm = X86_NO_REGISTER,
        .base = X86_NO_REGISTER,
    };
    char form = read_opcode(&decoder, &ret->opcode);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T') {
        read_modrm(&decoder, ret);
    } else if (form == 'r' || form == 's' || form == 'v') {
        ret->rm = extended(&decoder, ret->opcode, REX_B);
        ret->opcode &= ~7;
    }
    size_t size = immediate_size(&decoder, form, (ret->reg & 7) < 2);
    if (size)
        ret->immediate = cursor_int(&decoder.code, size);
    ret->is_wide = is_64_bit ? decoder.rex & REX_W : !decoder.short_operand;
    ret->length = (uint8_t)(code.size - cursor_left(&decoder.code));
    return !decoder.code.failed;
}
