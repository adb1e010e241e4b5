// JSON for programs to read: no blanks, and quick with millions of numbers.
#pragma once

#include "base/vector.h"
#include "report/json.h"

/** For json_integer(): it comes out as null. */
#define JSON_NONE INT64_MIN
/** The most bytes that write_decimal() writes. */
#define DECIMAL_SIZE 24
/** Most of a batch passes by the buffer of a stream, and yet it fits in a cache of the CPU. */
#define JSON_BATCH_SIZE (400 << 10)

/** "</script>" in a string is safe even inside a page. End it with yajl_gen_free(). */
yajl_gen compact_json_create(FILE *out);

/** For text of our own, such as a key. */
void json_word(yajl_gen json, const char *word);
/** For a name from the profile: it comes out as the text views show it. */
void json_name(yajl_gen json, const char *name);
/** What json_name() would write. The caller frees it. */
char *json_quote(const char *name);
void json_integer(yajl_gen json, int64_t value);
/** Exactly `value / 10^decimals`. */
void json_decimal(yajl_gen json, uint64_t value, int decimals);
/** Likewise, as text with no NUL. Returns its end. */
char *write_decimal(char *at, uint64_t value, int decimals);
/** A whole value that is JSON already. */
void json_verbatim(yajl_gen json, const char *start, const char *end);

/** For millions of values of an array: they pass through yajl as one. */
struct json_batch {
    yajl_gen json;
    /** Each has a comma before it. */
    VECTOR(char) text;
};

/** Call it before anything else is written. */
void json_batch_flush(struct json_batch *batch);

/** Where to write a value of at most `size` bytes. Give its end to json_batch_end(). */
static inline char *json_batch_begin(struct json_batch *batch, size_t size)
{
    if (batch->text.count > JSON_BATCH_SIZE)
        json_batch_flush(batch);
    vector_reserve(&batch->text, size + 1);
    batch->text.items[batch->text.count] = ',';
    return batch->text.items + batch->text.count + 1;
}

static inline void json_batch_end(struct json_batch *batch, const char *end)
{
    batch->text.count = (size_t)(end - batch->text.items);
}

// These write a key and its value, or the start of it.
void json_put_name(yajl_gen json, const char *key, const char *name);
void json_put_integer(yajl_gen json, const char *key, int64_t value);
void json_put_verbatim(yajl_gen json, const char *key, const char *value);
void json_put_map(yajl_gen json, const char *key);
void json_put_array(yajl_gen json, const char *key);

/** Writes a key and an array. The last argument is a statement that writes the value of `item`. */
#define json_put_each(json, key, item, vector, ...)                                                \
    do {                                                                                           \
        json_put_array(json, key);                                                                 \
        vector_for_each (item, vector)                                                             \
            __VA_ARGS__;                                                                           \
        yajl_gen_array_close(json);                                                                \
    } while (0)
