#include "symbols/dwarf/lines.h"

#include "base/alloc.h"
#include "symbols/dwarf/entry.h"
#include "symbols/dwarf/line_program.h"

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
    /** By number. */
    VECTOR(char *) files;
    struct rows rows;
    /** The value of each is its first row, shifted up by 32 bits, plus its count of rows. */
    struct range_index sequences;
};

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    vector_free_all(&table->files);
    vector_deinit(&table->rows);
    vector_deinit(&table->sequences);
    free(table);
}

/** Drops each "./", in place. */
static char *tidy_path(char *path)
{
    char *to = path;
    for (const char *from = path; *from;)
        if (from[0] == '.' && from[1] == '/' && (to == path || to[-1] == '/'))
            from += 1 + strspn(from + 1, "/");
        else
            *to++ = *from++;
    *to = '\0';
    return path;
}

/** In DWARF 5, libdwarf puts a unit's folder twice before its own files if it is relative. */
static const char *without_repeated_folder(const char *path, const char *folder)
{
    size_t length = folder && *folder != '/' ? strlen(folder) : 0;
    bool repeats = length && strncmp(path, folder, length) == 0 && path[length] == '/' &&
                   strncmp(path + length + 1, path, length + 1) == 0;
    return repeats ? path + length + 1 : path;
}

static void read_files(struct line_table *table, struct entry root, uint64_t version)
{
    char **paths;
    Dwarf_Signed count;
    Dwarf_Die die = unit_die(root.unit, root.offset);
    if (!die || !unit_succeeds(root.unit, dwarf_srcfiles(die, &paths, &count, &root.unit->error)))
        return;
    if (version < 5)
        vector_push(&table->files, NULL);
    const char *folder = version >= 5 ? entry_string(root, DW_AT_comp_dir) : NULL;
    Dwarf_Debug debug = dwarf_handle_debug(root.unit->handle);
    for (Dwarf_Signed i = 0; i < count; i++) {
        vector_push(&table->files, tidy_path(xstrdup(without_repeated_folder(paths[i], folder))));
        dwarf_dealloc(debug, paths[i], DW_DLA_STRING);
    }
    dwarf_dealloc(debug, paths, DW_DLA_LIST);
}

/** Of several rows at one address the last counts, and a row that changes nothing is left out. */
static void add_row(struct rows *rows, size_t first, struct row row)
{
    if (rows->count > first && vector_last(rows).offset == row.offset)
        rows->count--;
    if (rows->count == first || vector_last(rows).line != row.line ||
        vector_last(rows).file != row.file)
        vector_push(rows, row);
}

static void read_rows(struct line_table *table, struct line_program *program,
                      struct address_range code)
{
    struct rows *rows = &table->rows;
    size_t first = 0;
    uint64_t start = 0;
    for (const struct line_row *row; (row = line_program_next(program));) {
        if (rows->count == first)
            start = row->svma;
        if (!row->ends_sequence) {
            add_row(rows, first,
                    (struct row){ (uint32_t)(row->svma - code.start), row->line, row->file });
        } else if (range_contains(code, start) && row->svma <= code.end) {
            range_index_add(&table->sequences, (struct address_range){ start, row->svma },
                            (uint64_t)first << 32 | (rows->count - first));
            first = rows->count;
        } else {
            rows->count = first;
        }
    }
}

static struct line_table *line_table_of(struct dwarf_unit *unit)
{
    if (unit->lines)
        return unit->lines;
    struct line_table *table = unit->lines = xcalloc(1, sizeof *table);
    struct entry root = entry_root(unit);
    struct entry_value where = entry_value(root, DW_AT_stmt_list);
    if (!where.form)
        return table;
    struct line_program program =
        line_program_start(cursor_at(unit->file->sections.spans[SECTION_LINE], where.number));
    read_rows(table, &program, unit->file->pool->code);
    if (program.code.failed)
        unit_mark_damaged(unit, "its line program makes no sense");
    else
        read_files(table, root, program.version);
    return table;
}

void unit_locate_call(struct dwarf_unit *unit, uint64_t file, uint32_t line,
                      struct source_place *place)
{
    struct line_table *table = line_table_of(unit);
    if (line && file < table->files.count && table->files.items[file]) {
        place->file = table->files.items[file];
        place->line = line;
    }
}

void unit_locate(struct dwarf_unit *unit, uint64_t svma, struct source_place *place)
{
    struct line_table *table = line_table_of(unit);
    const struct indexed_range *sequence = range_index_find(&table->sequences, svma);
    if (!sequence)
        return;
    struct rows rows = { table->rows.items + (sequence->value >> 32), (uint32_t)sequence->value,
                         0 };
    size_t count = vector_count_up_to(&rows, offset, svma - unit->file->pool->code.start);
    if (count)
        unit_locate_call(unit, rows.items[count - 1].file, rows.items[count - 1].line, place);
}
