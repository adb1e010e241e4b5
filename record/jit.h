// The code of one process that is in no file, and what its JIT has told about it.
#pragma once

#include "base/map.h"

#include "record/context.h"
#include "symbols/jit/reader.h"
#include "unwind/jit_cfi.h"

/** An address that has been seen. */
struct jit_site {
    uint64_t avma;
    /** Stands for the function of code that has no name. */
    uint64_t region_avma;
    /** The code that `frame` is for; 0 if that had no name. */
    uint64_t code_id;
    frame_id frame;
};

/** Start with a zeroed one, and set the first three fields. */
struct jit {
    struct record_context *context;
    uint32_t pid;
    /** When the process began, in Unix nanoseconds; 0 if unknown. An older map is another's. */
    uint64_t start_unix_ns;

    /** A jitdump has times, so it is asked first. */
    struct jit_reader *dump;
    struct jit_reader *perf_map;
    /** The reader's own. */
    int perf_map_fd;
    /** As the process knows itself; 0 until it is needed. */
    uint32_t own_pid;
    uid_t owner;
    bool has_other_root;
    uint64_t next_search;
    /** The batch of events for which the readers are up to date. */
    uint64_t fresh_batch;
    VECTOR(struct jit_site) sites;
    struct id_index site_index;
    struct jit_cfi cfi;
};

void jit_deinit(struct jit *jit);

/** Starts to follow a jitdump, if that is what the event maps. Returns whether it is. */
bool jit_notice_dump(struct jit *jit, const struct event *event);
/** Reads what the JIT has written since the last batch. `tid` is a thread of the process. */
void jit_refresh(struct jit *jit, pid_t tid, uint64_t time);
/** For when the process or the recording ends: some JITs write their map only then. */
void jit_finish(struct jit *jit, pid_t tid, uint64_t time);

enum lul_status jit_find_rule(struct jit *jit, uint64_t avma, uint64_t time, uint8_t address_size,
                              struct lul_row *ret);

/** The number of the site at `avma`, which is added if it is new. */
uint32_t jit_site(struct jit *jit, uint64_t avma, uint64_t region_avma, uint64_t time);
/** Makes a site's frame that of the code at `time`. Returns whether the code had been replaced. */
bool jit_update_site(struct jit *jit, uint32_t site, uint64_t time);

/** Keeps the sites whose frames have been copied already, under new numbers. */
void jit_copy_rows(struct jit *jit, struct copier *copier);
