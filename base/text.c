#include "base/text.h"

#include <string.h>
#include <wchar.h>

#include "base/cleanup.h"

struct character {
    size_t size;
    /** Negative if it must not be shown. */
    int width;
};

static bool changes_direction(wchar_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static struct character next_character(const char *text)
{
    if (LIKELY(*text >= ' ' && *text <= '~'))
        return (struct character){ 1, 1 };
    wchar_t code;
    size_t available = strnlen(text, MB_CUR_MAX);
    size_t size = mbrtowc(&code, text, available, &(mbstate_t){ 0 });
    if (size > available)
        return (struct character){ 1, -1 };
    return (struct character){ size, changes_direction(code) ? -1 : wcwidth(code) };
}

char *text_inert(const char *text)
{
    return text_inert_but(text, "");
}

char *text_inert_but(const char *text, const char *spared)
{
    size_t size = strlen(text) * strlen("\\xNN") + 1;
    char *inert = xmalloc(size), *at = inert;
    while (*text) {
        struct character character = next_character(text);
        for (size_t i = 0; i < character.size; i++, text++) {
            if (character.width < 0 && !strchr(spared, *text))
                at += snprintf(at, size - (size_t)(at - inert), "\\x%02x", (unsigned char)*text);
            else
                *at++ = *text;
        }
    }
    *at++ = '\0';
    return xreallocarray(inert, (size_t)(at - inert), 1);
}

void text_print(FILE *out, const char *text)
{
    SCOPED(free_guard) char *inert = text_inert(text);
    fputs(inert, out);
}

void text_print_line(FILE *out, const char *format, ...)
{
    SCOPED(free_guard) char *line = FORMAT_ARGUMENTS(format);
    SCOPED(free_guard) char *inert = text_inert(line);
    fprintf(out, "%s\n", inert);
}

void text_append(char **text, const char *separator, const char *format, ...)
{
    SCOPED(free_guard) char *addition = FORMAT_ARGUMENTS(format);
    SCOPED(free_guard) char *before = *text;
    *text = xasprintf("%s%s%s", before, *before ? separator : "", addition);
}

size_t text_width(const char *inert)
{
    size_t width = 0;
    while (*inert) {
        struct character character = next_character(inert);
        width += (size_t)MAX(character.width, 0);
        inert += character.size;
    }
    return width;
}

size_t text_prefix(const char *inert, size_t columns)
{
    size_t size = 0;
    while (inert[size]) {
        struct character character = next_character(inert + size);
        size_t width = (size_t)MAX(character.width, 0);
        if (width > columns)
            break;
        columns -= width;
        size += character.size;
    }
    return size;
}

char *text_fit(const char *text, size_t columns)
{
    static const char gap[] = "..";
    SCOPED(free_guard) char *inert = text_inert(text);
    size_t width = text_width(inert);
    if (width <= columns)
        return TAKE(inert);
    if (columns <= 2 * strlen(gap))
        return xstrndup(inert, text_prefix(inert, columns));

    // The end of a qualified name or a path says the most.
    size_t head = (columns - strlen(gap)) / 3, tail = columns - strlen(gap) - head;
    const char *end = inert + text_prefix(inert, width - tail);
    if (text_width(end) > tail) // a wide character lies across the cut
        end += next_character(end).size;
    return xasprintf("%.*s%s%s", (int)text_prefix(inert, head), inert, gap, end);
}

size_t text_cut_utf8(const char *text, size_t size)
{
    for (size_t back = 1; back <= MIN(size, 3); back++) {
        // A first byte has as many leading ones as its character has bytes; a later one has one.
        size_t ones = (size_t)__builtin_clz(~((unsigned)(unsigned char)text[size - back] << 24));
        if (ones != 1)
            return ones > back ? size - back : size;
    }
    return size;
}

bool colour_is_wanted(void)
{
    const char *no_colour = getenv("NO_COLOR");
    return !no_colour || !*no_colour;
}
