// Addresses are divided into cells, so that placing code moves only its few neighbours in memory.
#include "runtime/jit/space.h"

#include "base/alloc.h"
#include "base/cleanup.h"

#define CELL_SIZE (64 * KIB)
/** About what a cell takes with room for its first pieces, and its place in the map. */
#define CELL_BYTES 512

/** The part of some code that lies in one cell, and that was replaced at one time or not yet. */
struct piece {
    struct address_range avmas;
    struct jit_code *code;
    uint64_t replaced_at;
    /** Until its code's `placed_at`, code of another name may have been there. */
    bool has_rival;
};

struct pieces {
    VECTOR_FIELDS(struct piece);
};

struct jit_cell {
    /** Sorted; they don't overlap. */
    struct pieces current;
    /** The oldest first. */
    struct pieces history;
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
    return (struct piece){ { start, end }, code, UINT64_MAX, false };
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
    upper.has_rival = piece->has_rival;
    piece->avmas.end = avma;
    insert_piece(cell, below + 1, upper);
    return below + 1;
}

static void retire(struct jit_space *space, struct jit_cell *cell, struct piece piece,
                   uint64_t time)
{
    if (time <= space->horizon || time <= piece.code->placed_after) {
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
        if (!cell && !code)
            continue;
        space->bytes += (cell ? 0 : CELL_BYTES) + 2 * sizeof(struct piece);
        if (!cell) {
            cell = xcalloc(1, sizeof *cell);
            map_put(&space->cells, start / CELL_SIZE, cell);
        }
        size_t first = split_at(cell, start);
        size_t count = split_at(cell, end) - first;
        bool has_rival = false;
        for (size_t i = first; i < first + count; i++) {
            struct piece old = cell->current.items[i];
            has_rival |= code && (strcmp(old.code->name, code->name) != 0 ||
                                  (old.has_rival && old.code->placed_at > time));
            retire(space, cell, old, time);
        }
        vector_erase(&cell->current, first, count);
        if (code) {
            insert_piece(cell, first, piece_of(code, start, end));
            cell->current.items[first].has_rival = has_rival;
        }
    }
}

struct cost {
    uint64_t code_id;
    size_t bytes;
};

struct costs {
    VECTOR_FIELDS(struct cost);
};

static int compare_newest_first(const void *a, const void *b)
{
    return COMPARE(((const struct cost *)b)->code_id, ((const struct cost *)a)->code_id);
}

static void add_costs(struct costs *costs, const struct pieces *pieces)
{
    vector_for_each (piece, pieces) {
        size_t share = jit_code_bytes(piece->code) / piece->code->references;
        vector_push(costs, { piece->code->id, share + sizeof *piece + CELL_BYTES / pieces->count });
    }
}

static void drop_up_to(struct pieces *pieces, uint64_t code_id)
{
    size_t kept = 0;
    vector_for_each (piece, pieces) {
        if (piece->code->id > code_id)
            pieces->items[kept++] = *piece;
        else
            jit_code_release(piece->code);
    }
    pieces->count = kept;
    if (!kept)
        vector_deinit(pieces);
}

/** Counts what the code takes in truth, and keeps the newest that fits into half of the limit. */
static void make_room(struct jit_space *space)
{
    SCOPED(vector_guard) struct costs costs = { 0 };
    map_for_each (entry, &space->cells) {
        add_costs(&costs, &((struct jit_cell *)entry->value)->current);
        add_costs(&costs, &((struct jit_cell *)entry->value)->history);
    }
    vector_sort(&costs, compare_newest_first);
    size_t fitting = 0;
    for (space->bytes = 0; fitting < costs.count && space->bytes < JIT_SPACE_MAX_BYTES / 2;)
        space->bytes += costs.items[fitting++].bytes;
    uint64_t newest_dropped = fitting < costs.count ? costs.items[fitting].code_id : 0;
    space->has_overflowed |= newest_dropped != 0;

    SCOPED(map_deinit) struct map old = space->cells;
    space->cells = (struct map){ 0 };
    space->cells_with_history.count = 0;
    map_for_each (entry, &old) {
        struct jit_cell *cell = entry->value;
        drop_up_to(&cell->current, newest_dropped);
        drop_up_to(&cell->history, newest_dropped);
        if (cell->history.count)
            vector_push(&space->cells_with_history, cell);
        if (cell->current.count || cell->history.count)
            map_put(&space->cells, entry->key, cell);
        else
            free(cell);
    }
}

void jit_space_place(struct jit_space *space, struct jit_code *code)
{
    if (space->bytes > JIT_SPACE_MAX_BYTES)
        make_room(space);
    space->bytes += jit_code_bytes(code);
    replace(space, code->avmas, code, code->placed_after);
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
    const struct piece *found = NULL;
    if (count && avma < cell->current.items[count - 1].avmas.end)
        found = &cell->current.items[count - 1];
    if (found && found->code->placed_at <= time)
        return found->code;
    vector_for_each (piece, &cell->history)
        if (time < piece->replaced_at && range_contains(piece->avmas, avma)) {
            found = piece;
            break;
        }
    if (!found || time < found->code->valid_from)
        return NULL;
    return found->has_rival && time < found->code->placed_at ? &jit_code_in_doubt : found->code;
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
