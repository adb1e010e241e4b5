// Chunks that are written byte by byte.
#pragma once

#include <stdio.h>
#include <zstd.h>

#include "profile/file/format.h"
#include "tests/support/scratch.h"

/** Makes the file "made" anew, with no chunks. */
static inline void start_made_file(uint32_t version)
{
    struct file_header header = { FORMAT_MAGIC, version };
    write_bytes("made", (struct span){ (const uint8_t *)&header, sizeof header });
}

/** Appends a chunk with right checksums to it. */
static inline void append_chunk(const char *kind, const void *payload, size_t size)
{
    char *stored = textf("%*s", (int)ZSTD_compressBound(size), "");
    struct chunk_header header = { .size = size };
    memcpy(header.kind, kind, sizeof header.kind);
    header.stored_size = ZSTD_compress(stored, ZSTD_compressBound(size), payload, size, 1);
    header.payload_checksum = XXH3_64bits(stored, header.stored_size);
    header.header_checksum = chunk_header_checksum(header, read_bytes("made").size);
    FILE *file = fopen("made", "ae");
    fwrite(&header, sizeof header, 1, file);
    fwrite(stored, header.stored_size, 1, file);
    assert_int_equal(fclose(file), 0);
}

/** The bytes are: rows, columns, each column's size, and the columns. */
#define APPEND_CHUNK(kind, ...)                                                                    \
    append_chunk(kind, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))
