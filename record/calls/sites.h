// The places from which a process calls its probes: whose entry each is, and where its frame is.
#pragma once

#include "profile/query/filter.h"
#include "record/mappings/module_table.h"
#include "record/names/frame_table.h"

struct trace_site {
    /** The probe's return address, and the function that it names. */
    uint64_t pc;
    uint64_t function;
    frame_id frame;
    /** From the base to the CFA, in words of eight bytes. 1 if it is unknown: inside the frame. */
    int32_t cfa_offset;
    enum {
        CFA_FROM_SP,
        CFA_FROM_FP,
        CFA_UNKNOWN,
    } cfa_base : 8;
    /** gcc has built a second frame record, at an unknown distance below the real CFA. */
    bool is_realigned;
    /** The probe is in that function's own code, rather than in a copy inlined elsewhere. */
    bool is_in_own_code;
    /** Which of the trace's patterns the function matches. */
    bool is_focus : 1;
    bool is_ignored : 1;
};

struct trace_mapping {
    struct address_range avmas;
    uint64_t offset;
    uint64_t inode;
    char *path;
    /** Once a site has needed it: its module, or NULL for plain memory. */
    bool is_opened;
    struct known_module *module;
    uint64_t load_bias;
};

struct trace_mappings {
    VECTOR_FIELDS(struct trace_mapping);
};

#define RECENT_SITES 2048

/** An address space. */
struct trace_image {
    struct module_table *modules;
    struct frame_table *frames;
    /** Only its patterns count. */
    const struct filter *patterns;
    uint32_t serial;
    uint32_t pid;
    process_id process;
    /** Of the last thread that asked about code. */
    uint32_t tid;
    size_t thread_count;
    bool is_idle;
    /** Its process has, or has called exec. */
    bool has_ended;
    /** Sorted. */
    struct trace_mappings mappings;
    VECTOR(struct trace_site) sites;
    struct id_index site_index;
    /** Copies, by the low bits of their probes. */
    struct trace_site recent_sites[RECENT_SITES];
};

void trace_image_deinit(struct trace_image *image);

/**
 * Reads the mappings anew while thread `tid` waits to run `pc`. All earlier events of the process
 * must have been handled. Returns the range around `pc` that needs no further look.
 */
struct address_range trace_image_look_at(struct trace_image *image, uint32_t tid, uint64_t pc);

struct trace_site trace_image_find_site(struct trace_image *image, uint64_t pc, uint64_t function);

/** Returns NULL unless it was used of late. */
static inline const struct trace_site *trace_image_recent_site(const struct trace_image *image,
                                                               uint64_t pc, uint64_t function)
{
    const struct trace_site *site = &image->recent_sites[pc / 8 % RECENT_SITES];
    return LIKELY(site->pc == pc) && LIKELY(site->function == function) ? site : NULL;
}

/** `function` is `pc` for a site that is no entry. Valid until the next call. */
static inline const struct trace_site *trace_image_site(struct trace_image *image, uint64_t pc,
                                                        uint64_t function)
{
    struct trace_site *site = &image->recent_sites[pc / 8 % RECENT_SITES];
    if (!trace_image_recent_site(image, pc, function))
        *site = trace_image_find_site(image, pc, function);
    return site;
}

/**
 * How many calls, inlined ones too, the frame can still be in when it catches an exception at `pc`.
 * `is_missing_exits`: the exception has left deeper frames with no exit.
 */
size_t trace_image_calls_at_catch(struct trace_image *image, uint64_t pc, bool is_missing_exits);
