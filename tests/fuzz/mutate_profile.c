#include "tests/fuzz/mutate_profile.h"

#include <zstd.h>

#include "base/hash.h"
#include "profile/file/format.h"

#define MAX_PAYLOAD (64 * KIB)

static uint64_t draw(uint64_t *seed, uint64_t bound)
{
    return (*seed = hash_u64(*seed)) % bound;
}

static uint64_t another_number(uint64_t number, uint64_t *seed)
{
    uint64_t edge = (UINT64_C(1) << draw(seed, 64)) - draw(seed, 3);
    uint64_t choices[] = { 0, number + 1, number - 1, draw(seed, 16), edge, -edge };
    return choices[draw(seed, ARRAY_SIZE(choices))];
}

/** Replaces one number in one column, and keeps the payload well-formed. */
static void change_cell(struct byte_vector *payload, uint64_t *seed)
{
    struct cursor cursor = cursor_over((struct span){ payload->items, payload->count });
    cursor_uleb(&cursor);
    uint64_t columns = cursor_uleb(&cursor);
    if (columns - 1 >= TABLE_MAX_COLUMNS)
        return;
    uint64_t chosen = draw(seed, columns), size = 0, before = 0;
    size_t size_at = 0, size_length = 0;
    for (uint64_t i = 0; i < columns; i++) {
        const uint8_t *at = cursor.at;
        uint64_t each = cursor_uleb(&cursor);
        before += i < chosen ? each : 0;
        if (i == chosen)
            size = each, size_at = (size_t)(at - payload->items), size_length = cursor.at - at;
    }
    cursor_skip(&cursor, before);
    struct cursor column = cursor_split(&cursor, size);
    if (cursor.failed || !size)
        return;
    for (const uint8_t *wanted = column.at + draw(seed, size);
         column.at < wanted && !column.failed;)
        cursor_uleb(&column);
    const uint8_t *cell = column.at;
    uint8_t number[ULEB_MAX_SIZE];
    size_t length = write_uleb(number, another_number(cursor_uleb(&column), seed)) - number;
    if (column.failed)
        return;
    size_t old_length = column.at - cell;
    vector_replace(payload, cell - payload->items, old_length, number, length);
    length = write_uleb(number, size + length - old_length) - number;
    vector_replace(payload, size_at, size_length, number, length);
}

static void change_chunk(struct chunk_header *header, struct byte_vector *stored, uint64_t *seed)
{
    SCOPED(vector_guard) struct byte_vector payload = { 0 };
    vector_reserve(&payload, MAX_PAYLOAD);
    size_t size = ZSTD_decompress(payload.items, MAX_PAYLOAD, stored->items, stored->count);
    payload.count = ZSTD_isError(size) ? 0 : size;
    if (draw(seed, 4))
        change_cell(&payload, seed);
    else
        payload.count = LLVMFuzzerMutate(payload.items, payload.count, payload.count + 1);
    vector_reserve(stored, ZSTD_compressBound(payload.count));
    stored->count = ZSTD_compress(stored->items, stored->capacity, payload.items, payload.count, 1);
    header->size = payload.count;
    header->stored_size = stored->count;
    header->payload_checksum = XXH3_64bits(stored->items, stored->count);
}

static bool take_chunk(struct cursor *file, struct chunk_header *header, struct span *stored)
{
    struct span bytes = cursor_span(file, sizeof *header);
    if (file->failed)
        return false;
    memcpy(header, bytes.data, bytes.size);
    *stored = cursor_span(file, header->stored_size);
    return !file->failed;
}

size_t mutate_profile(uint8_t *data, size_t size, size_t room, uint64_t seed)
{
    struct cursor file = cursor_at((struct span){ data, size }, sizeof(struct file_header));
    struct chunk_header header;
    struct span bytes;
    size_t count = 0;
    for (struct cursor ahead = file; take_chunk(&ahead, &header, &bytes);)
        count++;
    if (!count || !draw(&seed, 16))
        return 0;

    SCOPED(vector_guard) struct byte_vector out = { 0 };
    struct file_header start = { FORMAT_MAGIC, 1 + draw(&seed, FORMAT_VERSION) };
    // Now and then, one version's chunks come under another's header.
    vector_append(&out, draw(&seed, 32) ? data : (uint8_t *)&start, sizeof start);
    for (size_t chosen = draw(&seed, count), i = 0; take_chunk(&file, &header, &bytes); i++) {
        SCOPED(vector_guard) struct byte_vector stored = { 0 };
        vector_append(&stored, bytes.data, bytes.size);
        // Mostly a change; else the chunk is dropped or repeated.
        uint64_t copies = i == chosen && !draw(&seed, 16) ? 2 * draw(&seed, 2) : 1;
        if (i == chosen && copies == 1)
            change_chunk(&header, &stored, &seed);
        while (copies--) {
            header.header_checksum = chunk_header_checksum(header, out.count);
            vector_append(&out, &header, sizeof header);
            vector_append(&out, stored.items, stored.count);
        }
    }
    if (out.count > room)
        return 0;
    memcpy(data, out.items, out.count);
    return out.count;
}
