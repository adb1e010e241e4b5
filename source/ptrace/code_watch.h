// Notices changes of executable mappings where the kernel doesn't report them, by reading /proc.
#pragma once

#include "source/queue.h"
#include "source/system/procfs.h"

struct known_mapping {
    uint64_t start;
    uint64_t end;
    /** Of all that is known about it. */
    uint64_t hash;
    /** 0 unless it is of a file. */
    uint64_t path_hash;
};

struct known_mappings {
    VECTOR_FIELDS(struct known_mapping);
};

/** One for each process. Zeroed, it knows no mapping. */
struct code_watch {
    struct known_mappings known;
    /** Until then, its files are likely to change again. */
    uint64_t changing_until;
    /** Until then, that is so because one was unmapped. */
    uint64_t replacing_until;
    /** The text of a process with many mappings takes long to read, so it rests. */
    uint64_t rests_until;
    uint64_t code_kib;
};

/** Compares with the text of the file `maps`, which it cuts up. Tells what is new to `queue`. */
void code_watch_compare(struct code_watch *watch, struct thread_id thread, char *maps,
                        uint64_t time, struct queue *queue);
/** Likewise, but it reads that text, if anything hints at a change. `sample` may be NULL. */
void code_watch_check(struct code_watch *watch, struct thread_id thread,
                      const struct sample_event *sample, uint64_t time, struct queue *queue);
/** Whether `avma` is in one of `known`, and in the same file as then. */
bool known_mapping_holds(const struct known_mappings *known, struct thread_id thread,
                         uint64_t avma);
void code_watch_deinit(struct code_watch *watch);
