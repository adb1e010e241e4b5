// A profile: its tables, and the ways to add to them. One thread at a time may use it.
#pragma once

#include "base/cleanup.h"
#include "profile/facts.h"
#include "profile/indexes.h"
#include "profile/outbox.h"
#include "profile/rows.h"
#include "profile/tables.h"

struct profile {
    struct profile_facts facts;
    VECTOR(struct profile_argument) command;
    VECTOR(struct profile_measure) measures;
    struct profile_strings strings;
    VECTOR(struct profile_module) modules;
    struct profile_functions functions;
    VECTOR(struct profile_place) places;
    VECTOR(struct profile_frame) frames;
    struct profile_stacks stacks;
    VECTOR(struct profile_run) runs;
    VECTOR(struct profile_process) processes;
    VECTOR(struct profile_thread) threads;
    struct profile_notes notes;
    VECTOR(struct profile_source) sources;

    // Logs. In a live profile, an output empties them, or its retention trims them.
    struct samples samples;
    struct profile_waits waits;
    VECTOR(struct profile_marker) markers;
    VECTOR(struct profile_rename) renames;
    struct call_sums call_sums;
    VECTOR(struct profile_call_block) call_blocks;
    struct block_log blocks;
    VECTOR(struct profile_resident) residents;

    struct outbox outbox;
    struct indexes indexes;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
DEFINE_GUARD(profile)

static inline const char *profile_string(const struct profile *profile, string_id id)
{
    return profile->strings.items[id];
}

static inline struct profile_measure *profile_main_measure(const struct profile *profile)
{
    return &profile->measures.items[MAIN_MEASURE];
}

/** Says what the main measure is, and returns it for its rate or period to be set. */
struct profile_measure *profile_set_measure(struct profile *profile, enum measure_kind kind,
                                            const char *name, const char *unit);
/** Likewise for a further one. There must be fewer than PROFILE_MAX_MEASURES. */
struct profile_measure *profile_add_measure(struct profile *profile, enum measure_kind kind,
                                            const char *name, const char *unit);
/** Adds, unless it is there, the measure of the time that the main one leaves. */
measure_id profile_add_wall_time(struct profile *profile);
/** The first of that kind, or NULL. */
const struct profile_measure *profile_find_measure(const struct profile *profile,
                                                   enum measure_kind kind);

/** Such a row may be an instant too, if it stands for many short waits. */
static inline bool fills_wall_time(const struct profile *profile,
                                   const struct profile_sample *sample)
{
    return sample->measure != MAIN_MEASURE &&
           profile->measures.items[sample->measure].kind == MEASURE_INTERVALS;
}

/** Whether each thread's samples and intervals add up to its lifetime. */
static inline bool profile_has_wall_time(const struct profile *profile)
{
    return profile_find_measure(profile, MEASURE_INTERVALS);
}

static inline bool profile_is_trace(const struct profile *profile)
{
    return profile_main_measure(profile)->kind == MEASURE_CALLS;
}

static inline bool profile_is_from_perf_data(const struct profile *profile)
{
    return strcmp(profile_string(profile, profile->facts.source), "perf.data") == 0;
}

static inline bool profile_thread_is_idle(const struct profile *profile,
                                          const struct profile_thread *thread)
{
    return profile->facts.whole_machine && !thread->pid;
}

/** The most that sps has seen; 0 if it has not looked. */
static inline uint64_t profile_most_resident(const struct profile *profile)
{
    uint64_t most = 0;
    vector_for_each (resident, &profile->residents)
        most = MAX(most, resident->bytes);
    return most;
}

static inline bool profile_has_times(const struct profile *profile)
{
    return profile_main_measure(profile)->kind != MEASURE_COUNTS;
}

/** NULL counts as "". */
string_id profile_intern_string(struct profile *profile, const char *text);
function_id profile_intern_function_row(struct profile *profile, struct profile_function function);
/** One that its name and module tell from the others. */
function_id profile_intern_function(struct profile *profile, const char *name, module_id module);

static inline stack_id profile_intern_stack(struct profile *profile, stack_id parent,
                                            frame_id frame)
{
    return indexes_intern_stack(&profile->indexes, &profile->stacks, parent, frame);
}

void profile_add_argument(struct profile *profile, const char *text, bool names_file);

module_id profile_add_module(struct profile *profile, const char *path, const char *build_id);
/** The last part of the module's path; "" for no module. */
const char *profile_module_name(const struct profile *profile, module_id module);

/** Unlike "[vdso]", "[jit]" and "//anon". */
static inline bool module_is_file(const struct profile *profile, module_id module)
{
    const char *path = profile_string(profile, profile->modules.items[module].path);
    return path[0] == '/' && path[1] != '/';
}

/** Adds a frame with no name. The caller sees to it that an address gets only one. */
frame_id profile_add_frame(struct profile *profile, enum frame_kind kind, module_id module,
                           uint64_t svma, uint64_t start_svma);
/** For input that tells no kinds, and so has only a frame's module and first name to go by. */
enum frame_kind profile_infer_frame_kind(const struct profile *profile, frame_id id);
/** Names a frame, or names it again. `count` is 1 to UINT16_MAX. */
void profile_name_frame(struct profile *profile, frame_id frame, const struct profile_place *places,
                        size_t count);
/** Such as "libfoo.so+0x1a40". */
function_id profile_stand_in(struct profile *profile, frame_id id);
/** Gives each frame that has no places a stand-in. Queries need this done. */
void profile_fill_unnamed_frames(struct profile *profile);

/** To the last run. */
process_id profile_add_process(struct profile *profile, struct profile_process process);
/** The process, to be changed at once. */
struct profile_process *profile_change_process(struct profile *profile, process_id process);
/**
 * `words` has a NUL after each. The string has a newline instead, and "\n" and "\\" for each
 * newline and backslash within a word.
 */
string_id profile_intern_arguments(struct profile *profile, const char *words, size_t size);
/** Sets the start and end of each process from its threads. The reader does so. */
void profile_find_lifetimes(struct profile *profile);
/** Tells how the last process with that pid ended, by a status as wait() gives it. */
void profile_set_fate(struct profile *profile, uint32_t pid, int wait_status);

thread_id profile_add_thread(struct profile *profile, struct profile_thread thread);
/** The thread, to be changed at once. */
struct profile_thread *profile_change_thread(struct profile *profile, thread_id thread);
/** Keeps its earlier name among the renames, unless `time` is that of its start or before. */
void profile_rename_thread(struct profile *profile, thread_id thread, const char *name,
                           uint64_t time);

/** Adds a marker for the profiler's own work. */
void profile_mark(struct profile *profile, const char *name, const char *detail, uint64_t start,
                  uint64_t end);
/** The note with this topic, module and cause, added if it is new. Valid until the next call. */
struct profile_note *profile_note(struct profile *profile, enum note_topic topic, module_id module,
                                  const char *cause, const char *advice);
/** Drops all but the first `count`, which the caller may have moved there. */
void profile_keep_notes(struct profile *profile, size_t count);

/** Empties the logs and the outbox. */
void profile_clear_logs(struct profile *profile);

// For code that treats all tables alike.

#define ROW_TYPE(table) __typeof__(*((struct profile *)0)->table.items)

#define AS_MEMBER(table, life) ROW_TYPE(table) table;
union profile_row {
    PROFILE_TABLES(AS_MEMBER)
};
#undef AS_MEMBER

/** Any table. `count` and `capacity` are in rows. */
struct __attribute__((may_alias)) rows {
    VECTOR_FIELDS(char);
};

_Static_assert(sizeof(struct profile) == sizeof(struct profile_facts) +
                                             PROFILE_TABLE_COUNT * sizeof(struct rows) +
                                             sizeof(struct outbox) + sizeof(struct indexes),
               "each table of struct profile must be in PROFILE_TABLES");

struct table_layout {
    size_t offset;
    size_t row_size;
    enum row_life life;
};

static inline const struct table_layout *table_layout(enum profile_table table)
{
#define AS_LAYOUT(name, life) { offsetof(struct profile, name), sizeof(ROW_TYPE(name)), life },
    static const struct table_layout layouts[] = { PROFILE_TABLES(AS_LAYOUT) };
#undef AS_LAYOUT
    return &layouts[table];
}

static inline struct rows *profile_rows(const struct profile *profile, enum profile_table table)
{
    return (struct rows *)((char *)profile + table_layout(table)->offset);
}

static inline void *profile_row(const struct profile *profile, enum profile_table table, size_t id)
{
    return profile_rows(profile, table)->items + id * table_layout(table)->row_size;
}
