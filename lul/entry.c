// The layout is that of DWARF 5, section 6.4.1, and of the LSB's chapter on exception frames.
#include "lul/entry.h"

/** Far more than there are. Any number of FDEs can have one CIE read again. */
#define MAX_AUGMENTATION_LETTERS 31

#define LENGTH_IS_64_BIT UINT32_MAX

static uint64_t read_number(const struct lul_section *section, struct cursor *cursor,
                            uint8_t encoding)
{
    switch (encoding & POINTER_FORMAT_MASK) {
    case POINTER_NATIVE:
        return cursor_uint(cursor, section->address_size);
    case POINTER_ULEB:
        return cursor_uleb(cursor);
    case POINTER_U16:
        return cursor_u16(cursor);
    case POINTER_U32:
        return cursor_u32(cursor);
    case POINTER_U64:
    case POINTER_S64:
        return cursor_u64(cursor);
    case POINTER_SIGNED_NATIVE:
        return (uint64_t)cursor_int(cursor, section->address_size);
    case POINTER_SLEB:
        return (uint64_t)cursor_sleb(cursor);
    case POINTER_S16:
        return (uint64_t)cursor_int(cursor, 2);
    case POINTER_S32:
        return (uint64_t)cursor_int(cursor, 4);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t lul_read_pointer(const struct lul_section *section, struct cursor *cursor,
                          uint8_t encoding)
{
    uint64_t here = section->svma + (uint64_t)(cursor->at - section->bytes.data);
    uint64_t value = read_number(section, cursor, encoding);
    uint8_t base = encoding & ~POINTER_FORMAT_MASK;
    if (base == POINTER_FROM_HERE)
        value += here;
    else if (base == POINTER_FROM_SECTION)
        value += section->svma;
    else if (base)
        cursor_fail(cursor);
    return section->address_size == 4 ? (uint32_t)value : value;
}

bool lul_read_entry(const struct lul_section *section, uint64_t offset, struct lul_entry *ret)
{
    struct cursor cursor = cursor_at(section->bytes, offset);
    uint64_t length = cursor_u32(&cursor);
    bool is_64_bit = length == LENGTH_IS_64_BIT;
    if (is_64_bit)
        length = cursor_u64(&cursor);
    uint64_t id_offset = section->bytes.size - cursor_left(&cursor);
    ret->body = cursor_split(&cursor, length);
    ret->next_offset = id_offset + length;

    if (section->is_debug_frame) {
        ret->cie_offset = is_64_bit ? cursor_u64(&ret->body) : cursor_u32(&ret->body);
        ret->is_cie = ret->cie_offset == (is_64_bit ? UINT64_MAX : UINT32_MAX);
    } else {
        uint32_t distance = cursor_u32(&ret->body);
        ret->cie_offset = id_offset - distance;
        ret->is_cie = distance == 0;
    }
    return !ret->body.failed;
}

/** `letters` follow the "z" of an augmentation, and name the fields of `data` in order. */
static bool read_augmentation(const struct lul_section *section, const char *letters,
                              struct cursor data, struct lul_cie *cie)
{
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R':
            cie->pointer_encoding = cursor_u8(&data);
            break;
        case 'S':
            cie->is_signal_frame = true;
            break;
        case 'P': // the personality routine
            read_number(section, &data, cursor_u8(&data));
            break;
        case 'L': // the encoding of exception tables
            cursor_u8(&data);
            break;
        case 'B': // AArch64: which key signs return addresses
        case 'G': // AArch64: tagged stack memory
            break;
        default: // its size is unknown, so an "R" behind it is out of reach
            return !strchr(letters, 'R');
        }
    }
    return !data.failed;
}

bool lul_read_cie(const struct lul_section *section, uint64_t offset, struct lul_cie *ret)
{
    struct lul_entry entry;
    if (!lul_read_entry(section, offset, &entry) || !entry.is_cie)
        return false;
    struct cursor *body = &entry.body;
    uint8_t version = cursor_u8(body);
    struct cursor letters = cursor_over(
        (struct span){ body->at, MIN(cursor_left(body), MAX_AUGMENTATION_LETTERS + 1) });
    const char *augmentation = cursor_string(&letters);
    cursor_span(body, strlen(augmentation) + 1);
    if (letters.failed)
        return false;
    if (version != 1 && version != 3 && version != 4)
        return false;
    if (version == 4) {
        uint8_t address_size = cursor_u8(body);
        uint8_t segment_selector_size = cursor_u8(body);
        if (address_size != section->address_size || segment_selector_size)
            return false;
    }

    *ret = (struct lul_cie){ .has_augmentation_data = augmentation[0] == 'z' };
    ret->code_alignment = cursor_uleb(body);
    ret->data_alignment = cursor_sleb(body);
    ret->return_column = version == 1 ? cursor_u8(body) : cursor_uleb(body);
    if (ret->has_augmentation_data) {
        if (!read_augmentation(section, augmentation + 1, cursor_split(body, cursor_uleb(body)),
                               ret))
            return false;
    } else if (strcmp(augmentation, "S") == 0) { // as gas writes it in .debug_frame
        ret->is_signal_frame = true;
    } else if (*augmentation) {
        return false;
    }
    ret->program = cursor_span(body, cursor_left(body));
    return !body->failed;
}

bool lul_read_fde(const struct lul_section *section, const struct lul_cie *cie, struct cursor body,
                  struct lul_fde *ret)
{
    ret->svmas.start = lul_read_pointer(section, &body, cie->pointer_encoding);
    ret->svmas.end = ret->svmas.start + read_number(section, &body, cie->pointer_encoding);
    if (cie->has_augmentation_data)
        cursor_skip(&body, cursor_uleb(&body));
    ret->program = cursor_span(&body, cursor_left(&body));
    return !body.failed && ret->svmas.start <= ret->svmas.end;
}
