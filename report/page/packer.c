#include "report/page/packer.h"

#include <libdeflate.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

enum {
    COMPRESSION_LEVEL = 6
};

void packer_init(struct packer *packer)
{
    *packer = (struct packer){ 0 };
    packer->stream = allocated(open_memstream(&packer->text, &packer->size));
    packer->json = compact_json_create(packer->stream);
    yajl_gen_map_open(packer->json);
}

static void write_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc_unlocked(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

void packer_finish(struct packer *packer, FILE *out)
{
    yajl_gen_map_close(packer->json);
    yajl_gen_free(packer->json);
    xclose_memstream(packer->stream, &packer->text);

    struct libdeflate_compressor *compressor =
        allocated(libdeflate_alloc_compressor(COMPRESSION_LEVEL));
    size_t room = libdeflate_zlib_compress_bound(compressor, packer->size);
    SCOPED(free_guard) uint8_t *packed = xmalloc(room);
    write_base64(out, packed,
                 libdeflate_zlib_compress(compressor, packer->text, packer->size, packed, room));
    libdeflate_free_compressor(compressor);
    free(packer->text);
}
