#include "profile/file/writer.h"

#include <zstd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/file/original.h"

/** A chunk ends once it has this much, which bounds the memory of writer and reader. */
#define CHUNK_FULL_SIZE (512 * KIB)
#define TEXT_MAX_SIZE MIB
/** From this size on, a column gains by a zstd block, and so an entropy table, of its own. */
#define OWN_BLOCK_MIN_SIZE 256
#define COMPRESSION_LEVEL 1
#define SMALL_CHUNK_SIZE KIB

struct column {
    struct byte_vector bytes;
    uint64_t state;
};

struct profile_writer {
    struct output output;
    uint64_t size;
    /** The first failure. Nothing is written after it. */
    struct error *error;
    /** With one for all, zstd would shrink and regrow its memory, which fragments the heap. */
    ZSTD_CCtx *for_small_chunks;
    ZSTD_CCtx *for_large_chunks;
    struct file_ids ids;
    /** For each table, the profile's rows that an earlier flush has seen. */
    size_t seen[TABLE_COUNT];
    /** For each table that add_changed_rows() serves, its rows as they were last written. */
    struct byte_vector last_rows[TABLE_COUNT];

    // The chunk that is being built.
    struct column columns[TABLE_MAX_COLUMNS];
    size_t row_count;
    ZSTD_CCtx *compressor;
    struct byte_vector stored;
};

static void write_bytes(struct profile_writer *writer, const void *bytes, size_t size)
{
    if (!writer->error && !(writer->error = output_write(&writer->output, bytes, size)))
        writer->size += size;
}

static void compress(struct profile_writer *writer, const struct byte_vector *bytes,
                     ZSTD_EndDirective directive)
{
    struct byte_vector *stored = &writer->stored;
    ZSTD_inBuffer input = { bytes->items, bytes->count, 0 };
    size_t pending;
    do {
        vector_reserve(stored, 16 * KIB);
        ZSTD_outBuffer room = { stored->items, stored->capacity, stored->count };
        pending = ZSTD_compressStream2(writer->compressor, &room, &input, directive);
        stored->count = room.pos;
        if (ZSTD_isError(pending) && !writer->error)
            writer->error = error_create("cannot compress: %s", ZSTD_getErrorName(pending));
    } while (!writer->error &&
             (input.pos < input.size || (pending && directive != ZSTD_e_continue)));
}

/** A reader takes a missing column for all 0, so the last ones needn't be stored if they are. */
static size_t drop_empty_columns(struct profile_writer *writer, size_t count)
{
    for (; count > 1; count--) {
        struct byte_vector *bytes = &writer->columns[count - 1].bytes;
        if (bytes->items[0] || memcmp(bytes->items, bytes->items + 1, bytes->count - 1) != 0)
            break;
        bytes->count = 0;
    }
    return count;
}

/** Appends the chunk's payload to `stored`, and returns its size before compression. */
static size_t compress_columns(struct profile_writer *writer, size_t column_count)
{
    SCOPED(vector_guard) struct byte_vector directory = { 0 };
    byte_vector_push_uleb(&directory, writer->row_count);
    byte_vector_push_uleb(&directory, column_count);
    size_t size = 0;
    for (size_t i = 0; i < column_count; i++) {
        byte_vector_push_uleb(&directory, writer->columns[i].bytes.count);
        size += writer->columns[i].bytes.count;
    }
    size += directory.count;

    writer->compressor =
        size <= SMALL_CHUNK_SIZE ? writer->for_small_chunks : writer->for_large_chunks;
    ZSTD_CCtx_setPledgedSrcSize(writer->compressor, size);
    compress(writer, &directory, ZSTD_e_continue);
    for (size_t i = 0; i < column_count; i++) {
        struct column *column = &writer->columns[i];
        ZSTD_EndDirective directive =
            column->bytes.count >= OWN_BLOCK_MIN_SIZE ? ZSTD_e_flush : ZSTD_e_continue;
        compress(writer, &column->bytes, i + 1 == column_count ? ZSTD_e_end : directive);
        column->bytes.count = 0;
        column->state = 0;
    }
    return size;
}

static void end_chunk(struct profile_writer *writer, const struct table *table)
{
    if (!writer->row_count)
        return;
    struct chunk_header header = { 0 };
    struct byte_vector *stored = &writer->stored;
    stored->count = 0;
    vector_extend_to(stored, sizeof header);
    header.size = compress_columns(writer, drop_empty_columns(writer, table_column_count(table)));
    size_t least_stored_size = 1 + MAX(header.size / CHUNK_MAX_BYTES_PER_STORED_BYTE,
                                       writer->row_count / CHUNK_MAX_ROWS_PER_STORED_BYTE);
    vector_extend_to(stored, sizeof header + least_stored_size);

    memcpy(header.kind, table->kind, sizeof header.kind);
    header.stored_size = stored->count - sizeof header;
    header.payload_checksum = XXH3_64bits(stored->items + sizeof header, header.stored_size);
    header.header_checksum = chunk_header_checksum(header, writer->size);
    memcpy(stored->items, &header, sizeof header);
    write_bytes(writer, stored->items, stored->count);
    writer->row_count = 0;
}

static void add_row(struct profile_writer *writer, const struct table *table,
                    const struct profile *profile, size_t index)
{
    union cell row[TABLE_MAX_COLUMNS];
    table->get(profile, &writer->ids, index, row);
    size_t size = 0;
    for (size_t i = 0; table->columns[i] != CODING_NONE; i++) {
        struct column *column = &writer->columns[i];
        if (table->columns[i] == CODING_TEXT) {
            vector_append(&column->bytes, row[i].text, strnlen(row[i].text, TEXT_MAX_SIZE));
            vector_push(&column->bytes, 0);
        } else if (table->columns[i] == CODING_BYTES) {
            byte_vector_push_uleb(&column->bytes, row[i].bytes->count);
            vector_append(&column->bytes, row[i].bytes->items, row[i].bytes->count);
        } else {
            byte_vector_push_uleb(&column->bytes,
                                  column_encode(table->columns[i], &column->state, row[i].number));
        }
        size += column->bytes.count;
    }
    writer->row_count++;
    if (size >= CHUNK_FULL_SIZE)
        end_chunk(writer, table);
}

/** For a small table with no log of changes: compares each row with its last copy. */
static void add_changed_rows(struct profile_writer *writer, enum table_id id,
                             const struct profile *profile)
{
    struct byte_vector *last = &writer->last_rows[id];
    const struct table *table = &format_tables[id];
    for (size_t index = 0; index < writer->seen[id]; index++) {
        union cell row[TABLE_MAX_COLUMNS] = { 0 };
        table->get(profile, &writer->ids, index, row);
        if (memcmp(last->items + index * sizeof row, row, sizeof row) != 0)
            add_row(writer, table, profile, index);
    }
    last->count = 0;
    for (size_t index = 0; index < table_row_count(table, profile); index++) {
        union cell row[TABLE_MAX_COLUMNS] = { 0 };
        table->get(profile, &writer->ids, index, row);
        vector_append(last, row, sizeof row);
    }
}

static void add_listed_rows(struct profile_writer *writer, enum table_id id,
                            const struct profile *profile, const struct u32_vector *changed)
{
    vector_for_each (index, changed)
        if (*index < writer->seen[id])
            add_row(writer, &format_tables[id], profile, *index);
}

/** Adds again the rows that have changed since an earlier flush saw them. */
static void add_updates(struct profile_writer *writer, enum table_id id,
                        const struct profile *profile)
{
    const struct outbox *outbox = &profile->outbox;
    if (id == TABLE_NAMES)
        add_listed_rows(writer, id, profile, &outbox->named_frames);
    else if (id == TABLE_PROCESSES)
        add_listed_rows(writer, id, profile, &outbox->changed_processes);
    else if (id == TABLE_THREADS)
        add_listed_rows(writer, id, profile, &outbox->changed_threads);
    else if (id == TABLE_RUNS || id == TABLE_MEASURES || id == TABLE_NOTES || id == TABLE_FACTS)
        add_changed_rows(writer, id, profile);
}

static void flush_table(struct profile_writer *writer, enum table_id id,
                        const struct profile *profile)
{
    const struct table *table = &format_tables[id];
    add_updates(writer, id, profile);
    size_t count = table_row_count(table, profile);
    for (size_t index = writer->seen[id]; index < count; index++)
        if (id != TABLE_NAMES || profile->frames.items[index].named)
            add_row(writer, table, profile, index);
    end_chunk(writer, table);
    bool is_log = table->rows != NO_ROWS && table_layout(table->rows)->life == LIFE_IN_LOG;
    writer->seen[id] = is_log ? 0 : count;
}

static struct error *copy_error(const struct error *error)
{
    if (!error)
        return NULL;
    struct error *copy = error_create("%s", error->message);
    copy->number = error->number;
    return error->advice ? error_advise(copy, "%s", error->advice) : copy;
}

/** Ids go on counting after each compaction. One past its limit would spoil the whole file. */
static struct error *check_room(const struct profile_writer *writer, const struct profile *profile)
{
    for_each_table (table) {
        bool is_threads = table == ROWS(threads);
        uint64_t most = is_threads ? PROFILE_MAX_THREADS : NO_ROW - 1;
        if (file_row_count(&writer->ids, profile, table) > most)
            return error_advise(error_create("%s is full: a profile has room for %s %s",
                                             writer->output.path, format_count(most).text,
                                             is_threads ? "threads" : "stacks, frames or names"),
                                "It has all up to here. Divide a long recording with --rotate.");
    }
    return NULL;
}

struct error *profile_writer_flush(struct profile_writer *writer, const struct profile *profile)
{
    writer->error = writer->error ?: check_room(writer, profile);
    for (enum table_id id = 0; id < TABLE_COUNT && !writer->error; id++)
        flush_table(writer, id, profile);
    return copy_error(writer->error);
}

void profile_writer_follow(struct profile_writer *writer, const struct renumbering *renumbering)
{
    file_ids_follow(&writer->ids, renumbering);
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        enum profile_table rows = format_tables[id].rows;
        if (rows != NO_ROWS && renumbers_table(renumbering, rows))
            writer->seen[id] = writer->ids.tables[rows].kept.count;
    }
}

struct error *profile_writer_revise(struct profile_writer *writer,
                                    const struct profile_original *original,
                                    const struct profile *profile)
{
    write_bytes(writer, original->chunks.items, original->chunks.count);
    memcpy(writer->seen, original->rows, sizeof writer->seen);
    for (enum table_id id = 0; id <= TABLE_NAMES; id++)
        flush_table(writer, id, profile);

    // A row that is written again loses the columns that we don't know, so no other is.
    const struct table *notes = &format_tables[TABLE_NOTES];
    for (size_t index = 0; index < profile->notes.count; index++)
        if (index >= original->rows[TABLE_NOTES] || !profile->notes.items[index].cause)
            add_row(writer, notes, profile, index);
    end_chunk(writer, notes);
    if (!original->is_whole) {
        writer->seen[TABLE_FACTS] = 0;
        flush_table(writer, TABLE_FACTS, profile);
    }
    return copy_error(writer->error);
}

static ZSTD_CCtx *create_compressor(void)
{
    ZSTD_CCtx *compressor = allocated(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    return compressor;
}

static struct error *create(const char *path, bool keep_old, uint32_t version,
                            struct profile_writer **ret)
{
    SCOPED(profile_writer_guard) struct profile_writer *writer = xcalloc(1, sizeof *writer);
    writer->error = output_init(&writer->output, path, keep_old);
    struct file_header header = { FORMAT_MAGIC, version };
    write_bytes(writer, &header, sizeof header);
    if (writer->error)
        return TAKE(writer->error);

    writer->for_small_chunks = create_compressor();
    writer->for_large_chunks = create_compressor();
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        writer->seen[id] = format_tables[id].built_in_rows;
    *ret = TAKE(writer);
    return NULL;
}

struct error *profile_writer_create(const char *path, struct profile_writer **ret)
{
    return create(path, true, FORMAT_VERSION, ret);
}

struct error *profile_writer_create_to_revise(const char *path,
                                              const struct profile_original *original,
                                              struct profile_writer **ret)
{
    return create(path, true, original->version, ret);
}

void profile_writer_destroy(struct profile_writer *writer)
{
    if (!writer)
        return;
    output_deinit(&writer->output);
    error_destroy(writer->error);
    file_ids_deinit(&writer->ids);
    ZSTD_freeCCtx(writer->for_small_chunks);
    ZSTD_freeCCtx(writer->for_large_chunks);
    for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++)
        vector_deinit(&writer->columns[i].bytes);
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        vector_deinit(&writer->last_rows[id]);
    vector_deinit(&writer->stored);
    free(writer);
}

struct error *profile_writer_commit(struct profile_writer *writer)
{
    return output_commit(&writer->output);
}

struct output *profile_writer_output(struct profile_writer *writer)
{
    return &writer->output;
}

uint64_t profile_writer_size(const struct profile_writer *writer)
{
    return writer->size;
}

struct error *profile_save(const struct profile *profile, const char *path)
{
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    struct error *error;
    if ((error = create(path, false, FORMAT_VERSION, &writer)) ||
        (error = profile_writer_flush(writer, profile)))
        return error;
    return profile_writer_commit(writer);
}
