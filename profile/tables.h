// The one list of a profile's tables, and of the columns that refer to other rows.
//
// Copying, compacting, weighing and freeing a profile all follow it. A table that is missing here
// fails to compile, and a column that is missing fails tests/memory/test_tables.c.
#pragma once

#include <stdint.h>

/** What keeps a row in a live profile. */
enum row_life {
    LIFE_WHILE_USED, // a row that stays, or a holder of ids, refers to it
    LIFE_OF_OWNER,   // the row stays that its first reference in the list below names
    LIFE_OF_PROFILE, // it describes the whole recording
    LIFE_IN_LOG,     // it has not yet been written out, nor grown too old
};

/** X(table, its enum row_life) */
#define PROFILE_TABLES(X)                                                                          \
    X(strings, LIFE_WHILE_USED)                                                                    \
    X(modules, LIFE_WHILE_USED)                                                                    \
    X(functions, LIFE_WHILE_USED)                                                                  \
    X(places, LIFE_WHILE_USED)                                                                     \
    X(frames, LIFE_WHILE_USED)                                                                     \
    X(stacks, LIFE_WHILE_USED)                                                                     \
    X(processes, LIFE_WHILE_USED)                                                                  \
    X(threads, LIFE_WHILE_USED)                                                                    \
    X(notes, LIFE_OF_OWNER)                                                                        \
    X(command, LIFE_OF_PROFILE)                                                                    \
    X(measures, LIFE_OF_PROFILE)                                                                   \
    X(runs, LIFE_OF_PROFILE)                                                                       \
    X(sources, LIFE_OF_PROFILE)                                                                    \
    X(samples, LIFE_IN_LOG)                                                                        \
    X(waits, LIFE_IN_LOG)                                                                          \
    X(markers, LIFE_IN_LOG)                                                                        \
    X(renames, LIFE_IN_LOG)                                                                        \
    X(call_sums, LIFE_IN_LOG)                                                                      \
    X(call_blocks, LIFE_IN_LOG)                                                                    \
    X(blocks, LIFE_IN_LOG)                                                                         \
    X(residents, LIFE_IN_LOG)

/** X(table, column, the table that it refers to). A column may hold NO_ROW. */
#define PROFILE_REFERENCES(X)                                                                      \
    X(modules, path, strings)                                                                      \
    X(modules, build_id, strings)                                                                  \
    X(functions, name, strings)                                                                    \
    X(functions, module, modules)                                                                  \
    X(functions, file, strings)                                                                    \
    X(places, function, functions)                                                                 \
    X(places, file, strings)                                                                       \
    X(frames, module, modules)                                                                     \
    X(stacks, parent, stacks)                                                                      \
    X(stacks, frame, frames)                                                                       \
    X(processes, arguments, strings)                                                               \
    X(threads, name, strings)                                                                      \
    X(threads, cgroup, strings)                                                                    \
    X(threads, process, processes)                                                                 \
    X(notes, module, modules)                                                                      \
    X(notes, cause, strings)                                                                       \
    X(notes, advice, strings)                                                                      \
    X(command, text, strings)                                                                      \
    X(measures, name, strings)                                                                     \
    X(measures, unit, strings)                                                                     \
    X(sources, path, strings)                                                                      \
    X(samples, stack, stacks)                                                                      \
    X(samples, thread, threads)                                                                    \
    X(samples, measure, measures)                                                                  \
    X(waits, stack, stacks)                                                                        \
    X(waits, thread, threads)                                                                      \
    X(waits, name, strings)                                                                        \
    X(waits, holder, threads)                                                                      \
    X(waits, holder_stack, stacks)                                                                 \
    X(markers, name, strings)                                                                      \
    X(markers, detail, strings)                                                                    \
    X(markers, thread, threads)                                                                    \
    X(renames, thread, threads)                                                                    \
    X(renames, old_name, strings)                                                                  \
    X(call_sums, thread, threads)                                                                  \
    X(call_sums, stack, stacks)                                                                    \
    X(call_blocks, thread, threads)                                                                \
    X(blocks, stack, stacks)                                                                       \
    X(blocks, thread, threads)

/** X(table, column of the first, column of the count, the table whose run of rows they name) */
#define PROFILE_RANGES(X) X(frames, first_place, place_count, places)

/** X(field of the facts, the table that it refers to) */
#define PROFILE_FACT_REFERENCES(X)                                                                 \
    X(source, strings)                                                                             \
    X(host, strings)                                                                               \
    X(plan_name, strings)

#define NO_ROW UINT32_MAX

/** The number of a table, as in ROWS(frames). */
#define ROWS(table) ROWS_OF_##table

#define AS_NUMBER(table, life) ROWS(table),
enum profile_table {
    PROFILE_TABLES(AS_NUMBER) PROFILE_TABLE_COUNT
};
#undef AS_NUMBER

#define IF_LOG(table, life) +((life) == LIFE_IN_LOG)
enum {
    PROFILE_LOG_COUNT = 0 PROFILE_TABLES(IF_LOG)
};
#undef IF_LOG

#define for_each_table(table)                                                                      \
    for (enum profile_table table = 0; table < PROFILE_TABLE_COUNT; table++)
