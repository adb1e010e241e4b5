#include "profile/file/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <zstd.h>

#include "base/alloc.h"
#include "profile/file/bounds.h"
#include "profile/file/original.h"
#include "profile/file/repeats.h"
#include "profile/file/version1.h"

/** Rows are decoded a column at a time, in batches that fit the processor's cache. */
#define BATCH_ROWS 256

struct reader {
    const char *name;
    FILE *file;
    unsigned version;
    struct version1_facts version1;
    /** Of the chunk that is being read. */
    uint64_t offset;
    ZSTD_DCtx *decompressor;
    struct byte_vector stored;
    struct byte_vector payload;
    /** NULL unless it is wanted. */
    struct profile_original *original;
};

enum chunk_status {
    CHUNK_READ,
    CHUNK_ABSENT,  // the file ends before it
    CHUNK_CUT,     // the file ends in it
    CHUNK_DAMAGED, // a checksum is wrong
    CHUNK_INVALID, // the checksums are right, but it breaks the format's rules
};

struct column {
    /** A column that the chunk lacks is all 0, or all "". */
    bool present;
    struct cursor cursor;
    uint64_t state;
};

static const uint8_t *take_counted_bytes(struct cursor *cursor)
{
    static const uint8_t none[ULEB_MAX_SIZE];
    const uint8_t *start = cursor->at;
    cursor_skip(cursor, cursor_uleb(cursor));
    return cursor->failed ? none : start;
}

static void decode_column(struct column *column, enum column_coding coding, size_t row_count,
                          union cell *cells)
{
    struct cursor cursor = column->cursor;
    uint64_t state = column->state;
    union cell *end = cells + row_count * TABLE_MAX_COLUMNS;
    for (union cell *cell = cells; cell < end; cell += TABLE_MAX_COLUMNS) {
        if (coding == CODING_TEXT)
            cell->text = cursor_string(&cursor);
        else if (coding == CODING_BYTES)
            cell->counted_bytes = take_counted_bytes(&cursor);
        else
            cell->number = column_decode(coding, &state, cursor_uleb(&cursor));
    }
    column->cursor = cursor;
    column->state = state;
}

static bool split_columns(struct cursor *payload, struct column *columns)
{
    uint64_t count = cursor_uleb(payload);
    struct cursor sizes = *payload;
    for (uint64_t i = 0; i < count && !payload->failed; i++)
        cursor_uleb(payload);
    for (uint64_t i = 0; i < count && !payload->failed; i++) {
        struct cursor bytes = cursor_split(payload, cursor_uleb(&sizes));
        if (i < TABLE_MAX_COLUMNS)
            columns[i] = (struct column){ .present = true, .cursor = bytes };
    }
    return !payload->failed && !cursor_left(payload);
}

static bool decode_rows(struct reader *reader, struct profile *profile, const struct table *table,
                        struct cursor payload, uint64_t max_rows)
{
    uint64_t rows_left = cursor_uleb(&payload);
    struct column columns[TABLE_MAX_COLUMNS] = { 0 };
    if (rows_left > max_rows || !split_columns(&payload, columns))
        return false;

    size_t column_count = table_column_count(table);
    union cell cells[BATCH_ROWS * TABLE_MAX_COLUMNS];
    for (bool is_first = true; rows_left; is_first = false) {
        size_t batch = MIN(rows_left, BATCH_ROWS);
        // The cells of a column that is missing stay as the first batch leaves them.
        for (size_t i = 0; i < column_count; i++)
            if (columns[i].present || is_first)
                decode_column(&columns[i], table->columns[i], batch, &cells[i]);
        if (reader->version == 1 &&
            !version1_adapt_rows(&reader->version1, profile, table - format_tables, cells, batch))
            return false;
        for (size_t row = 0; row < batch; row++)
            if (!table->put(profile, &cells[row * TABLE_MAX_COLUMNS]))
                return false;
        rows_left -= batch;
    }
    for (size_t i = 0; i < column_count; i++)
        if (columns[i].present && (columns[i].cursor.failed || cursor_left(&columns[i].cursor)))
            return false;
    return table_row_count(table, profile) < UINT32_MAX;
}

static bool decode_chunk(struct reader *reader, const struct chunk_header *header,
                         const struct table *table, struct profile *profile)
{
    uint64_t stored_size = header->stored_size;
    if (header->size > MIN(CHUNK_MAX_SIZE, stored_size * CHUNK_MAX_BYTES_PER_STORED_BYTE))
        return false;
    size_t frame_size = ZSTD_findFrameCompressedSize(reader->stored.items, stored_size);
    vector_reserve(&reader->payload, header->size);
    if (ZSTD_isError(frame_size) ||
        ZSTD_decompressDCtx(reader->decompressor, reader->payload.items, header->size,
                            reader->stored.items, frame_size) != header->size)
        return false;
    struct cursor payload = cursor_over((struct span){ reader->payload.items, header->size });
    return decode_rows(reader, profile, table, payload,
                       stored_size * CHUNK_MAX_ROWS_PER_STORED_BYTE);
}

static enum chunk_status read_chunk(struct reader *reader, struct profile *profile)
{
    struct chunk_header header;
    size_t size = fread(&header, 1, sizeof header, reader->file);
    if (size < sizeof header)
        return size ? CHUNK_CUT : CHUNK_ABSENT;
    if (header.header_checksum != chunk_header_checksum(header, reader->offset))
        return CHUNK_DAMAGED;
    if (header.stored_size > CHUNK_MAX_SIZE)
        return CHUNK_INVALID;

    vector_reserve(&reader->stored, header.stored_size);
    if (fread(reader->stored.items, 1, header.stored_size, reader->file) < header.stored_size)
        return CHUNK_CUT;
    if (header.payload_checksum != XXH3_64bits(reader->stored.items, header.stored_size))
        return CHUNK_DAMAGED;
    for (const struct table *table = format_tables; table < format_tables + TABLE_COUNT; table++)
        if (memcmp(header.kind, table->kind, sizeof header.kind) == 0 &&
            !decode_chunk(reader, &header, table, profile))
            return CHUNK_INVALID;
    if (reader->original) {
        vector_append(&reader->original->chunks, (const uint8_t *)&header, sizeof header);
        vector_append(&reader->original->chunks, reader->stored.items, header.stored_size);
    }
    reader->offset += sizeof header + header.stored_size;
    return CHUNK_READ;
}

static struct error *cannot_read(const char *name, int number)
{
    const char *advice = "Name a profile with -i FILE.";
    if (number == ENOENT)
        advice = "Record one with 'sps record -- COMMAND', or name a profile with -i FILE.";
    else if (number == EACCES)
        advice = "A profile is private to the user who recorded it: read it as that user.";
    return error_advise(error_os(number, "cannot read %s", name), "%s", advice);
}

static struct error *read_header(struct reader *reader)
{
    const char *name = reader->name;
    struct file_header header = { 0 };
    size_t size = fread(&header, 1, sizeof header, reader->file);
    if (ferror(reader->file))
        return cannot_read(name, errno);
    if (memcmp(header.magic, "PERFILE2", sizeof header.magic) == 0)
        return error_advise(error_create("%s is a perf.data file, not an sps profile", name),
                            "Convert it with 'sps import FILE -o sps.data'.");
    if (size < sizeof header || memcmp(header.magic, FORMAT_MAGIC, sizeof header.magic) != 0 ||
        header.version == 0)
        return error_advise(error_create("%s is %snot an sps profile", name, size ? "" : "empty, "),
                            "Record one with 'sps record -- COMMAND'.");
    if (header.version > FORMAT_VERSION)
        return error_advise(error_create("%s has format version %" PRIu32
                                         ", and this sps reads up to version %d",
                                         name, header.version, FORMAT_VERSION),
                            "Read it with a newer sps.");
    reader->offset = sizeof header;
    reader->version = header.version;
    return NULL;
}

static void note_early_end(struct profile *profile, enum chunk_status status, uint64_t offset)
{
    SCOPED(free_guard) char *cause = NULL;
    const char *advice = "Copy the file again, or record again.";
    if (status == CHUNK_DAMAGED) {
        cause =
            xasprintf("the file is damaged after byte %" PRIu64 ": the rest is missing", offset);
    } else if (status == CHUNK_CUT) {
        cause = xasprintf("the file is cut short after byte %" PRIu64, offset);
    } else {
        cause = xstrdup("the recording did not finish: its end is missing");
        advice = "If sps is still recording, read the file again later.";
    }
    profile->facts.finished = 0;
    profile_note(profile, NOTE_RECORDING, 0, cause, advice);
}

/** An import that has ended tells in a note of its own if its input was not whole. */
static bool has_its_end(const struct profile *profile)
{
    return profile->facts.finished || (profile_is_from_perf_data(profile) && profile->facts.ready);
}

static void drop_withdrawn_notes(struct profile *profile)
{
    size_t kept = 0;
    vector_for_each (note, &profile->notes)
        if (note->cause)
            profile->notes.items[kept++] = *note;
    profile_keep_notes(profile, kept);
}

static struct error *read_chunks(struct reader *reader, struct profile **ret)
{
    SCOPED(profile_guard) struct profile *profile = profile_create();
    enum chunk_status status = CHUNK_READ;
    while (status == CHUNK_READ)
        status = read_chunk(reader, profile);
    if (ferror(reader->file))
        return cannot_read(reader->name, errno);
    if (status == CHUNK_INVALID)
        return error_advise(error_create("%s is not a valid profile: the chunk at byte %" PRIu64
                                         " breaks the format's rules",
                                         reader->name, reader->offset),
                            "Record it again.");
    if (!profile_is_within_bounds(profile))
        return error_advise(
            error_create("%s is not a valid profile: its times or weights pass 2^63", reader->name),
            "Record it again.");
    if (reader->original) {
        reader->original->version = reader->version;
        reader->original->is_whole = status == CHUNK_ABSENT;
        for (enum table_id id = 0; id < TABLE_COUNT; id++)
            reader->original->rows[id] = table_row_count(&format_tables[id], profile);
    } else {
        drop_withdrawn_notes(profile);
    }
    if (reader->version == 1)
        version1_migrate(&reader->version1, profile);
    if (status != CHUNK_ABSENT || !has_its_end(profile))
        note_early_end(profile, status, reader->offset);
    if (profile->facts.has_repeats)
        profile_merge_repeats(profile);
    if (profile->runs.count > 1 && !reader->original)
        profile_merge_notes(profile);
    profile_fill_unnamed_frames(profile);
    profile_find_lifetimes(profile);
    *ret = TAKE(profile);
    return NULL;
}

static struct error *load(const char *path, struct profile **ret, unsigned *version_ret,
                          struct profile_original *original)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct reader reader = {
        .name = is_stdin ? "standard input" : path,
        .file = is_stdin ? stdin : fopen(path, "rbe"),
        .original = original,
    };
    if (!reader.file)
        return cannot_read(path, errno);
    reader.decompressor = allocated(ZSTD_createDCtx());

    struct error *error = read_header(&reader);
    if (!error)
        error = read_chunks(&reader, ret);
    if (!error && version_ret)
        *version_ret = reader.version;

    ZSTD_freeDCtx(reader.decompressor);
    vector_deinit(&reader.stored);
    vector_deinit(&reader.payload);
    if (!is_stdin)
        fclose(reader.file);
    return error;
}

struct error *profile_load(const char *path, struct profile **ret, unsigned *version_ret)
{
    return load(path, ret, version_ret, NULL);
}

struct error *profile_load_to_revise(const char *path, struct profile **ret,
                                     struct profile_original *original)
{
    return load(path, ret, NULL, original);
}

void profile_original_deinit(struct profile_original *original)
{
    vector_deinit(&original->chunks);
}
