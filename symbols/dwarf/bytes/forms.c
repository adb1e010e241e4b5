#include "symbols/dwarf/bytes/forms.h"

struct cursor take_contribution(struct cursor *section, uint8_t *offset_size_ret)
{
    uint64_t length = cursor_u32(section);
    *offset_size_ret = length == UINT32_MAX ? 8 : 4;
    return cursor_split(section, length == UINT32_MAX ? cursor_u64(section) : length);
}

int form_size(struct encoding encoding, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
        return 2;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_strx1 ... DW_FORM_strx4:
        return (int)(1 + form - DW_FORM_strx1);
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
        return (int)(1 + form - DW_FORM_addrx1);
    case DW_FORM_addr:
        return encoding.address_size;
    case DW_FORM_ref_addr:
        return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
        return encoding.offset_size;
    default:
        return SIZE_VARIES;
    }
}

void skip_value(struct encoding encoding, struct cursor *values, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = cursor_uleb(values);
    int size = form_size(encoding, form);
    switch (size == SIZE_VARIES ? form : 0) {
    case DW_FORM_string:
        cursor_string(values);
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_skip(values, cursor_uleb(values));
        break;
    case DW_FORM_block1:
        cursor_skip(values, cursor_u8(values));
        break;
    case DW_FORM_block2:
        cursor_skip(values, cursor_u16(values));
        break;
    case DW_FORM_block4:
        cursor_skip(values, cursor_u32(values));
        break;
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_ref_udata:
    case DW_FORM_rnglistx:
    case DW_FORM_sdata:
    case DW_FORM_strx:
    case DW_FORM_udata:
        skip_leb(values);
        break;
    default:
        cursor_skip(values, (uint64_t)size); // which fails for an unknown form
    }
}

static bool is_block(uint64_t form)
{
    return form == DW_FORM_block || form == DW_FORM_block1 || form == DW_FORM_block2 ||
           form == DW_FORM_block4 || form == DW_FORM_exprloc || form == DW_FORM_data16;
}

struct form_value take_value(struct encoding encoding, struct cursor *values, uint64_t form)
{
    if (form == DW_FORM_indirect) {
        form = cursor_uleb(values);
        if (form == DW_FORM_indirect || form == DW_FORM_implicit_const)
            cursor_fail(values);
    }
    struct cursor bytes = *values;
    skip_value(encoding, values, form);
    if (values->failed || is_block(form))
        return (struct form_value){ 0 };

    struct form_value value = { .form = (uint16_t)form };
    int size = form_size(encoding, form);
    if (form == DW_FORM_string)
        value.string = (const char *)bytes.at;
    else if (form == DW_FORM_flag_present)
        value.number = 1;
    else if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
        value.number = (uint64_t)cursor_sleb(&bytes);
    else
        value.number = size > 0 ? cursor_uint(&bytes, (size_t)size) : cursor_uleb(&bytes);
    return bytes.failed ? (struct form_value){ 0 } : value;
}
