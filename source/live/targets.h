// The threads that a live source is to follow.
#pragma once

#include "source/live/options.h"
#include "source/system/procfs.h"

struct targets {
    /** Then the lists are empty. */
    bool is_machine;
    /** Each process once: first those that the user named, then their descendants. */
    struct u32_vector pids;
    size_t named_count;
    bool with_descendants;
    /** Some descendant was left out, since this user may not look at it. */
    bool has_protected_descendant;
    /** When each was born: a process that gets its pid later is no target. */
    struct u64_vector births;
    /** Where only some threads are sampled, those. */
    struct thread_ids chosen;
};

/** Fails for an id that names no thread, or a process that has exited. */
MUST_CHECK struct error *targets_init(struct targets *targets, const struct live_options *options);
void targets_deinit(struct targets *targets);
/** If they are wanted, adds the descendants that have been born since the last look. */
void targets_find_descendants(struct targets *targets);
/** Only the failure to follow such a process is an error. */
bool targets_is_named(const struct targets *targets, pid_t pid);

/**
 * Appends the threads that the processes have now, after the chosen ones, which come twice. Returns
 * an errno if some may be missing, else 0.
 */
int targets_list(const struct targets *targets, struct thread_ids *threads);
/** Some process has a thread that has not exited. */
bool targets_are_alive(const struct targets *targets);
bool targets_is_sampled(const struct targets *targets, struct thread_id thread);

/** Hands over the names of the sampled threads and the mappings of their processes. */
void targets_tell(const struct targets *targets, uint64_t time, event_handler *handle,
                  void *context);
/** Likewise for all `threads` of one process. */
void targets_tell_threads(const struct targets *targets, const struct thread_ids *threads,
                          uint64_t time, event_handler *handle, void *context);
/** The mappings alone. */
void targets_tell_mappings(const struct targets *targets, uint64_t time, event_handler *handle,
                           void *context);
/** Hands over an EVENT_NOTE if a descendant was left out. */
void targets_tell_omissions(const struct targets *targets, uint64_t time, event_handler *handle,
                            void *context);
/** Hands over an EVENT_SWITCH, unless the thread has exited. */
void targets_tell_state(struct thread_id thread, uint64_t time, event_handler *handle,
                        void *context);
/** Likewise for each sampled thread. */
void targets_tell_states(const struct targets *targets, uint64_t time, event_handler *handle,
                         void *context);
