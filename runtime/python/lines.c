#include "runtime/python/lines.h"

/** Pairs of steps, in the bytecode and in lines, to where the next line starts. */
static uint32_t line_by_starts(struct cursor table, uint32_t line, int64_t offset)
{
    while (cursor_left(&table) && (offset -= cursor_u8(&table)) >= 0)
        line += (uint32_t)cursor_int(&table, 1);
    return line;
}

/** Pairs of the length of a range, and the step to its line. */
static uint32_t line_by_ranges(struct cursor table, uint32_t line, int64_t offset)
{
    while (cursor_left(&table)) {
        offset -= cursor_u8(&table);
        int64_t step = cursor_int(&table, 1);
        line += step == INT8_MIN ? 0 : (uint32_t)step;
        if (offset < 0)
            return step == INT8_MIN ? 0 : line;
    }
    return 0;
}

/** The forms of an entry. Those before these stay on the line. */
enum {
    FORM_SAME_LINE = 10, // and then one line on, and two
    FORM_NO_COLUMNS = 13,
    FORM_LONG,
    FORM_NO_LOCATION,
};

/** Six bits a byte, the lowest first. Its own lowest is the sign. */
static uint32_t read_step(struct cursor *table)
{
    uint32_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
        byte = cursor_u8(table);
        value |= (uint32_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/** Only the first byte of an entry has the top bit. It also has a form, and a length less one. */
static uint32_t line_by_locations(struct cursor table, uint32_t line, int64_t offset)
{
    while (cursor_left(&table)) {
        uint8_t head = cursor_u8(&table);
        if (!(head & 0x80))
            continue;
        unsigned form = head >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_step(&table);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        offset -= 2 * (int64_t)((head & 7) + 1);
        if (offset < 0)
            return form == FORM_NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(unsigned minor, struct span table, uint32_t first_line, int64_t offset)
{
    if (offset < 0)
        return first_line;
    return (minor >= 11   ? line_by_locations
            : minor == 10 ? line_by_ranges
                          : line_by_starts)(cursor_over(table), first_line, offset);
}
