// Turns the events of a source into a profile.
#pragma once

#include "profile/memory/copier.h"
#include "record/time/pauses.h"
#include "source/source.h"

struct debug_search;
struct dump;
struct dump_thread;

struct recorder_options {
    /** The profile's time 0 on the source's clock; 0 for the time of its first event. */
    uint64_t epoch;
    /** Skip DWARF: no inlined calls, files or lines. */
    bool no_inline;
    /** Where else binaries and debug files may be. Borrowed; may be NULL. */
    const struct debug_search *copies;
    /** For a source that traces calls. */
    const struct trace_limits *call_limits;
    /** Account for the time between samples too. The source must tell of switches. */
    bool wall;
};

struct recorder;

/** Borrows `profile`, `source`, and the sources after that. Set `facts.start_unix_ns` first, if it
 * is known. */
MUST_CHECK struct error *recorder_create(struct source *source, struct profile *profile,
                                         const struct recorder_options *options,
                                         struct recorder **ret);
/** Leaves the profile alone, so another thread may be using that. */
void recorder_destroy(struct recorder *recorder);
DEFINE_GUARD(recorder)

struct pauses *recorder_pauses(struct recorder *recorder);
/** NULL unless the source traces calls. */
struct call_recorder *recorder_calls(struct recorder *recorder);

/** For a live source: call it with each target, before a launched one is let go. */
void recorder_take_markers_of(struct recorder *recorder, pid_t pid, bool is_running);

/** Reads one batch of events. The profile is sound after a failure too. */
MUST_CHECK struct error *recorder_step(struct recorder *recorder);
/** For a dump: fills in the stack of a blocked thread, and what it waits for. */
void recorder_inspect(struct recorder *recorder, const struct wait_site *site,
                      struct dump_thread *thread);
/** Once all of its threads have their stacks. */
void recorder_complete_dump(struct recorder *recorder, struct dump *dump);
/** Once a launched program has ended: names the processes that it has left running. */
void recorder_note_survivors(struct recorder *recorder);
/** Once the source has ended: adds the samples that were held. Names may still be on their way. */
void recorder_stop(struct recorder *recorder);
/** Likewise, but waits for all names. */
void recorder_finish(struct recorder *recorder);

bool recorder_has_process(const struct recorder *recorder, uint32_t pid);
/** Waits a moment for names. Returns whether every frame has got what it will get. */
bool recorder_await_names(struct recorder *recorder);
/** Adds a marker for each span that is open. It will be added again when it ends. */
void recorder_add_open_spans(struct recorder *recorder);
/** Its part of a compaction: see profile/memory/holder.h. No name may be awaited. */
void recorder_copy_rows(struct recorder *recorder, struct copier *copier);
