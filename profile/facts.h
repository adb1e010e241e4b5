// What a profile knows beside its rows. A field that is an id goes into tables.h too.
#pragma once

#include "base/source_plan.h"
#include "profile/rows.h"

/** What the target has used in all. It is unknown while the peak is 0. */
struct target_usage {
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t peak_rss_bytes;
    /** 0 without hardware counters, and where events were sampled with those. */
    uint64_t cycles;
    uint64_t instructions;
};

/** What is known of the recording as a whole. A fact that is unknown is 0. */
struct profile_facts {
    /** "perf" or "ptrace"; "perf.data" or "folded" for an import. */
    string_id source;
    /** The name of the machine. */
    string_id host;
    /** How perf events were laid out: "threads", "busy" or "cpus". */
    string_id plan_name;
    /** The size of the kernel's copy of each stack. */
    uint64_t stack_bytes;
    /** An enum stack_content. */
    uint64_t stack_content;
    /** 1 if time in the kernel gave samples too. */
    uint64_t kernel_sampled;
    /** 1 if all that ran was sampled. Then pid 0 is the idle CPUs, and `cpu_ns` includes them. */
    uint64_t whole_machine;
    struct source_plan plan;
    /** Unix time in nanoseconds of time 0. */
    uint64_t start_unix_ns;
    uint64_t wall_ns;
    /** The CPU time that the target used while it was recorded, sampled or not. */
    uint64_t cpu_ns;
    /** By measure: dropped by the kernel or by sps for lack of room. */
    uint64_t lost_samples[PROFILE_MAX_MEASURES];
    /** Left out to save time, of sps or of the target. The samples around them have their weight.
     */
    uint64_t left_out_samples;
    /** Lost records of mappings and threads. After one, stacks may break. */
    uint64_t lost_records;
    /** With wall time: switches that sps had no room for, and waits with no stack or a guessed one.
     */
    uint64_t lost_switches;
    uint64_t stackless_wait_ns;
    uint64_t guessed_wait_ns;
    /** The program's own markers that were overwritten before sps had read them. */
    uint64_t lost_markers;
    /** Of the heap. Their blocks seem to be live. */
    uint64_t lost_frees;
    /** Samples of the heap that sps had no time for. Others have their weight. */
    uint64_t left_out_blocks;
    /** How often, and for how long, the kernel held sampling back. */
    uint64_t throttles;
    uint64_t throttled_ns;
    /** For how long sampling was paused. That time is in no sample, and not in `cpu_ns`. */
    uint64_t paused_ns;
    /** 1 once sampling is complete, which it is from `ready_ns` on. */
    uint64_t ready;
    uint64_t ready_ns;
    /** What the two probes of a call add to it and its caller. */
    uint64_t probe_ns;
    /** Exits that never came, and entries that were not recorded. */
    uint64_t missing_exits;
    uint64_t missing_entries;
    /** How often, and for how long, threads waited for the recorder. That is in no call's time. */
    uint64_t waits;
    uint64_t waited_ns;
    /** Calls that the trace's limits left out. */
    uint64_t omitted_calls;
    /** Threads whose calls are missing, or cut short. */
    uint64_t lost_threads;
    struct target_usage usage;
    uint64_t own_cpu_ns;
    uint64_t own_peak_rss_bytes;
    uint64_t own_cfi_bytes;
    /** 1 if the file may have a string, function, frame or stack more than once. */
    uint64_t has_repeats;
    /** 1 once the recording has ended in good order. */
    uint64_t finished;
};
