#include "symbols/dwarf/lines.h"

#include "base/alloc.h"
#include "symbols/dwarf/budget.h"
#include "symbols/dwarf/bytes/line_program.h"
#include "symbols/dwarf/entry.h"
#include "symbols/dwarf/file_table.h"

/** It holds up to the next row. */
struct row {
    /** From the start of the module's code. */
    uint32_t offset;
    /** 0 where unknown. */
    uint32_t line;
    uint32_t file;
};

struct rows {
    VECTOR_FIELDS(struct row);
};

struct line_table {
    struct file_table files;
    struct rows rows;
    /** By row, if they are kept. */
    struct u32_vector discriminators;
    /** The value of each is its first row, shifted up by 32 bits, plus its count of rows. */
    struct range_index sequences;
};

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    file_table_deinit(&table->files);
    vector_deinit(&table->rows);
    vector_deinit(&table->discriminators);
    vector_deinit(&table->sequences);
    free(table);
}

static uint32_t discriminator_of(const struct line_table *table, size_t row)
{
    return row < table->discriminators.count ? table->discriminators.items[row] : 0;
}

/** Of several rows at one address the last counts, and a row that changes nothing is left out. */
static void add_row(struct line_table *table, size_t first, struct row row, uint32_t discriminator)
{
    struct rows *rows = &table->rows;
    if (rows->count > first && vector_last(rows).offset == row.offset)
        rows->count--;
    if (rows->count > first && vector_last(rows).line == row.line &&
        vector_last(rows).file == row.file &&
        discriminator_of(table, rows->count - 1) == discriminator)
        return;
    vector_push(rows, row);
    if (discriminator != discriminator_of(table, rows->count - 1)) {
        vector_extend_to(&table->discriminators, rows->count);
        table->discriminators.items[rows->count - 1] = discriminator;
    }
}

static void read_rows(struct line_table *table, struct line_program *program,
                      const struct dwarf_pool *pool)
{
    struct address_range code = pool->code;
    struct rows *rows = &table->rows;
    size_t first = 0;
    uint64_t start = 0;
    for (const struct line_row *row; (row = line_program_next(program));) {
        if (rows->count == first)
            start = row->svma;
        if (!row->ends_sequence) {
            add_row(table, first,
                    (struct row){ (uint32_t)(row->svma - code.start), row->line, row->file },
                    pool->keeps_discriminators ? row->discriminator : 0);
        } else if (range_contains(code, start) && row->svma <= code.end) {
            range_index_add(&table->sequences, (struct address_range){ start, row->svma },
                            (uint64_t)first << 32 | (rows->count - first));
            first = rows->count;
        } else {
            rows->count = first;
        }
    }
}

static size_t size_of(const struct line_table *table)
{
    return table->rows.count * sizeof *table->rows.items +
           table->sequences.count * sizeof *table->sequences.items +
           (table->files.folders.count + table->files.files.count) * sizeof(struct listed_path);
}

/** NULL where it is damaged. */
static struct line_table *read_table(struct dwarf_unit *unit, uint64_t offset)
{
    if (!unit_charge_table(unit, 0))
        return NULL;
    struct line_program program =
        line_program_start(cursor_at(unit->file->sections[SECTION_LINE], offset));
    size_t stored_size = cursor_left(&program.files) + cursor_left(&program.code);
    struct line_table *table = xcalloc(1, sizeof *table);
    read_rows(table, &program, unit->file->pool);
    unit_refuse_newer(unit, program.encoding.version);
    if (program.code.failed || !file_table_read(&table->files, program.encoding, program.files))
        unit_mark_damaged(unit, "its line program makes no sense");
    if (unit_charge_table(unit, stored_size + size_of(table)))
        return table;
    line_table_destroy(table);
    return NULL;
}

/** NULL where it has none. Units that were assembled together, as after LTO, share one. */
static struct line_table *line_table_of(struct dwarf_unit *unit)
{
    if (unit->lines)
        return unit->lines;
    struct entry_value where = entry_value(entry_root(unit), DW_AT_stmt_list);
    if (!where.form)
        return NULL;
    unit->lines = map_get(&unit->file->line_tables, where.number);
    if (!unit->lines && (unit->lines = read_table(unit, where.number)))
        map_put(&unit->file->line_tables, where.number, unit->lines);
    return unit->lines;
}

const char *unit_file(struct dwarf_unit *unit, uint64_t number)
{
    struct line_table *table = line_table_of(unit);
    return table ? file_table_path(&table->files, unit, number) : NULL;
}

void unit_locate_call(struct dwarf_unit *unit, uint64_t file, uint32_t line,
                      struct source_place *place)
{
    const char *path = line ? unit_file(unit, file) : NULL;
    if (path) {
        place->file = path;
        place->line = line;
    }
}

/** The rows of the sequence that has `svma`, and how many of them start at or before it. */
static size_t find_rows(struct dwarf_unit *unit, uint64_t svma, struct rows *ret)
{
    struct line_table *table = line_table_of(unit);
    const struct indexed_range *sequence = table ? range_index_find(&table->sequences, svma) : NULL;
    if (!sequence)
        return 0;
    *ret =
        (struct rows){ table->rows.items + (sequence->value >> 32), (uint32_t)sequence->value, 0 };
    return vector_count_up_to(ret, offset, svma - unit->file->pool->code.start);
}

void unit_locate(struct dwarf_unit *unit, uint64_t svma, struct source_place *place)
{
    struct rows rows;
    size_t count = find_rows(unit, svma, &rows);
    if (count)
        unit_locate_call(unit, rows.items[count - 1].file, rows.items[count - 1].line, place);
}

uint32_t unit_line_at(struct dwarf_unit *unit, uint64_t svma, uint32_t *discriminator_ret)
{
    struct rows rows;
    size_t count = find_rows(unit, svma, &rows);
    *discriminator_ret = 0;
    if (!count)
        return 0;
    const struct row *row = &rows.items[count - 1];
    *discriminator_ret = discriminator_of(unit->lines, (size_t)(row - unit->lines->rows.items));
    return row->line;
}

size_t unit_list_neighbours(struct dwarf_unit *unit, uint64_t svma,
                            uint64_t ret[2 * NEIGHBOURS_A_SIDE])
{
    struct rows rows;
    size_t own = find_rows(unit, svma, &rows), count = 0;
    if (!own--)
        return 0;
    uint64_t base = unit->file->pool->code.start;
    for (size_t i = 0; i < NEIGHBOURS_A_SIDE && i < own; i++)
        ret[count++] = base + rows.items[own - i].offset - 1;
    for (size_t i = 1; i <= NEIGHBOURS_A_SIDE && own + i < rows.count; i++)
        ret[count++] = base + rows.items[own + i].offset;
    return count;
}
