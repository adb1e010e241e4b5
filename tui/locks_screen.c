// Locks by the time waited for them, with who waited and who held them.
#include "profile/query/tables/locks.h"
#include "tui/search.h"

struct row {
    char *text;
    name_id function;
    uint64_t total;
    /** Of its lock; 0 in the lock's own row. */
    uint64_t whole;
    bool is_idleness;
};

struct state {
    struct list list;
    VECTOR(struct row) rows;
};

static void deinit(void *opaque)
{
    struct state *state = opaque;
    vector_for_each (row, &state->rows)
        free(row->text);
    vector_deinit(&state->rows);
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    deinit(state);
    SCOPED(hot_locks_deinit) struct hot_locks locks;
    query_locks(&tui->query, &locks);
    vector_for_each (lock, &locks) {
        bool is_idleness = lock >= locks.items + locks.lock_count;
        vector_push(&state->rows, { describe_lock(lock), lock->waiters.items->function, lock->total,
                                    0, is_idleness });
        vector_for_each (waiter, &lock->waiters)
            vector_push(&state->rows, { describe_waiter(&tui->query, waiter), waiter->function,
                                        waiter->total, lock->total, is_idleness });
        vector_for_each (holder, &lock->holders)
            vector_push(&state->rows, { describe_holder(&tui->query, holder), holder->function,
                                        holder->total, lock->total, is_idleness });
    }
    state->list.count = state->rows.count;
    state->list.selected = MIN(state->list.selected, MAX(state->rows.count, 1) - 1);
}

static name_id function(const void *opaque)
{
    const struct state *state = opaque;
    return state->rows.count ? state->rows.items[state->list.selected].function : NO_NAME;
}

static const char *row_text(const struct tui *tui, const void *opaque, size_t row)
{
    (void)tui;
    return ((const struct state *)opaque)->rows.items[row].text;
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    (void)tui;
    struct state *state = opaque;
    struct pen pen = pen_at(area.y, STYLE_HEADING);
    pen_put(&pen, STYLE_PLAIN, " %9s  Lock, who waited for it, and who held it meanwhile",
            "Waited");
    list_place(&state->list, (struct area){ area.y + 1, area.height - 1 });
    if (!state->rows.count) {
        pen = pen_at(area.y + 1, STYLE_PLAIN);
        pen_put(&pen, STYLE_FAINT, " No thread was seen to wait for a lock.");
    }
    list_for_each_shown (index, &state->list) {
        const struct row *row = &state->rows.items[index];
        enum style style = row->is_idleness ? STYLE_FAINT : row->whole ? STYLE_PLAIN : STYLE_STRONG;
        pen = list_pen(&state->list, index);
        pen_put(&pen, style, "%9s  ", format_duration(row->total).text);
        if (row->whole)
            pen_put(&pen, style, "  %6s ", format_percent(row->total, row->whole).text);
        pen_column(&pen, style, row->text, pen_room(&pen));
    }
}

static const struct binding keys[] = {
    SOURCE_BINDING('\n', KEY_RIGHT),
    { .run = NULL },
};

const struct screen locks_screen = {
    .title = "Locks",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .build = build,
    .draw = draw,
    .function = function,
    .row_text = row_text,
    .keys = keys,
    .needs_no_samples = true,
};
