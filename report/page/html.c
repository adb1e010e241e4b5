// The page. The profile is in it as deflated JSON in base64, so no name is ever read as markup.
#include <libdeflate.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/query/quality.h"
#include "report/page/assets.h"
#include "report/page/data.h"
#include "report/page/markup.h"

enum {
    COMPRESSION_LEVEL = 6,
    TITLE_WIDTH = 80
};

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

static void write_packed(FILE *out, const char *text, size_t size)
{
    struct libdeflate_compressor *compressor =
        allocated(libdeflate_alloc_compressor(COMPRESSION_LEVEL));
    size_t room = libdeflate_zlib_compress_bound(compressor, size);
    SCOPED(free_guard) uint8_t *packed = xmalloc(room);
    write_base64(out, packed, libdeflate_zlib_compress(compressor, text, size, packed, room));
    libdeflate_free_compressor(compressor);
}

static void write_html(const struct export_job *job)
{
    SCOPED(free_guard) char *data = NULL;
    size_t size = 0;
    FILE *stream = allocated(open_memstream(&data, &size));
    page_write_data(stream, job->query, job->least_share);
    xclose_memstream(stream, &data);

    SCOPED(free_guard) char *target = describe_target(job->query->profile);
    SCOPED(free_guard) char *title = text_fit(target, TITLE_WIDTH);
    fputs((const char *)page_before_title, job->out);
    markup_text(job->out, title);
    fputs((const char *)page_before_profile, job->out);
    write_packed(job->out, data, size);
    fputs((const char *)page_end, job->out);
}

const struct export_format html_format = {
    .name = "html",
    .suffixes = (const char *const[]){ ".html", ".htm", NULL },
    .write = write_html,
};
