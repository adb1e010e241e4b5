#include "module/inflate.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/vector.h"

#define XZ_MAX_SIZE (256 * MIB)
/** Debug information shrinks to a third, or with much repetition to a twentieth. */
#define MAX_RATIO 200
/** Up to this size, any ratio does. */
#define HARMLESS_SIZE (32 * MIB)

// ELFCOMPRESS_*. The <elf.h> of Debian 12 lacks zstd.
enum compression {
    COMPRESSION_ZLIB = 1,
    COMPRESSION_ZSTD = 2,
};

/** libdeflate rather than zlib, for its speed: most recordings inflate libc's debug file. */
static bool fill_from_zlib(uint8_t *bytes, size_t size, struct span stored)
{
    struct libdeflate_decompressor *decompressor = allocated(libdeflate_alloc_decompressor());
    enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, stored.data, stored.size, bytes, size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
}

static struct error *check_ratio(uint64_t size, size_t stored_size)
{
    if (size <= HARMLESS_SIZE || size / MAX_RATIO <= stored_size)
        return NULL;
    return error_create("%zu compressed bytes grow past the limit of %d times their size",
                        stored_size, MAX_RATIO);
}

static struct error *inflate_rest(struct cursor *cursor, uint32_t compression, uint64_t size,
                                  struct span *ret)
{
    if (cursor->failed)
        return error_create("the compression header is cut short");
    if (compression != COMPRESSION_ZLIB && compression != COMPRESSION_ZSTD)
        return error_create("compression of type %" PRIu32 " is unknown", compression);
    if (size > INFLATE_MAX_SIZE)
        return error_create("%" PRIu64 " bytes are past the limit of 4 GiB a section", size);
    struct error *error = check_ratio(size, cursor_left(cursor));
    if (error)
        return error;
    // Not xmalloc(): a size that a damaged file claims must cost only that file.
    SCOPED(free_guard) uint8_t *bytes = malloc(size + 1);
    if (!bytes)
        return error_os(ENOMEM, "cannot decompress %" PRIu64 " bytes", size);

    struct span stored = cursor_span(cursor, cursor_left(cursor));
    bool filled = compression == COMPRESSION_ZSTD
                      ? ZSTD_decompress(bytes, size, stored.data, stored.size) == size
                      : fill_from_zlib(bytes, size, stored);
    if (!filled)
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

struct error *inflate_xz(struct span stored, struct span *ret)
{
    SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    SCOPED(vector_guard) struct byte_vector bytes = { 0 };
    lzma_ret result = lzma_stream_decoder(&stream, XZ_MAX_SIZE, 0);
    stream.next_in = stored.data;
    stream.avail_in = stored.size;
    while (result == LZMA_OK) {
        if (bytes.count >= XZ_MAX_SIZE)
            return error_create("the compressed data is past the limit of 256 MiB");
        struct error *error = check_ratio(bytes.count, stored.size);
        if (error)
            return error;
        vector_reserve(&bytes, MIB);
        stream.next_out = bytes.items + bytes.count;
        stream.avail_out = MIB;
        result = lzma_code(&stream, LZMA_FINISH);
        bytes.count = stream.total_out;
    }
    if (result == LZMA_MEMLIMIT_ERROR)
        return error_create("the compressed data has a dictionary past the limit of 256 MiB");
    if (result != LZMA_STREAM_END)
        return error_create("the compressed data is damaged");
    *ret = (struct span){ TAKE(bytes.items), bytes.count };
    return NULL;
}
