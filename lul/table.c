#include "lul/table.h"

#include "base/alloc.h"
#include "base/map.h"
#include "lul/index.h"
#include "lul/program.h"

/** Of one entry. The largest that compilers write have some tens of KiB. */
#define MAX_PROGRAM_SIZE (4 * MIB)
/** Rows are found by 32-bit offsets. */
#define MAX_ROWS_SIZE (1024 * MIB)
/** A sound section is run once. A damaged index or CIE can have one long entry run without end. */
#define MAX_TIMES_RUN 4

// The first bytes of `rows` are taken, so that no function's rows start at these offsets.
enum {
    NOT_COMPILED,
    UNREADABLE,
    FIRST_ROWS_OFFSET,
};

struct lul_table {
    struct lul_section section;
    struct lul_index index;
    struct lul_pool pool;
    /** struct lul_preamble, by the offset of the CIE. */
    struct map preambles;
    /** For each FDE of the index, where its rows start in `rows`. */
    uint32_t *rows_offsets;
    /** Those of a function lie together, as lul_run_fde() writes them, and end in a 0. */
    struct byte_vector rows;
    size_t fde_count;
    size_t row_count;
    size_t bytes_run;
};

struct lul_table *lul_table_create(const struct lul_section *section,
                                   const struct lul_section *header)
{
    struct lul_table *table = xcalloc(1, sizeof *table);
    table->section = *section;
    lul_index_init(&table->index, section, header);
    lul_pool_init(&table->pool);
    // A page of calloc()'s that is read first faults twice, and then stops the other threads too.
    size_t size = table->index.count * sizeof *table->rows_offsets;
    table->rows_offsets = memset(xmalloc(size), NOT_COMPILED, size);
    vector_extend_to(&table->rows, FIRST_ROWS_OFFSET);
    return table;
}

void lul_table_destroy(struct lul_table *table)
{
    if (!table)
        return;
    vector_deinit(&table->rows);
    free(table->rows_offsets);
    map_free_all(&table->preambles);
    lul_pool_deinit(&table->pool);
    lul_index_deinit(&table->index);
    free(table);
}

static bool may_run(struct lul_table *table, const struct lul_entry *entry)
{
    size_t size = cursor_left(&entry->body);
    if (size > MAX_PROGRAM_SIZE ||
        table->bytes_run + size > MAX_TIMES_RUN * (table->section.bytes.size + MIB))
        return false;
    table->bytes_run += size;
    return true;
}

static const struct lul_preamble *find_preamble(struct lul_table *table, uint64_t cie_offset)
{
    struct lul_preamble *known = map_get(&table->preambles, cie_offset);
    struct lul_preamble fresh;
    struct lul_entry entry;
    if (!known && lul_read_entry(&table->section, cie_offset, &entry) && may_run(table, &entry) &&
        lul_run_cie(&table->section, cie_offset, &table->pool, &fresh)) {
        known = xmemdup(&fresh, sizeof fresh);
        map_put(&table->preambles, cie_offset, known);
    }
    return known;
}

static uint32_t compile(struct lul_table *table, struct lul_index_entry indexed)
{
    struct lul_entry entry;
    if (!lul_read_entry(&table->section, indexed.offset, &entry) || entry.is_cie ||
        !may_run(table, &entry))
        return UNREADABLE;
    const struct lul_preamble *preamble = find_preamble(table, entry.cie_offset);
    struct lul_fde fde;
    if (!preamble || !lul_read_fde(&table->section, &preamble->cie, entry.body, &fde) ||
        fde.svmas.start != indexed.svma || table->rows.count > MAX_ROWS_SIZE)
        return UNREADABLE;

    uint32_t offset = (uint32_t)table->rows.count;
    table->row_count += lul_run_fde(&table->section, preamble, &fde, &table->pool, &table->rows);
    table->fde_count++;
    vector_push(&table->rows, 0);
    return offset;
}

static uint32_t rows_offset(struct lul_table *table, size_t position)
{
    if (table->rows_offsets[position] == NOT_COMPILED)
        table->rows_offsets[position] = compile(table, lul_index_get(&table->index, position));
    return table->rows_offsets[position];
}

static enum lul_status find_in_function(struct lul_table *table, size_t position, uint64_t svma,
                                        struct lul_row *ret)
{
    bool is_new = table->rows_offsets[position] == NOT_COMPILED;
    uint32_t offset = rows_offset(table, position);
    if (offset == UNREADABLE)
        return LUL_DAMAGED;
    struct cursor rows = cursor_at((struct span){ table->rows.items, table->rows.count }, offset);
    uint64_t function_svma = lul_index_get(&table->index, position).svma;
    for (uint64_t start = function_svma, length; (length = cursor_uleb(&rows)); start += length) {
        uint64_t rule = cursor_uleb(&rows);
        if (svma - start >= length)
            continue;
        *ret = (struct lul_row){
            .svmas = { start, start + length },
            .function_svma = function_svma,
            .rule = &table->pool.rules.items[rule],
            .expressions = table->pool.expressions.items,
            .is_new = is_new,
            .later_rows = rows,
        };
        return rule == LUL_DAMAGED_RULE ? LUL_DAMAGED : LUL_FOUND;
    }
    return LUL_UNCOVERED;
}

enum lul_status lul_table_find(struct lul_table *table, uint64_t svma, struct lul_row *ret)
{
    const struct lul_index *index = &table->index;
    for (size_t position = lul_index_count_up_to(index, svma); position-- > 0;) {
        enum lul_status status = find_in_function(table, position, svma, ret);
        // An empty function shares its address with the next, in either order.
        if (status != LUL_UNCOVERED || position == 0 ||
            lul_index_get(index, position - 1).svma != lul_index_get(index, position).svma)
            return status;
    }
    return LUL_UNCOVERED;
}

uint64_t lul_function_end(const struct lul_row *row)
{
    uint64_t end = row->svmas.end;
    struct cursor rows = row->later_rows;
    for (uint64_t length; (length = cursor_uleb(&rows)); cursor_uleb(&rows))
        end += length;
    return end;
}

void lul_table_compile_all(struct lul_table *table)
{
    for (size_t position = 0; position < table->index.count; position++)
        rows_offset(table, position);
}

struct lul_stats lul_table_stats(const struct lul_table *table)
{
    return (struct lul_stats){
        .fdes = table->fde_count,
        .rows = table->row_count,
        .rules = table->pool.rules.count - 1,
        .memory_bytes = sizeof *table + table->rows.count + lul_pool_memory(&table->pool) +
                        table->index.count * sizeof *table->rows_offsets +
                        table->index.built.count * sizeof *table->index.built.items +
                        table->preambles.count * sizeof(struct lul_preamble),
    };
}
