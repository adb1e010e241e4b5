#include "symbols/common/fields.h"

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static void skip_blanks(struct cursor *line)
{
    while (cursor_left(line) && is_blank(*line->at))
        line->at++;
}

struct cursor take_line(struct cursor *text)
{
    size_t left = cursor_left(text);
    const uint8_t *newline = left ? memchr(text->at, '\n', left) : NULL;
    struct cursor line = cursor_split(text, newline ? (size_t)(newline - text->at) : left);
    cursor_skip(text, newline != NULL);
    while (cursor_left(&line) && is_blank(line.end[-1]))
        line.end--;
    return line;
}

static struct span take_field(struct cursor *line)
{
    skip_blanks(line);
    size_t size = 0;
    while (size < cursor_left(line) && !is_blank(line->at[size]))
        size++;
    return cursor_span(line, size);
}

bool take_word(struct cursor *line, const char *word)
{
    struct cursor rest = *line;
    struct span field = take_field(&rest);
    if (!field.size || field.size != strlen(word) || memcmp(field.data, word, field.size) != 0)
        return false;
    *line = rest;
    return true;
}

static unsigned digit_value(uint8_t byte)
{
    unsigned letter = (byte | 0x20U) - 'a';
    if (letter < 6)
        return 10 + letter;
    return byte >= '0' && byte <= '9' ? byte - (unsigned)'0' : UINT8_MAX;
}

uint64_t take_number(struct cursor *line, unsigned base)
{
    struct span field = take_field(line);
    bool prefixed =
        base == 16 && field.size > 2 && field.data[0] == '0' && (field.data[1] | 0x20) == 'x';
    bool sound = field.size > 0;
    uint64_t value = 0;
    for (size_t i = prefixed ? 2 : 0; i < field.size && sound; i++) {
        unsigned digit = digit_value(field.data[i]);
        sound = digit < base && !__builtin_mul_overflow(value, base, &value) &&
                !__builtin_add_overflow(value, digit, &value);
    }
    if (!sound)
        cursor_fail(line);
    return sound ? value : 0;
}

char *take_rest(struct cursor *line)
{
    skip_blanks(line);
    struct span rest = cursor_span(line, cursor_left(line));
    return xstrndup(rest.size ? (const char *)rest.data : "", rest.size);
}
