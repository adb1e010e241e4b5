#include "report/export/compact_json.h"

#include "base/cleanup.h"
#include "base/text.h"

static yajl_gen create_generator(void)
{
    yajl_gen json = allocated(yajl_gen_alloc(NULL));
    yajl_gen_config(json, yajl_gen_escape_solidus, 1);
    return json;
}

yajl_gen compact_json_create(FILE *out)
{
    yajl_gen json = create_generator();
    json_print_to(json, out);
    return json;
}

void json_word(yajl_gen json, const char *word)
{
    yajl_gen_string(json, (const unsigned char *)word, strlen(word));
}

void json_name(yajl_gen json, const char *name)
{
    SCOPED(free_guard) char *inert = text_inert(name);
    json_word(json, inert);
}

char *json_quote(const char *name)
{
    yajl_gen json = create_generator();
    json_name(json, name);
    const unsigned char *text;
    size_t length;
    yajl_gen_get_buf(json, &text, &length);
    char *quoted = xstrndup((const char *)text, length);
    yajl_gen_free(json);
    return quoted;
}

static const char digit_pairs[] = "00010203040506070809101112131415161718192021222324"
                                  "25262728293031323334353637383940414243444546474849"
                                  "50515253545556575859606162636465666768697071727374"
                                  "75767778798081828384858687888990919293949596979899";

/** Moves the last `count` digits of `value` to before `end`, and returns their start. */
static inline char *write_digits(char *end, int count, uint64_t *value)
{
    uint64_t left = *value;
    for (; count > 1; count -= 2, left /= 100)
        end = memcpy(end - 2, &digit_pairs[left % 100 * 2], 2);
    if (count) {
        *--end = (char)('0' + left % 10);
        left /= 10;
    }
    *value = left;
    return end;
}

char *write_decimal(char *at, uint64_t value, int decimals)
{
    for (; decimals > 0 && value % 10 == 0; decimals--)
        value /= 10;
    int count = 1;
    for (uint64_t power = 10; count < 20 && value >= power; power *= 10)
        count++;
    char *end = at + MAX(count, decimals + 1) + (decimals > 0), *next = end;
    if (decimals > 0) {
        next = write_digits(next, decimals, &value);
        *--next = '.';
    }
    write_digits(next, (int)(next - at), &value);
    return end;
}

void json_verbatim(yajl_gen json, const char *start, const char *end)
{
    // yajl copies a number's text unseen.
    yajl_gen_number(json, start, (size_t)(end - start));
}

void json_batch_flush(struct json_batch *batch)
{
    if (batch->text.count)
        json_verbatim(batch->json, batch->text.items + 1, batch->text.items + batch->text.count);
    batch->text.count = 0;
}

void json_decimal(yajl_gen json, uint64_t value, int decimals)
{
    char text[DECIMAL_SIZE];
    json_verbatim(json, text, write_decimal(text, value, decimals));
}

void json_integer(yajl_gen json, int64_t value)
{
    if (value >= 0)
        json_decimal(json, (uint64_t)value, 0);
    else if (value == JSON_NONE)
        yajl_gen_null(json);
    else
        yajl_gen_integer(json, value);
}

void json_put_name(yajl_gen json, const char *key, const char *name)
{
    json_word(json, key);
    json_name(json, name);
}

void json_put_integer(yajl_gen json, const char *key, int64_t value)
{
    json_word(json, key);
    json_integer(json, value);
}

void json_put_verbatim(yajl_gen json, const char *key, const char *value)
{
    json_word(json, key);
    json_verbatim(json, value, value + strlen(value));
}

void json_put_map(yajl_gen json, const char *key)
{
    json_word(json, key);
    yajl_gen_map_open(json);
}

void json_put_array(yajl_gen json, const char *key)
{
    json_word(json, key);
    yajl_gen_array_open(json);
}
