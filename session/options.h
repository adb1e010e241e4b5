// What a session records, and how.
#pragma once

#include "profile/rows.h"
#include "session/live.h"
#include "session/relay.h"
#include "session/selector.h"

#define SESSION_DEFAULT_HZ 997

struct session_options {
    /** The program to launch, ending in NULL; or NULL to attach to `ids`. */
    char *const *command;
    /** How often to run it again, each time after the last run has ended. */
    unsigned further_runs;
    /** Descriptors for the program's standard streams; NULL leaves it ours. */
    const int *streams;
    /** NULL, or one to start for the program. */
    struct relay *relay;
    const pid_t *ids;
    size_t id_count;
    /** `ids` are single threads, not processes. */
    bool ids_are_threads;
    /** Of processes: attach to their descendants that run already, too. */
    bool with_descendants;
    /** NULL, or in place of `ids`: the processes that match, now and later. */
    const struct selector *service;
    /** Sample all that runs, in place of `ids`; with a command, for as long as that runs. */
    bool whole_machine;
    /** What drives sampling, by its name; NULL for cpu-clock. */
    const char *event;
    enum live_method method;
    enum plan_kind plan;
    /** 0 for no sampling: then the first of `sources` takes its place. */
    unsigned hz;
    /** Unless 0, one sample in this many events, in place of a rate. */
    unsigned period;
    /** 0 for the most that the rings allow. */
    size_t stack_bytes;
    /** Sampling starts after `delay_ns`, and lasts `duration_ns` unless that is 0. */
    uint64_t delay_ns;
    uint64_t duration_ns;
    enum stack_content stacks;
    /** Skip DWARF: no inlined calls, files or lines. */
    bool no_inline;
    /** Record blocked and waiting time too. */
    bool wall;
    /** With a command: sample its allocations too, this many bytes apart; 0 leaves that to sps. */
    bool heap;
    size_t heap_interval;
    /** Borrowed, and open already: NULL, or a list of further sources. See source/sources.h. */
    struct source *sources;
    /** For a source that traces calls. */
    const struct trace_limits *call_limits;
    /** Begin as after session_set_paused(). */
    bool paused;
    /** Nobody watches it grow, so at a low rate sps may wake seldom. */
    bool is_unattended;
    /** Fill in `usage` of the facts, which is of whole runs. */
    bool takes_totals;
};
