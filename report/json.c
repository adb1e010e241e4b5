#include "report/json.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

static void write_piece(void *out, const char *text, size_t size)
{
    fwrite(text, 1, size, out);
}

yajl_gen json_create(FILE *out)
{
    yajl_gen json = allocated(yajl_gen_alloc(NULL));
    yajl_gen_config(json, yajl_gen_beautify, 1);
    yajl_gen_config(json, yajl_gen_indent_string, "  ");
    yajl_gen_config(json, yajl_gen_print_callback, write_piece, out);
    return json;
}

void json_text(yajl_gen json, const char *text)
{
    SCOPED(free_guard) char *valid = text_inert_but(text, "\t\n\r");
    yajl_gen_string(json, (const unsigned char *)valid, strlen(valid));
}

void json_put_text(yajl_gen json, const char *key, const char *text)
{
    json_text(json, key);
    json_text(json, text);
}

/** Takes over `number`. */
static void put_number(yajl_gen json, const char *key, char *number)
{
    json_text(json, key);
    yajl_gen_number(json, number, strlen(number));
    free(number);
}

void json_put_count(yajl_gen json, const char *key, uint64_t count)
{
    put_number(json, key, xasprintf("%" PRIu64, count));
}

void json_put_seconds(yajl_gen json, const char *key, uint64_t ns)
{
    put_number(json, key, xasprintf("%.6f", seconds_from_ns(ns)));
}

void json_put_bool(yajl_gen json, const char *key, bool value)
{
    json_text(json, key);
    yajl_gen_bool(json, value);
}
