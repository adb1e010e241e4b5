#include "perf/data/data_input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/mapped_files.h"
#include "perf/read/decode.h"

/** Several of the largest records, and small enough to stay in the cache. */
#define WINDOW_BYTES (512 * KIB)
#define HEADER_BYTES sizeof(struct perf_event_header)
// A sample with 64 KiB of an unchanged stack packs to some dozens of bytes, and no record to less
// than its time takes.
#define MAX_RATIO 8192
#define RECORD_CHARGE MAX_RATIO
#define HARMLESS_BYTES (256 * MIB)
#define GZIP_MAGIC "\x1f\x8b"
/** What inflateInit2() takes for the format of gzip. */
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct gzipped {
    struct data_input packed;
    z_stream stream;
    /** What inflate() said last. */
    int status;
};

// Most of a recording is stack bytes that nobody reads, so mapping beats reading.
static struct error *map_file(struct data_input *input, int fd, size_t size)
{
    survive_files_cut_short();
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (bytes == MAP_FAILED)
        return error_os(errno, "cannot map it");
    input->file = (struct span){ bytes, size };
    input->outer.unread = cursor_over(input->file);
    input->pager = data_pager_create(input->file);
    return NULL;
}

static struct error *open_plain(struct data_input *input, const char *path)
{
    *input = (struct data_input){ .pipe_fd = -1 };
    SCOPED(fd_guard)
    int fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
                                    : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status)) {
        struct error *error = error_os(errno, "cannot open it");
        if (error->number == EACCES)
            return error_advise(error,
                                "perf lets only its own user read it: sudo chown $USER FILE");
        return error_advise(error, "Make one with: perf record --call-graph dwarf -- COMMAND");
    }
    if (S_ISDIR(status.st_mode))
        return error_advise(error_create("it is a folder"),
                            "If perf record --threads made it, record without that option.");
    if (isatty(fd))
        return error_advise(error_create("it is a terminal"),
                            "Name a file, or pipe one in: perf record -o - ... | sps import -");
    if (S_ISREG(status.st_mode)) {
        input->written_unix_ns = ns_from_timespec(status.st_mtim);
        return map_file(input, fd, (size_t)status.st_size);
    }
    fcntl(fd, F_SETPIPE_SZ, WINDOW_BYTES); // fewer turns with the writer
    input->pipe_fd = take_fd(&fd);
    return NULL;
}

static void close_plain(struct data_input *input)
{
    data_pager_destroy(input->pager);
    if (input->file.size)
        munmap((void *)input->file.data, input->file.size);
    fd_guard(&input->pipe_fd);
    vector_deinit(&input->outer.buffer);
}

struct error *data_input_init(struct data_input *input, const char *path)
{
    struct error *error = open_plain(input, path);
    if (error || !data_input_fill(input, strlen(GZIP_MAGIC)) ||
        memcmp(input->outer.unread.at, GZIP_MAGIC, strlen(GZIP_MAGIC)) != 0)
        return error;
    struct gzipped *gzipped = xcalloc(1, sizeof *gzipped);
    gzipped->packed = *input;
    gzipped->status = inflateInit2(&gzipped->stream, GZIP_WINDOW_BITS);
    *input = (struct data_input){ .written_unix_ns = input->written_unix_ns,
                                  .pipe_fd = -1,
                                  .gzipped = gzipped };
    return NULL;
}

static void gzipped_destroy(struct gzipped *gzipped)
{
    if (!gzipped)
        return;
    inflateEnd(&gzipped->stream);
    close_plain(&gzipped->packed);
    free(gzipped);
}

void data_input_deinit(struct data_input *input)
{
    close_plain(input);
    gzipped_destroy(input->gzipped);
    ZSTD_freeDStream(input->unpacker);
    vector_deinit(&input->inner.buffer);
}

static bool is_mapped(const struct data_input *input)
{
    return input->pipe_fd < 0 && !input->gzipped;
}

/** Moves the unread bytes to the front, and returns the room after them. */
static ZSTD_outBuffer make_room(struct data_window *window)
{
    size_t left = cursor_left(&window->unread);
    vector_reserve(&window->buffer, WINDOW_BYTES);
    uint8_t *start = window->buffer.items;
    if (left)
        memmove(start, window->unread.at, left);
    window->unread = cursor_over((struct span){ start, left });
    return (ZSTD_outBuffer){ start + left, WINDOW_BYTES - left, 0 };
}

/** These two return whether they added bytes to the outer window. */
static bool read_more(struct data_input *input)
{
    if (input->pipe_fd < 0)
        return false;
    ZSTD_outBuffer room = make_room(&input->outer);
    ssize_t count = TEMP_FAILURE_RETRY(read(input->pipe_fd, room.dst, room.size));
    if (count < 0)
        input->read_error = errno;
    if (count > 0)
        input->outer.unread.end += count;
    return count > 0;
}

static bool inflate_more(struct data_input *input)
{
    struct gzipped *gzipped = input->gzipped;
    struct cursor *packed = &gzipped->packed.outer.unread;
    z_stream *stream = &gzipped->stream;
    ZSTD_outBuffer room = make_room(&input->outer);
    stream->next_out = room.dst;
    stream->avail_out = (unsigned)room.size;
    while (stream->avail_out == room.size) {
        bool has_more = cursor_left(packed) || read_more(&gzipped->packed);
        // Files that were put end to end unpack as one.
        if (gzipped->status == Z_STREAM_END && has_more)
            gzipped->status = inflateReset(stream);
        if (gzipped->status != Z_OK)
            return false;
        stream->next_in = packed->at;
        stream->avail_in = (unsigned)MIN(cursor_left(packed), WINDOW_BYTES);
        gzipped->status = inflate(stream, Z_NO_FLUSH);
        packed->at = stream->next_in;
    }
    input->outer.unread.end = stream->next_out;
    return true;
}

bool data_input_fill(struct data_input *input, size_t size)
{
    while (cursor_left(&input->outer.unread) < size)
        if (!(input->gzipped ? inflate_more(input) : read_more(input)))
            return false;
    return true;
}

struct error *data_input_failure(const struct data_input *input, const char *what)
{
    const struct gzipped *gzipped = input->gzipped;
    int number = gzipped ? gzipped->packed.read_error : input->read_error;
    if (!number && gzipped && gzipped->status == Z_MEM_ERROR)
        number = ENOMEM;
    if (number)
        return error_os(number, "cannot read %s", what);
    if (!gzipped || gzipped->status == Z_OK || gzipped->status == Z_STREAM_END)
        return NULL;
    return error_advise(error_create("%s is gzipped, and %s", what,
                                     gzipped->status == Z_BUF_ERROR ? "cut off" : "damaged"),
                        "Copy it again.");
}

struct error *data_input_take_all(struct data_input *input)
{
    if (is_mapped(input))
        return NULL;
    SCOPED(fd_guard) int copy = memfd_create("perf.data", MFD_CLOEXEC);
    int number = copy < 0 ? errno : 0;
    size_t size = 0;
    while (!number && data_input_fill(input, 1)) {
        struct span bytes = cursor_span(&input->outer.unread, cursor_left(&input->outer.unread));
        number = file_write_all(copy, bytes.data, bytes.size);
        size += bytes.size;
    }
    struct error *error =
        number ? error_os(number, "cannot read it") : data_input_failure(input, "it");
    if (input->pipe_fd >= 0)
        close(take_fd(&input->pipe_fd));
    gzipped_destroy(TAKE(input->gzipped));
    return error ?: map_file(input, copy, size);
}

static bool fill_inner(struct data_input *input, size_t size)
{
    while (cursor_left(&input->inner.unread) < size) {
        if (!input->may_unpack_more)
            return false;
        ZSTD_outBuffer room = make_room(&input->inner);
        if (ZSTD_isError(ZSTD_decompressStream(input->unpacker, &room, &input->packed))) {
            input->ending = DATA_DAMAGED;
            return false;
        }
        input->unpacked_bytes += room.pos;
        if (input->unpacked_bytes >
            HARMLESS_BYTES + MAX_RATIO * (input->packed_bytes + input->packed.pos)) {
            input->ending = DATA_UNPACKS_TOO_FAR;
            return false;
        }
        input->inner.unread.end += room.pos;
        input->may_unpack_more = input->packed.pos < input->packed.size || room.pos == room.size;
    }
    return true;
}

/** Takes a whole record from the window, or nothing. */
static bool take_record(struct data_input *input, struct data_window *window,
                        struct data_record *ret)
{
    __auto_type fill = window == &input->inner ? fill_inner : data_input_fill;
    if (input->ending || !fill(input, HEADER_BYTES))
        return false;
    struct cursor ahead = window->unread;
    struct perf_event_header header = decode_header(&ahead);
    if (header.size < HEADER_BYTES)
        input->ending = DATA_DAMAGED;
    if (input->ending || !fill(input, header.size))
        return false;
    input->unpacked_bytes += window == &input->inner ? RECORD_CHARGE : 0;
    *ret = (struct data_record){ header.type, cursor_span(&window->unread, header.size),
                                 window == &input->outer && is_mapped(input) };
    return true;
}

static void start_unpacking(struct data_input *input, const struct data_record *record)
{
    struct cursor body = cursor_at(record->bytes, HEADER_BYTES);
    uint64_t size =
        record->type == DATA_RECORD_COMPRESSED2 ? cursor_u64(&body) : cursor_left(&body);
    struct span packed = cursor_span(&body, size);
    if (body.failed)
        input->ending = DATA_DAMAGED;
    if (!input->unpacker)
        input->unpacker = allocated(ZSTD_createDStream());
    input->packed_bytes += input->packed.pos;
    input->packed = (ZSTD_inBuffer){ packed.data, packed.size, 0 };
    input->may_unpack_more = true;
}

/** These records are followed by bytes that their size leaves out. */
static void skip_payload(struct data_input *input, const struct data_record *record)
{
    struct cursor body = cursor_at(record->bytes, HEADER_BYTES);
    uint64_t left = record->type == DATA_RECORD_AUXTRACE ? cursor_u64(&body) : cursor_u32(&body);
    while (left && data_input_fill(input, 1))
        left -=
            cursor_span(&input->outer.unread, MIN(left, cursor_left(&input->outer.unread))).size;
    if (left)
        input->ending = DATA_CUT_OFF;
}

bool data_input_next(struct data_input *input, struct data_record *ret)
{
    if (input->pager)
        data_pager_follow(input->pager, input->outer.unread.at);
    while (!take_record(input, &input->inner, ret)) {
        if (!take_record(input, &input->outer, ret)) {
            bool has_rest = cursor_left(&input->outer.unread) || cursor_left(&input->inner.unread);
            if (!input->ending)
                input->ending = has_rest ? DATA_CUT_OFF : DATA_ENDED;
            data_pager_destroy(TAKE(input->pager));
            return false;
        }
        if (ret->type == DATA_RECORD_COMPRESSED || ret->type == DATA_RECORD_COMPRESSED2)
            start_unpacking(input, ret);
        else if (ret->type == DATA_RECORD_TRACING_DATA || ret->type == DATA_RECORD_AUXTRACE)
            skip_payload(input, ret);
        else
            break;
    }
    return true;
}
