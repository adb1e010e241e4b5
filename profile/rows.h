// The data model: rows that refer to each other by index. A column of ids goes into tables.h too.
//
// A sample has a measure and a stack; a stack is a frame and the stack of its caller; a frame is an
// address in a module; and a frame's name is a list of places, one for each level of inlining.
// Names arrive after their frames, so that a slow debug file never holds up samples.
//
// Times are nanoseconds since the recording began.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/function_kind.h"
#include "base/units.h"
#include "base/vector.h"

/** 0 is the empty string. */
typedef uint32_t string_id;
/** 0 is no module. */
typedef uint32_t module_id;
typedef uint32_t function_id;
typedef uint32_t place_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t thread_id;
/** 0 is a process of which nothing is known. */
typedef uint32_t process_id;
typedef uint32_t measure_id;

/** Each stays where it is until the profile is compacted. */
struct profile_strings {
    VECTOR_FIELDS(char *);
};

/** The values are stored. */
enum measure_kind {
    MEASURE_INSTANTS,  // samples, each taken at its `time`
    MEASURE_INTERVALS, // stretches, and instants for short ones, between a thread's samples
    MEASURE_CALLS,     // a trace: sums and steps of calls, and no samples
    MEASURE_COUNTS,    // samples with no time, each of which stands for `weight / period` counts
    MEASURE_HEAP,      // one of four that follow from the log of blocks; see heap.h
    MEASURE_KIND_COUNT,
};

/** What a profile weighs its stacks by. */
struct profile_measure {
    /** Such as "cpu-clock", "wall" or "calls". Empty for imported counts. */
    string_id name;
    /** What a weight counts, in the plural: "nanoseconds", "cycles", "faults". */
    string_id unit;
    enum measure_kind kind;
    /** The samples that were asked for in a second, or 0. */
    uint64_t hz;
    /** The weight of one count, unless `hz` tells it exactly. A power of ten for counts. */
    uint64_t period;
};

/** Every profile has this one. Views show it unless they are asked for another. */
#define MAIN_MEASURE 0
#define PROFILE_MAX_MEASURES 16

struct profile_module {
    string_id path;
    /** In lower-case hex. */
    string_id build_id;
    /** Where its first loaded segment starts. */
    uint64_t base_svma;
};

/** All of its fields together tell it from the others. */
struct profile_function {
    /** Demangled and in full. */
    string_id name;
    module_id module;
    enum function_kind kind;

    // These tell local functions and pieces apart. Each is 0 where it is unknown or not needed.
    /** Where it is declared. Without debug information: the name of its unit's file, and no line.
     */
    string_id file;
    uint32_t line;
    /** With a line, of a closure within its function; else of its unit within the module. From 1.
     */
    uint32_t number;
    uint64_t start_svma;
};

struct profile_functions {
    VECTOR_FIELDS(struct profile_function);
};

/** A function and a line in it. For all but a frame's last place, the line is that of a call. */
struct profile_place {
    function_id function;
    string_id file;
    uint32_t line;
    /** Not 0 if `function` is a label: the low half of the address at which it was entered. */
    uint32_t label_site;
};

/** The values are stored. */
enum frame_kind {
    FRAME_KIND_NATIVE,
    FRAME_KIND_KERNEL,
    FRAME_KIND_JIT,
    FRAME_KIND_INTERPRETED,
    FRAME_KIND_LABEL, // only labels, or "[no label]"; the labels in other frames have a label_site
    // States: frames that are no code.
    FRAME_KIND_IN_KERNEL, // "[kernel]", above the kernel's frames or in their place
    FRAME_KIND_RUNNABLE,  // "[runnable]"
    FRAME_KIND_BLOCKED,   // "[blocked: SYSCALL]", and under it an object such as "[file: PATH]"
    FRAME_KIND_UNSAMPLED, // "[unsampled]"
    FRAME_KIND_UNKNOWN,   // "[truncated]", "[broken]", "[unknown]"
    FRAME_KIND_OTHER,     // any other name in brackets with no module, as imports have
    FRAME_KIND_COUNT,
};

static inline bool frame_kind_is_state(enum frame_kind kind)
{
    return kind >= FRAME_KIND_IN_KERNEL;
}

struct profile_frame {
    /** In a caller, the return address minus one: a byte of the call. An avma if not in a file. */
    uint64_t svma;
    /** Where its function starts, if CFI tells; else `svma`. */
    uint64_t start_svma;
    module_id module;
    /** In `places`: the real function, then its inlined calls and labels, the innermost last. */
    place_id first_place;
    uint16_t place_count;
    /** Unset while it has no places, or only a stand-in such as "libfoo.so+0x1a40". */
    bool named;
    /** An enum frame_kind. */
    uint8_t kind;
    /** An interpreter's own, where it serves frames of its program. Views hide it unless asked. */
    bool is_machinery;
};

/** A parent always has a lower id than its children. */
struct profile_stack {
    stack_id parent;
    frame_id frame;
};

struct profile_stacks {
    VECTOR_FIELDS(struct profile_stack);
};

/** A walk ends after this many frames, and its stack is truncated. */
#define DEEPEST_WALK 32768

// Every profile starts with these frames and stacks.
enum {
    FRAME_TRUNCATED, // "[truncated]"
    FRAME_BROKEN,    // "[broken]"
    FRAME_BUILT_IN_COUNT,
};
enum {
    STACK_ROOT,      // the empty stack: it has no frame, and is its own parent
    STACK_TRUNCATED, // FRAME_TRUNCATED, which stands for the missing callers of a stack
    STACK_BROKEN,    // FRAME_BROKEN, likewise
    STACK_BUILT_IN_COUNT,
};

/** How a stack was obtained. Where several apply, the last counts. The values are stored. */
enum stack_kind {
    STACK_KIND_COMPLETE,  // reached the thread's root through CFI or sound frame pointers
    STACK_KIND_JOINED,    // complete, with memory that was read beyond the kernel's copy
    STACK_KIND_GUESSED,   // crossed a frame without CFI by analysing code or scanning the stack
    STACK_KIND_TRUNCATED, // the copy ended first
    STACK_KIND_BROKEN,    // no rule, or a rule that gave nonsense
    STACK_KIND_COUNT,
};

/**
 * What a sample stands for. All but the first are stretches of time from `time` on, for `weight`
 * nanoseconds, that only a recording of wall time has. The values are stored.
 */
enum sample_state {
    SAMPLE_TAKEN,    // an instant: the thread ran, or in the measure of wall time, as its leaf says
    SAMPLE_UNSEEN,   // it had a CPU but gave no sample; ends in "[kernel]" or "[unsampled]"
    SAMPLE_RUNNABLE, // it waited for a CPU; ends in "[runnable]"
    SAMPLE_BLOCKED,  // ends in "[blocked: SYSCALL]", where SYSCALL may be "unknown"
    SAMPLE_STATE_COUNT,
};

/** What the stacks of a recording hold. The values are stored. */
enum stack_content {
    STACKS_NATIVE, // all functions, and the labels among them
    STACKS_LABELS,
    STACKS_LEAF, // the function that ran
    STACK_CONTENT_COUNT,
};

static inline const char *stack_content_name(uint64_t content)
{
    return content == STACKS_LABELS ? "labels" : content == STACKS_LEAF ? "leaf" : "native";
}

/** The path of the kernel's module, and the name of the frame through which a stack enters it. */
#define KERNEL_NAME "[kernel]"
/** The path of the module of all code that was compiled at run time. */
#define JIT_NAME "[jit]"

#define PROFILE_MAX_THREADS (1U << 23)

/** Samples are in no strict order of time. */
struct profile_sample {
    uint64_t time;
    /** In its measure's unit. */
    uint64_t weight;
    stack_id stack;
    thread_id thread : 23;
    /** An enum stack_kind. */
    uint32_t kind : 3;
    /** An enum sample_state. */
    uint32_t state : 2;
    measure_id measure : 4;
};

_Static_assert(sizeof(struct profile_sample) == 24, "samples are most of a large profile");

struct samples {
    VECTOR_FIELDS(struct profile_sample);
};

/** What a thread waits for. The values are stored. */
enum wait_kind {
    WAIT_UNKNOWN,
    // Locks.
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_GIL,
    WAIT_FILE_LOCK,
    // The others.
    WAIT_CONDITION, // also a semaphore, a barrier, and any futex that is not known to be a lock
    WAIT_THREAD,
    WAIT_CHILD,
    WAIT_FILE,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_KIND_COUNT,
};

/** Of a sample of wall time, the part that went to one lock or condition, with one holder. */
struct profile_wait {
    uint64_t time;
    uint64_t weight;
    stack_id stack;
    thread_id thread;
    /** Else it lasts its weight. */
    bool is_instant;
    enum wait_kind kind;
    /** Where the object is, or 0; and its symbol or path, or 0. */
    uint64_t avma;
    string_id name;
    /** NO_THREAD unless it is certain. */
    thread_id holder;
    /** Where the holder ran, or was blocked; "[free]" if there was none; STACK_ROOT if unknown. */
    stack_id holder_stack;
};

struct profile_waits {
    VECTOR_FIELDS(struct profile_wait);
};

/** The values are stored. */
enum block_change {
    BLOCK_ALLOCATED,
    BLOCK_FREED,     // also by an exec
    BLOCK_ABANDONED, // its process has ended with it
    BLOCK_HELD,      // it is live, but not new: older than the profile, or the rest of a mapping
    BLOCK_PASSED,    // it was allocated, but is not live unless it is held later
    BLOCK_CHANGE_COUNT,
};

/** A sampled block of the heap has one row where it begins, and the same where it ends. */
struct profile_block {
    uint64_t time;
    /** No other block has it, even in another recording. */
    uint64_t number;
    uint64_t size;
    /** The bytes that it stands for, if an empty block counts as one. */
    uint64_t weight;
    /** Where it was allocated. */
    stack_id stack;
    thread_id thread : 24;
    /** An enum stack_kind. */
    uint32_t kind : 3;
    /** An enum block_change. */
    uint32_t change : 3;
};

/** In the order in which things happened within each run. */
struct block_log {
    VECTOR_FIELDS(struct profile_block);
};

/** The resident memory of all the target's processes together, from `time` until the next row. */
struct profile_resident {
    uint64_t time;
    uint64_t bytes;
};

/** One of several runs of the profile's command. A profile of one run needs no row. */
struct profile_run {
    uint64_t start;
    /** Its parts of the facts with these names. */
    uint64_t wall_ns;
    uint64_t cpu_ns;
};

/** The values are stored. */
enum process_fate {
    FATE_UNKNOWN, // only a process's parent is told
    FATE_EXITED,
    FATE_KILLED,
    FATE_COUNT,
};

/** From its fork to its end, through every exec. */
struct profile_process {
    uint32_t pid;
    /** 0 if unknown. */
    uint32_t parent_pid;
    /** From its first thread's start to its last one's end, or 0. See profile_find_lifetimes(). */
    uint64_t start;
    uint64_t end;
    /** Those of its last program, as profile_intern_arguments() packs them. 0 if unknown. */
    string_id arguments;
    enum process_fate fate;
    /** The status that it exited with, or the signal that killed it. */
    uint32_t status;
    /** Among the profile's runs, or 0. */
    uint32_t run;
};

/** An exec starts a new one under the same tid, as does a tid that is used again. */
struct profile_thread {
    uint32_t pid;
    uint32_t tid;
    /** The last that it had. */
    string_id name;
    uint64_t start;
    /** 0 if it outlived the recording. */
    uint64_t end;
    /** In a profile of the whole machine: the path of its last control group, if that is known. */
    string_id cgroup;
    process_id process;
    /** It stands for an earlier row under a name that that gave up, last at `end`. See renames.h.
     */
    bool is_former_name;
};

/** The same for all threads of a process. Unlike its pid, no other process has it. */
static inline uint64_t thread_process_key(const struct profile_thread *thread)
{
    return (uint64_t)thread->process << 32 | thread->pid;
}

static inline bool thread_names_process(const struct profile_thread *thread)
{
    return thread->tid == thread->pid && !thread->is_former_name;
}

/** A name that a thread gave up. */
struct profile_rename {
    uint64_t time;
    thread_id thread;
    string_id old_name;
};

#define NO_THREAD UINT32_MAX

/** Ends the detail of a span that was still open when its thread or the recording ended. */
#define UNFINISHED_SPAN "[unfinished]"

/** The names of the profiler's own begin with "sps:". */
struct profile_marker {
    uint64_t start;
    /** Equal to `start` for an instant. */
    uint64_t end;
    string_id name;
    string_id detail;
    /** NO_THREAD for the profiler's own. */
    thread_id thread;
};

struct call_stats {
    uint64_t calls;
    /** Summed over the calls. Unlike a total, it has a recursive call's time again in its caller's.
     */
    uint64_t duration;
    uint64_t longest;
};

static inline void call_stats_add(struct call_stats *sum, struct call_stats added)
{
    sum->calls += added.calls;
    sum->duration += added.duration;
    sum->longest = MAX(sum->longest, added.longest);
}

static inline uint64_t call_mean(struct call_stats stats)
{
    return stats.calls ? stats.duration / stats.calls : 0;
}

/** In a trace: what a thread did in a stack during some time. Rows of one stack add up. */
struct profile_call_sum {
    thread_id thread;
    stack_id stack;
    uint64_t self;
    struct call_stats stats;
};

struct call_sums {
    VECTOR_FIELDS(struct profile_call_sum);
};

/** In a trace: a thread's next entries and exits, as two zstd frames. See call_steps.h. */
struct profile_call_block {
    thread_id thread;
    struct byte_vector codes;
    struct byte_vector times;
};

/** The values are stored. */
enum note_topic {
    NOTE_RECORDING, // about the recording as a whole
    NOTE_STACKS,    // why stacks broke in a module, or had to be guessed
    NOTE_NAMES,     // why a module lacks names
    NOTE_TOPIC_COUNT,
};

/** Something that lowers the profile's quality, with its cause and what would cure it. */
struct profile_note {
    enum note_topic topic;
    module_id module;
    string_id cause;
    string_id advice;
    /** The samples that it spoiled, where they are counted; else 0. */
    uint64_t samples;
};

struct profile_notes {
    VECTOR_FIELDS(struct profile_note);
};

/** A source file as it was when the recording ended. */
struct profile_source {
    string_id path;
    /** Of its lines; 0 if it was newer than its binary even then. */
    uint64_t checksum;
};

/** A word of the target's command line. */
struct profile_argument {
    string_id text;
    /** 1 if it named a file that was there when it was recorded, so that an export may show it. */
    uint32_t names_file;
};
