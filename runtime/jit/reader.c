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

    /** The time of the last look. */
    uint64_t looked_at;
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
    reader->parser = (struct jit_parser){ .space = &reader->space };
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

/** The times of files come from a clock that lags by a tick, or by two if one comes late. */
static uint64_t file_clock_lag(void)
{
    struct timespec tick = { 0 };
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return 2 * ns_from_timespec(tick);
}

/** Sets the parser's times, and returns a time before the file's last change. */
static uint64_t date_new_entries(struct jit_reader *reader, struct jit_look look,
                                 uint64_t changed_unix_ns)
{
    struct jit_parser *parser = &reader->parser;
    parser->written_after = reader->looked_at;
    if (look.is_stored) {
        parser->written_by = changed_unix_ns + file_clock_lag() < look.unix_ns ? 0 : UINT64_MAX;
        return 0;
    }
    reader->looked_at = look.time;
    uint64_t age = look.unix_ns - MIN(changed_unix_ns, look.unix_ns);
    uint64_t changed = look.time - MIN(age, look.time);
    parser->written_by = MAX(changed + file_clock_lag(), parser->written_after);
    return changed;
}

/** To the end that the file has now, since a JIT may write faster. Returns 0 or an errno. */
static int read_to_end(struct jit_reader *reader, struct jit_look look)
{
    struct stat status;
    if (!system_stat_open(reader->fd, &status))
        return errno;
    uint64_t end = (uint64_t)status.st_size;
    uint64_t changed = date_new_entries(reader, look, ns_from_timespec(status.st_mtim));
    SCOPED(vector_guard) struct byte_vector buffer = { 0 };
    for (size_t wanted = READ_SIZE; !reader->parser.lost && reader->offset < end;) {
        vector_reserve(&buffer, wanted);
        ssize_t size = pread(reader->fd, buffer.items, MIN(wanted, end - reader->offset),
                             (off_t)reader->offset);
        if (size < 0)
            return errno;
        bool has_all = reader->offset + (uint64_t)size == end;
        reader->parser.last_written_after = has_all ? changed : 0;
        reader->parser.is_at_end = has_all && look.is_complete;
        bool progressed = parse(reader, (struct span){ buffer.items, (size_t)size });
        if ((size_t)size < wanted)
            break;
        if (!progressed)
            wanted *= 2;
    }
    return 0;
}

struct error *jit_reader_refresh(struct jit_reader *reader, struct jit_look look)
{
    if (reader->offset && was_rewritten(reader))
        start_over(reader);
    int number = read_to_end(reader, look);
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
