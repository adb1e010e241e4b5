#include "base/build_id.h"

#include <stdio.h>
#include <stdlib.h>

struct build_id build_id_from_bytes(struct span bytes)
{
    struct build_id id = { 0 };
    if (bytes.size && bytes.size <= BUILD_ID_MAX_SIZE) {
        id.size = (uint8_t)bytes.size;
        memcpy(id.bytes, bytes.data, bytes.size);
    }
    return id;
}

struct build_id build_id_from_hex(const char *hex)
{
    struct build_id id = { 0 };
    size_t digits = strspn(hex, "0123456789abcdefABCDEF");
    if (hex[digits] || digits % 2 || digits / 2 > BUILD_ID_MAX_SIZE)
        return id;
    for (; *hex; hex += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
    return id;
}

struct build_id_text build_id_to_hex(const struct build_id *id)
{
    struct build_id_text hex = { "" };
    for (size_t i = 0; i < id->size; i++)
        snprintf(&hex.text[2 * i], 3, "%02x", id->bytes[i]);
    return hex;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return !a->size == !b->size && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}
