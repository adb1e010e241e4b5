#include "report/json.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

static void write_piece(void *out, const char *text, size_t size)
{
    if (size == 1)
        putc_unlocked(*text, out);
    else
        fwrite_unlocked(text, 1, size, out);
}

void json_print_to(yajl_gen json, FILE *out)
{
    yajl_gen_config(json, yajl_gen_print_callback, write_piece, out);
}

yajl_gen json_create(FILE *out)
{
    yajl_gen json = allocated(yajl_gen_alloc(NULL));
    yajl_gen_config(json, yajl_gen_beautify, 1);
    yajl_gen_config(json, yajl_gen_indent_string, "  ");
    json_print_to(json, out);
    return json;
}

void json_text(yajl_gen json, const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~')
        end++;
    SCOPED(free_guard) char *valid = *end ? text_inert_but(text, "\t\n\r") : NULL;
    yajl_gen_string(json, (const unsigned char *)(valid ?: text), strlen(valid ?: text));
}

void json_put_text(yajl_gen json, const char *key, const char *text)
{
    json_text(json, key);
    json_text(json, text);
}

PRINTF_LIKE(3, 4)
static void put_number(yajl_gen json, const char *key, const char *format, ...)
{
    char number[32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(number, sizeof number, format, arguments);
    va_end(arguments);
    json_text(json, key);
    yajl_gen_number(json, number, strlen(number));
}

void json_put_count(yajl_gen json, const char *key, uint64_t count)
{
    put_number(json, key, "%" PRIu64, count);
}

void json_put_seconds(yajl_gen json, const char *key, uint64_t ns)
{
    put_number(json, key, "%.6f", seconds_from_ns(ns));
}

void json_put_bool(yajl_gen json, const char *key, bool value)
{
    json_text(json, key);
    yajl_gen_bool(json, value);
}
