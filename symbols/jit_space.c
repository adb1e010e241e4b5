// Addresses are cut into cells, so that placing code moves only its few neighbours in memory.
#include "symbols/jit_space.h"

#include "base/alloc.h"

#define CELL_SIZE (64 * KIB)

/** The part of some code that lies in one cell, and that was replaced at one time or not yet. */
struct piece {
    struct address_range avmas;
    struct jit_code *code;
    uint64_t replaced_at;
};

struct jit_cell {
    /** Sorted; they don't overlap. */
    VECTOR(struct piece) current;
    /** The oldest first. */
    VECTOR(struct piece) history;
};

void jit_space_deinit(struct jit_space *space)
{
    jit_space_forget(space, UINT64_MAX);
    map_for_each (entry, &space->cells) {
        struct jit_cell *cell = entry->value;
        vector_for_each (piece, &cell->current)
            jit_code_release(piece->code);
        vector_deinit(&cell->current);
        free(cell);
    }
    map_deinit(&space->cells);
    vector_deinit(&space->cells_with_history);
}

static struct piece piece_of(struct jit_code *code, uint64_t start, uint64_t end)
{
    code->references++;
    return (struct piece){ { start, end }, code, UINT64_MAX };
}

static void insert_piece(struct jit_cell *cell, size_t index, struct piece piece)
{
    vector_reserve(&cell->current, 1);
    struct piece *slot = &cell->current.items[index];
    memmove(slot + 1, slot, (cell->current.count++ - index) * sizeof *slot);
    *slot = piece;
}

/** Sees to it that no piece spans `avma`, and returns the number of pieces below it. */
static size_t split_at(struct jit_cell *cell, uint64_t avma)
{
    size_t below = vector_count_up_to(&cell->current, avmas.end, avma);
    if (below == cell->current.count || cell->current.items[below].avmas.start >= avma)
        return below;
    struct piece *piece = &cell->current.items[below];
    struct piece upper = piece_of(piece->code, avma, piece->avmas.end);
    piece->avmas.end = avma;
    insert_piece(cell, below + 1, upper);
    return below + 1;
}

static void retire(struct jit_space *space, struct jit_cell *cell, struct piece piece,
                   uint64_t time)
{
    if (time <= space->horizon || time <= piece.code->placed_at) {
        jit_code_release(piece.code);
        return;
    }
    if (!cell->history.count)
        vector_push(&space->cells_with_history, cell);
    piece.replaced_at = time;
    vector_push(&cell->history, piece);
}

/** `code` may be NULL. */
static void replace(struct jit_space *space, struct address_range avmas, struct jit_code *code,
                    uint64_t time)
{
    for (uint64_t start = avmas.start, end; start < avmas.end; start = end) {
        end = MIN(avmas.end, start - start % CELL_SIZE + CELL_SIZE);
        struct jit_cell *cell = map_get(&space->cells, start / CELL_SIZE);
        if (!cell) {
            cell = xcalloc(1, sizeof *cell);
            map_put(&space->cells, start / CELL_SIZE, cell);
        }
        size_t first = split_at(cell, start);
        size_t count = split_at(cell, end) - first;
        for (size_t i = 0; i < count; i++)
            retire(space, cell, cell->current.items[first + i], time);
        vector_erase(&cell->current, first, count);
        if (code)
            insert_piece(cell, first, piece_of(code, start, end));
    }
}

void jit_space_place(struct jit_space *space, struct jit_code *code)
{
    replace(space, code->avmas, code, code->placed_at);
}

void jit_space_clear(struct jit_space *space, struct address_range avmas, uint64_t time)
{
    replace(space, avmas, NULL, time);
}

const struct jit_code *jit_space_find(const struct jit_space *space, uint64_t avma, uint64_t time)
{
    const struct jit_cell *cell = map_get(&space->cells, avma / CELL_SIZE);
    if (!cell)
        return NULL;
    size_t count = vector_count_up_to(&cell->current, avmas.start, avma);
    const struct jit_code *code = NULL;
    if (count && avma < cell->current.items[count - 1].avmas.end)
        code = cell->current.items[count - 1].code;
    if (code && code->placed_at <= time)
        return code;
    vector_for_each (piece, &cell->history)
        if (time < piece->replaced_at && range_contains(piece->avmas, avma)) {
            code = piece->code;
            break;
        }
    return code && code->valid_from <= time ? code : NULL;
}

static void forget_in_cell(struct jit_cell *cell, uint64_t time)
{
    size_t kept = 0;
    vector_for_each (piece, &cell->history) {
        if (piece->replaced_at > time)
            cell->history.items[kept++] = *piece;
        else
            jit_code_release(piece->code);
    }
    cell->history.count = kept;
    if (!kept)
        vector_deinit(&cell->history);
}

void jit_space_forget(struct jit_space *space, uint64_t time)
{
    space->horizon = MAX(space->horizon, time);
    size_t kept = 0;
    vector_for_each (cell, &space->cells_with_history) {
        forget_in_cell(*cell, time);
        if ((*cell)->history.count)
            space->cells_with_history.items[kept++] = *cell;
    }
    space->cells_with_history.count = kept;
}
