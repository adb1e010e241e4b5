// Copies rows out of a profile into a new one, each with all that it refers to.
//
// This is how a part of a live profile is cut out, and how a live profile sheds what it no longer
// needs: whoever holds its ids translates or drops them, and the copy takes its place.
#pragma once

#include "profile/profile.h"

struct transfer {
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

/** `from` must not change while the transfer lasts, but right before transfer_catch_up(). */
void transfer_init(struct transfer *transfer, const struct profile *from);
void transfer_deinit(struct transfer *transfer);
/** After `from` has grown: copies the facts and threads again, and names that came late. */
void transfer_catch_up(struct transfer *transfer);

// Each copies a row unless it has been, and returns its new id.
string_id transfer_string(struct transfer *transfer, string_id id);
module_id transfer_module(struct transfer *transfer, module_id id);
frame_id transfer_frame(struct transfer *transfer, frame_id id);
stack_id transfer_stack(struct transfer *transfer, stack_id id);
thread_id transfer_thread(struct transfer *transfer, thread_id id);

// For caches, which should keep nothing alive.
static inline bool transfer_has_frame(const struct transfer *transfer, frame_id id)
{
    return transfer->frames[id];
}

static inline bool transfer_has_stack(const struct transfer *transfer, stack_id id)
{
    return transfer->stacks[id];
}

static inline bool transfer_has_thread(const struct transfer *transfer, thread_id id)
{
    return transfer->threads[id];
}

void transfer_sample(struct transfer *transfer, struct profile_sample sample);
void transfer_marker(struct transfer *transfer, struct profile_marker marker);
/** All samples and markers; and in their order, their threads and those that lived after `time`. */
void transfer_logs(struct transfer *transfer, uint64_t time);

/** Adds the notes on what was copied. */
void transfer_notes(struct transfer *transfer);
/** Does that, and hands over the new profile. */
struct profile *transfer_finish(struct transfer *transfer);
/** Likewise, but puts it in the place of `from`, which is given again to be changed. */
void transfer_replace(struct transfer *transfer, struct profile *from);

/** Tells when a growing profile is worth a transfer. Zero it at first, and after each. */
struct table_meter {
    size_t counted_strings;
    size_t string_bytes;
    size_t first_bytes;
};

/** The size of all rows but samples and markers. */
size_t table_meter_read(struct table_meter *meter, const struct profile *profile);
bool table_meter_has_grown(struct table_meter *meter, const struct profile *profile);
