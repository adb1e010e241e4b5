// The profile's frames in files and in the kernel, and its stand-ins: each is added once, and
// named.
#pragma once

#include "profile/memory/copier.h"
#include "record/names/namer.h"

struct frame_table {
    struct profile *profile;
    struct namer *namer;
    /** By module and address. */
    struct id_index by_address;
    /** The stand-ins. */
    struct id_index by_name;
    /** 0 until it is needed. */
    module_id kernel;
};

MUST_CHECK struct error *frame_table_init(struct frame_table *frames,
                                          const struct timeline *timeline, bool use_dwarf);
/** Call it before the modules are destroyed: the namer may be reading them. */
void frame_table_deinit(struct frame_table *frames);

// Each gives the same frame for the same arguments.
frame_id frame_in_module(struct frame_table *frames, struct module *module, module_id id,
                         uint64_t svma, uint64_t start_svma);
frame_id frame_in_kernel(struct frame_table *frames, uint64_t avma);
/** For where the kernel tells no address. */
frame_id frame_of_kernel_function(struct frame_table *frames, const char *name);
/** A frame that has no address, such as "[unknown]" or "[runnable]". */
frame_id frame_stand_in(struct frame_table *frames, const char *name);

/** Adds one that only the caller keeps track of, and sets the request's `frame` to it. */
frame_id frame_table_add(struct frame_table *frames, struct name_request request);
/** Names a frame that a runtime has added and keeps track of. Takes over `labels`. */
void frame_table_name_labelled(struct frame_table *frames, struct module *module, frame_id id,
                               struct labels labels);

/** Keeps the frames that have been copied already. The namer must have answered all. */
void frame_table_copy_rows(struct frame_table *frames, struct copier *copier);
