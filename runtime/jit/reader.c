#include "runtime/jit/reader.h"

#include <errno.h>

#include "base/alloc.h"
#include "runtime/jit/formats.h"
#include "source/system/system.h"

#define READ_SIZE (64 * KIB)

struct jit_reader {
    enum jit_format format;
    int fd;
    char *path;
    struct jit_space space;
    struct jit_parser parser;
    bool damage_reported;
    bool overflow_reported;

    /** Where the next entry starts. */
    uint64_t offset;
    /** The bytes before `offset`. They change when the file is written afresh, as a JVM does. */
    uint8_t tail[64];
    size_t tail_size;
};

struct jit_reader *jit_reader_create(enum jit_format format, int fd, const char *path)
{
    struct jit_reader *reader = xcalloc(1, sizeof *reader);
    reader->format = format;
    reader->fd = fd;
    reader->path = xstrdup(path);
    reader->parser.space = &reader->space;
    return reader;
}

static void start_over(struct jit_reader *reader)
{
    vector_deinit(&reader->parser.next_lines);
    vector_deinit(&reader->parser.next_unwinding);
    reader->parser = (struct jit_parser){ .space = &reader->space, .now = reader->parser.now };
    reader->offset = 0;
    reader->tail_size = 0;
}

void jit_reader_destroy(struct jit_reader *reader)
{
    if (!reader)
        return;
    start_over(reader);
    jit_space_deinit(&reader->space);
    close(reader->fd);
    free(reader->path);
    free(reader);
}

static bool was_rewritten(const struct jit_reader *reader)
{
    uint8_t tail[sizeof reader->tail];
    size_t size = reader->tail_size;
    return pread(reader->fd, tail, size, (off_t)(reader->offset - size)) != (ssize_t)size ||
           memcmp(tail, reader->tail, size) != 0;
}

/** Returns whether it took an entry. */
static bool parse(struct jit_reader *reader, struct span bytes)
{
    size_t taken = reader->format == JIT_DUMP ? jit_parse_dump(&reader->parser, bytes)
                                              : jit_parse_perf_map(&reader->parser, bytes);
    if (!taken)
        return false;
    reader->offset += taken;
    reader->tail_size = MIN(taken, sizeof reader->tail);
    memcpy(reader->tail, bytes.data + taken - reader->tail_size, reader->tail_size);
    return true;
}

/** To the end that the file has now, since a JIT may write faster. Returns 0 or an errno. */
static int read_to_end(struct jit_reader *reader)
{
    struct stat status;
    if (!system_stat_open(reader->fd, &status))
        return errno;
    uint64_t end = (uint64_t)status.st_size;
    SCOPED(vector_guard) struct byte_vector buffer = { 0 };
    for (size_t wanted = READ_SIZE; !reader->parser.lost && reader->offset < end;) {
        vector_reserve(&buffer, wanted);
        ssize_t size = pread(reader->fd, buffer.items, MIN(wanted, end - reader->offset),
                             (off_t)reader->offset);
        if (size < 0)
            return errno;
        bool progressed = parse(reader, (struct span){ buffer.items, (size_t)size });
        if ((size_t)size < wanted)
            break;
        if (!progressed)
            wanted *= 2;
    }
    return 0;
}

struct error *jit_reader_refresh(struct jit_reader *reader, uint64_t now)
{
    reader->parser.now = now;
    if (reader->offset && was_rewritten(reader))
        start_over(reader);
    int number = read_to_end(reader);
    if (reader->space.has_overflowed && !reader->overflow_reported) {
        reader->overflow_reported = true;
        return error_advise(
            error_create("%s is past the limit of %zu MiB: the oldest code lost its names",
                         reader->path, JIT_SPACE_MAX_BYTES / MIB),
            "Record a shorter run.");
    }
    if (reader->damage_reported || !(number || reader->parser.damage))
        return NULL;
    reader->damage_reported = true;
    if (number)
        return error_os(number, "cannot read %s", reader->path);
    return error_advise(error_create("%s is damaged: %s", reader->path, reader->parser.damage),
                        "Remove it before the next run, and see that only the JIT writes to it.");
}

const struct jit_code *jit_reader_find(const struct jit_reader *reader, uint64_t avma,
                                       uint64_t time)
{
    return jit_space_find(&reader->space, avma, time);
}

void jit_reader_forget(struct jit_reader *reader, uint64_t time)
{
    jit_space_forget(&reader->space, time);
}
