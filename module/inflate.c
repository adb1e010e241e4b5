#include "module/inflate.h"

#include <errno.h>
#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

// ELFCOMPRESS_*. The <elf.h> of Debian 12 lacks zstd.
enum compression {
    COMPRESSION_ZLIB = 1,
    COMPRESSION_ZSTD = 2,
};

static struct error *inflate_rest(struct cursor *cursor, uint32_t compression, uint64_t size,
                                  struct span *ret)
{
    if (cursor->failed)
        return error_create("the compression header is cut short");
    if (compression != COMPRESSION_ZLIB && compression != COMPRESSION_ZSTD)
        return error_create("compression of type %" PRIu32 " is unknown", compression);
    if (size > INFLATE_MAX_SIZE)
        return error_create("%" PRIu64 " bytes are past the limit of 4 GiB a section", size);
    // Not xmalloc(): a size that a damaged file claims must cost only that file.
    SCOPED(free_guard) uint8_t *bytes = malloc(size + 1);
    if (!bytes)
        return error_os(ENOMEM, "cannot decompress %" PRIu64 " bytes", size);

    uLongf filled = size;
    if (compression == COMPRESSION_ZSTD)
        filled = ZSTD_decompress(bytes, size, cursor->at, cursor_left(cursor));
    else if (uncompress(bytes, &filled, cursor->at, cursor_left(cursor)) != Z_OK)
        filled = size + 1;
    if (filled != size)
        return error_create("the compressed data is damaged");
    *ret = (struct span){ TAKE(bytes), size };
    return NULL;
}

struct error *inflate_elf_section(struct span stored, unsigned address_size, struct span *ret)
{
    struct cursor cursor = cursor_over(stored);
    uint32_t compression = (uint32_t)cursor_uint(&cursor, address_size);
    uint64_t size = cursor_uint(&cursor, address_size);
    cursor_skip(&cursor, address_size); // alignment
    return inflate_rest(&cursor, compression, size, ret);
}

struct error *inflate_gnu_section(struct span stored, struct span *ret)
{
    struct cursor cursor = cursor_at(stored, strlen("ZLIB"));
    uint64_t size = __builtin_bswap64(cursor_u64(&cursor));
    return inflate_rest(&cursor, COMPRESSION_ZLIB, size, ret);
}
