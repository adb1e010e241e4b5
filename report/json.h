// JSON output, over yajl.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <yajl/yajl_gen.h>

/** End it with yajl_gen_free(). */
yajl_gen json_create(FILE *out);
/** For a generator that was made otherwise. */
void json_print_to(yajl_gen json, FILE *out);

/** Bytes that JSON can't hold come out as "\xNN". */
void json_text(yajl_gen json, const char *text);

// These write a key and its value.
void json_put_text(yajl_gen json, const char *key, const char *text);
void json_put_count(yajl_gen json, const char *key, uint64_t count);
void json_put_seconds(yajl_gen json, const char *key, uint64_t ns);
void json_put_bool(yajl_gen json, const char *key, bool value);
