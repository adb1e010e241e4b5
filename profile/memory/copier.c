#include "profile/memory/copier.h"

/** The rows that every profile starts with keep their ids. */
static void begin_table(struct copier *copier, enum profile_table table)
{
    struct u32_vector *ids = &copier->ids.tables[table];
    vector_extend_to(ids, profile_rows(copier->from, table)->count);
    for (uint32_t id = 0; id < profile_rows(copier->to, table)->count; id++)
        ids->items[id] = id + 1;
}

void copier_init(struct copier *copier, const struct profile *from)
{
    *copier = (struct copier){ .from = from, .to = profile_create() };
    for_each_table (table)
        if (table_layout(table)->life == LIFE_WHILE_USED ||
            table_layout(table)->life == LIFE_OF_OWNER)
            begin_table(copier, table);
}

void copier_deinit(struct copier *copier)
{
    profile_destroy(copier->to);
    for_each_table (table)
        vector_deinit(&copier->ids.tables[table]);
    vector_deinit(&copier->callers);
}

/** `copy` is a row of `to`, or the next one. */
static void put_row(struct copier *copier, enum profile_table table, size_t copy,
                    const union profile_row *row)
{
    struct rows *rows = profile_rows(copier->to, table);
    size_t size = table_layout(table)->row_size;
    if (copy == rows->capacity)
        rows->items = vector_grow(rows->items, &rows->capacity, copy + 1, size);
    rows->count = MAX(rows->count, copy + 1);
    memcpy(profile_row(copier->to, table, copy), row, size);
}

static union profile_row translate_row(struct copier *copier, enum profile_table table, uint32_t id)
{
    union profile_row row;
    memcpy(&row, profile_row(copier->from, table, id), table_layout(table)->row_size);
    if (table == ROWS(frames) && !row.frames.named)
        row.frames.place_count = 0; // its stand-in is made again
    copy_references(copier, table, &row);
    return row;
}

static uint32_t append_copy(struct copier *copier, enum profile_table table, uint32_t id)
{
    uint32_t copy;
    if (table == ROWS(strings)) {
        copy = profile_intern_string(copier->to, profile_string(copier->from, id));
    } else {
        union profile_row row = translate_row(copier, table, id);
        copy = (uint32_t)profile_rows(copier->to, table)->count;
        put_row(copier, table, copy, &row);
    }
    if (renumbers_table(&copier->ids, table))
        copier->ids.tables[table].items[id] = copy + 1;
    return copy;
}

/** The outermost first, since a stack may be deeper than our own could recurse. */
static void copy_callers(struct copier *copier, stack_id stack)
{
    const struct profile_stack *stacks = copier->from->stacks.items;
    while (!copier_has_stack(copier, stack = stacks[stack].parent))
        vector_push(&copier->callers, stack);
    while (copier->callers.count)
        append_copy(copier, ROWS(stacks), copier->callers.items[--copier->callers.count]);
}

uint32_t copy_row(struct copier *copier, enum profile_table table, uint32_t id)
{
    if (id == NO_ROW)
        return id;
    uint32_t copy = renumbered(&copier->ids, table, id);
    if (copy != NO_ROW)
        return copy;
    if (table == ROWS(stacks))
        copy_callers(copier, id);
    return append_copy(copier, table, id);
}

static uint32_t copy_range(struct copier *copier, enum profile_table table, uint32_t first,
                           uint32_t count)
{
    uint32_t copy = (uint32_t)profile_rows(copier->to, table)->count;
    for (uint32_t id = first; id < first + count; id++)
        append_copy(copier, table, id);
    return copy;
}

#define FIELD(name, column) ((ROW_TYPE(name) *)row)->column

void copy_references(struct copier *copier, enum profile_table table, void *row)
{
#define COPY(name, column, target)                                                                 \
    if (table == ROWS(name))                                                                       \
        FIELD(name, column) = copy_row(copier, ROWS(target), FIELD(name, column));
    PROFILE_REFERENCES(COPY)
#undef COPY
#define COPY(name, first, count, target)                                                           \
    if (table == ROWS(name))                                                                       \
        FIELD(name, first) =                                                                       \
            copy_range(copier, ROWS(target), FIELD(name, first), FIELD(name, count));
    PROFILE_RANGES(COPY)
#undef COPY
}

void copy_fact_references(struct copier *copier, struct profile_facts *facts)
{
#define COPY(field, target) facts->field = copy_row(copier, ROWS(target), facts->field);
    PROFILE_FACT_REFERENCES(COPY)
#undef COPY
}

static bool has_owner(const struct copier *copier, enum profile_table table, const void *row)
{
#define ASK(name, column, target)                                                                  \
    if (table == ROWS(name))                                                                       \
        return renumbered(&copier->ids, ROWS(target), FIELD(name, column)) != NO_ROW;
    PROFILE_REFERENCES(ASK)
#undef ASK
    return false;
}

static void copy_tables_anew(struct copier *copier, enum row_life life)
{
    for_each_table (table) {
        if (table_layout(table)->life != life)
            continue;
        profile_rows(copier->to, table)->count = 0;
        indexes_drop(&copier->to->indexes, table);
        for (uint32_t id = 0; id < profile_rows(copier->from, table)->count; id++)
            if (life != LIFE_OF_OWNER ||
                has_owner(copier, table, profile_row(copier->from, table, id)))
                append_copy(copier, table, id);
    }
}

void copy_owned_rows(struct copier *copier)
{
    copy_tables_anew(copier, LIFE_OF_OWNER);
}

void copy_description(struct copier *copier)
{
    copier->to->facts = copier->from->facts;
    copy_fact_references(copier, &copier->to->facts);
    copy_tables_anew(copier, LIFE_OF_PROFILE);
}

static void copy_again(struct copier *copier, enum profile_table table, uint32_t id)
{
    union profile_row row = translate_row(copier, table, id);
    put_row(copier, table, renumbered(&copier->ids, table, id), &row);
}

void copier_catch_up(struct copier *copier)
{
    const struct profile *from = copier->from;
    for_each_table (table)
        if (renumbers_table(&copier->ids, table))
            vector_extend_to(&copier->ids.tables[table], profile_rows(from, table)->count);
    for (process_id id = 0; id < from->processes.count; id++)
        if (renumbered(&copier->ids, ROWS(processes), id) != NO_ROW)
            copy_again(copier, ROWS(processes), id);
    for (thread_id id = 0; id < from->threads.count; id++)
        if (copier_has_thread(copier, id))
            copy_again(copier, ROWS(threads), id);
    for (frame_id id = 0; id < from->frames.count; id++) {
        frame_id copy = renumbered(&copier->ids, ROWS(frames), id);
        if (copy != NO_ROW && from->frames.items[id].named &&
            !copier->to->frames.items[copy].named) {
            copy_again(copier, ROWS(frames), id);
            vector_push(&copier->to->outbox.named_frames, copy);
        }
    }
}
