#include "profile/memory/compaction.h"

#include "base/alloc.h"

/** They keep their order, which is that of their birth. */
static void copy_threads(struct copier *copier, uint64_t since)
{
    const struct profile *from = copier->from;
    SCOPED(free_guard) bool *has_samples = xcalloc(from->threads.count + 1, sizeof *has_samples);
    vector_for_each (sample, &from->samples)
        has_samples[sample->thread] = true;
    for (thread_id id = 0; id < from->threads.count; id++)
        if (has_samples[id] || !from->threads.items[id].end || from->threads.items[id].end > since)
            copy_thread(copier, id);
}

static void copy_in_order(struct copier *copier, enum profile_table table)
{
    for (uint32_t id = 0; id < profile_rows(copier->from, table)->count; id++)
        copy_row(copier, table, id);
}

/** They are few, and the summary tells of them. */
static void copy_launched_processes(struct copier *copier)
{
    for (process_id id = 1; id < copier->from->processes.count; id++)
        if (copier->from->processes.items[id].fate != FATE_UNKNOWN)
            copy_row(copier, ROWS(processes), id);
}

/** These are changed where they are, as the logs may be most of our memory. */
static void translate_lasting_rows(struct copier *copier, struct profile *profile)
{
    copy_fact_references(copier, &profile->facts);
    for_each_table (table) {
        enum row_life life = table_layout(table)->life;
        if (life == LIFE_OF_PROFILE || life == LIFE_IN_LOG)
            for (size_t id = 0; id < profile_rows(profile, table)->count; id++)
                copy_references(copier, table, profile_row(profile, table, id));
    }
}

static void take_copies(struct copier *copier, struct profile *profile)
{
    for_each_table (table) {
        if (!renumbers_table(&copier->ids, table))
            continue;
        struct rows old = *profile_rows(profile, table);
        *profile_rows(profile, table) = *profile_rows(copier->to, table);
        *profile_rows(copier->to, table) = old;
        indexes_drop(&profile->indexes, table);
    }
}

void profile_compact(struct profile *profile, struct compaction compaction,
                     const struct id_holders *holders)
{
    indexes_drop(&profile->indexes, ROWS(stacks)); // it makes room for the copies
    SCOPED(copier_deinit) struct copier copier;
    copier_init(&copier, profile);
    if (compaction.keeps_frames) {
        copy_in_order(&copier, ROWS(modules));
        copy_in_order(&copier, ROWS(frames));
    }
    copy_launched_processes(&copier);
    copy_threads(&copier, compaction.threads_since);
    translate_lasting_rows(&copier, profile);
    for (size_t i = holders->count; i--;)
        if (holders->items[i].ops->copy_rows)
            holders->items[i].ops->copy_rows(holders->items[i].self, &copier);
    copy_owned_rows(&copier);
    outbox_clear(&profile->outbox);
    take_copies(&copier, profile);
    id_holders_follow(holders, &copier.ids);
}
