// Copies rows out of a profile into a new one, each with all that it refers to.
//
// This is how a part of a live profile is cut out, and how a live profile sheds what it no longer
// needs: whoever holds its ids translates or drops them, and the copy takes its place.
#pragma once

#include "profile/profile.h"

struct copier {
    const struct profile *from;
    /** Owned, until it is taken. It starts with the facts and the command. */
    struct profile *to;
    /** Set it if all rows of `from` are in a file, which `to` is to go on with. */
    bool continues_file;

    // Private. By old id: the new one plus 1, or 0.
    uint32_t *strings;
    uint32_t *modules;
    uint32_t *functions;
    uint32_t *frames;
    uint32_t *stacks;
    uint32_t *threads;
    struct u32_vector callers;
    struct {
        size_t strings, modules, functions, frames, stacks, threads;
    } mapped;
};

/** `from` must not change while the transfer lasts, but right before copier_catch_up(). */
void copier_init(struct copier *copier, const struct profile *from);
void copier_deinit(struct copier *copier);
/** After `from` has grown: copies the facts and threads again, and names that came late. */
void copier_catch_up(struct copier *copier);

// Each copies a row unless it has been, and returns its new id.
string_id copy_string(struct copier *copier, string_id id);
module_id copy_module(struct copier *copier, module_id id);
frame_id copy_frame(struct copier *copier, frame_id id);
stack_id copy_stack(struct copier *copier, stack_id id);
thread_id copy_thread(struct copier *copier, thread_id id);

// For caches, which should keep nothing alive.
static inline bool copier_has_frame(const struct copier *copier, frame_id id)
{
    return copier->frames[id];
}

static inline bool copier_has_stack(const struct copier *copier, stack_id id)
{
    return copier->stacks[id];
}

static inline bool copier_has_thread(const struct copier *copier, thread_id id)
{
    return copier->threads[id];
}

void copy_sample(struct copier *copier, struct profile_sample sample);
void copy_marker(struct copier *copier, struct profile_marker marker);
/** All samples and markers; and in their order, their threads and those that lived after `time`. */
void copy_logs(struct copier *copier, uint64_t time);

/** Adds the notes on what was copied. */
void copy_notes(struct copier *copier);
/** Does that, and hands over the new profile. */
struct profile *copier_finish(struct copier *copier);
/** Likewise, but puts it in the place of `from`, which is given again to be changed. */
void copier_replace(struct copier *copier, struct profile *from);

/** Tells when a growing profile is worth a transfer. Zero it at first, and after each. */
struct table_meter {
    size_t counted_strings;
    size_t string_bytes;
    size_t first_bytes;
};

/** The size of all rows but samples and markers. */
size_t table_meter_read(struct table_meter *meter, const struct profile *profile);
bool table_meter_has_grown(struct table_meter *meter, const struct profile *profile);
