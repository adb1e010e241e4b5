// Copies rows out of a profile into a new one, each with all that it refers to.
//
// An excerpt of a live profile is made this way, and so is a compaction.
#pragma once

#include "profile/renumbering.h"

struct copier {
    const struct profile *from;
    /** Owned, until it is taken. */
    struct profile *to;
    struct renumbering ids;

    // Private.
    struct u32_vector callers;
};

/** `from` must not change while the copier is in use, except right before copier_catch_up(). */
void copier_init(struct copier *copier, const struct profile *from);
void copier_deinit(struct copier *copier);
/** After `from` has grown: copies again the threads, and the frames whose names came late. */
void copier_catch_up(struct copier *copier);

/** Copies a row unless it has been, and returns its new id. */
uint32_t copy_row(struct copier *copier, enum profile_table table, uint32_t id);
/** Copies what `row` refers to, and puts the new ids in it. It is a row of that table's type. */
void copy_references(struct copier *copier, enum profile_table table, void *row);
void copy_fact_references(struct copier *copier, struct profile_facts *facts);
/** Copies, in place of earlier copies, the rows that belong to copied ones: notes on modules. */
void copy_owned_rows(struct copier *copier);
/** Likewise the facts, and the tables that describe the whole recording. */
void copy_description(struct copier *copier);

static inline module_id copy_module(struct copier *copier, module_id id)
{
    return copy_row(copier, ROWS(modules), id);
}

static inline frame_id copy_frame(struct copier *copier, frame_id id)
{
    return copy_row(copier, ROWS(frames), id);
}

static inline stack_id copy_stack(struct copier *copier, stack_id id)
{
    return copy_row(copier, ROWS(stacks), id);
}

static inline thread_id copy_thread(struct copier *copier, thread_id id)
{
    return copy_row(copier, ROWS(threads), id);
}

// For caches, which should keep nothing alive.

static inline bool copier_has_frame(const struct copier *copier, frame_id id)
{
    return renumbered(&copier->ids, ROWS(frames), id) != NO_ROW;
}

static inline bool copier_has_stack(const struct copier *copier, stack_id id)
{
    return renumbered(&copier->ids, ROWS(stacks), id) != NO_ROW;
}

static inline bool copier_has_thread(const struct copier *copier, thread_id id)
{
    return renumbered(&copier->ids, ROWS(threads), id) != NO_ROW;
}
