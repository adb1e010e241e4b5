// What the writer and the reader of the file format share. docs/internals/format.md specifies it.
#pragma once

#include <xxhash.h>

#include "base/cursor.h"
#include "profile/file/cells.h"

#define FORMAT_MAGIC "\x89SPS\r\n\x1a\n"
#define FORMAT_VERSION 2

struct __attribute__((packed)) file_header {
    char magic[8];
    uint32_t version;
};

struct chunk_header {
    char kind[4];
    /** Of the payload, as stored and once decompressed. */
    uint32_t stored_size;
    uint32_t size;
    uint32_t header_checksum;
    uint64_t payload_checksum;
};

_Static_assert(sizeof(struct file_header) == 12, "stored as is");
_Static_assert(sizeof(struct chunk_header) == 24, "stored as is");

// These keep a reader's memory in proportion to the file. A writer pads a chunk to meet them.
#define CHUNK_MAX_SIZE (16 * MIB)
#define CHUNK_MAX_BYTES_PER_STORED_BYTE 64
#define CHUNK_MAX_ROWS_PER_STORED_BYTE 4

/** The seed is the chunk's offset in the file, so that a lost or moved chunk shows. */
static inline uint32_t chunk_header_checksum(struct chunk_header header, uint64_t offset)
{
    header.header_checksum = 0;
    return (uint32_t)XXH3_64bits_withSeed(&header, sizeof header, offset);
}

/** In the order of a flush: a table refers only to those before it, and the facts come last. */
enum table_id {
    TABLE_STRINGS,
    TABLE_COMMAND,
    TABLE_MODULES,
    TABLE_FUNCTIONS,
    TABLE_PLACES,
    TABLE_FRAMES,
    TABLE_NAMES,
    TABLE_STACKS,
    TABLE_RUNS,
    TABLE_PROCESSES,
    TABLE_THREADS,
    TABLE_RENAMES,
    TABLE_MEASURES,
    TABLE_SAMPLES,
    TABLE_WAITS,
    TABLE_CALL_SUMS,
    TABLE_CALL_BLOCKS,
    TABLE_BLOCKS,
    TABLE_RESIDENTS,
    TABLE_MARKERS,
    TABLE_NOTES,
    TABLE_SOURCES,
    TABLE_FACTS,
    TABLE_COUNT,
};

enum column_coding {
    CODING_NONE,  // ends a table's columns
    CODING_PLAIN, // the number
    CODING_DELTA, // the zigzag of its difference from the one before
    CODING_ID,    // twice the number; or, if it is the highest yet, twice the rise less one
    CODING_TEXT,  // bytes, and a NUL
    CODING_BYTES, // their number, and bytes
};

#define NO_ROWS PROFILE_TABLE_COUNT
#define TABLE_MAX_COLUMNS 10

struct table {
    char kind[5];
    /** A new column goes last, and 0 must be right for files that lack it. */
    enum column_coding columns[TABLE_MAX_COLUMNS + 1];
    /** The rows that profile_create() makes, which are not stored. */
    size_t built_in_rows;
    /** The profile's table that has a row for each of these. NO_ROWS for the facts. */
    enum profile_table rows;
    row_getter *get;
    row_putter *put;
};

extern const struct table format_tables[TABLE_COUNT];

size_t table_row_count(const struct table *table, const struct profile *profile);

static inline size_t table_column_count(const struct table *table)
{
    size_t count = 0;
    while (table->columns[count] != CODING_NONE)
        count++;
    return count;
}

/** `state` belongs to the column, and is 0 at the start of a chunk. */
static inline uint64_t column_encode(enum column_coding coding, uint64_t *state, uint64_t number)
{
    uint64_t change = number - *state;
    if (coding == CODING_DELTA) {
        *state = number;
        return change << 1 ^ -(change >> 63);
    }
    if (coding == CODING_ID && number > *state) {
        *state = number;
        return 2 * change - 1;
    }
    return coding == CODING_ID ? 2 * number : number;
}

static inline uint64_t column_decode(enum column_coding coding, uint64_t *state, uint64_t code)
{
    if (coding == CODING_DELTA)
        return *state += code >> 1 ^ -(code & 1);
    if (coding == CODING_ID)
        return code & 1 ? *state += code / 2 + 1 : code / 2;
    return code;
}
