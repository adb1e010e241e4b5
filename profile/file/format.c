// The tables of the file format, and how the columns of each are coded.
#include "profile/file/format.h"

#include "profile/file/row_codecs.h"

size_t table_row_count(const struct table *table, const struct profile *profile)
{
    return table->rows == NO_ROWS ? stored_fact_count() : profile_rows(profile, table->rows)->count;
}

#define PLAIN CODING_PLAIN
#define DELTA CODING_DELTA
#define ID CODING_ID
#define TEXT CODING_TEXT
#define BYTES CODING_BYTES

// clang-format off
const struct table format_tables[TABLE_COUNT] = {
    [TABLE_STRINGS] =   { "STRG", { TEXT }, 3,                ROWS(strings), get_string, put_string },
    [TABLE_COMMAND] =   { "CMND", { ID, PLAIN }, 0,           ROWS(command), get_argument, put_argument },
    [TABLE_MODULES] =   { "MODL", { ID, ID, PLAIN }, 1,       ROWS(modules), get_module, put_module },
    [TABLE_FUNCTIONS] = { "FUNC", { ID, PLAIN, ID, PLAIN, PLAIN, PLAIN, PLAIN }, 2,
                          ROWS(functions), get_function, put_function },
    [TABLE_PLACES] =    { "PLAC", { ID, ID, PLAIN, PLAIN }, 2,
                          ROWS(places), get_place, put_place },
    [TABLE_FRAMES] =    { "FRAM", { PLAIN, PLAIN, PLAIN, PLAIN, PLAIN }, 2,
                          ROWS(frames), get_frame, put_frame },
    [TABLE_NAMES] =     { "NAME", { DELTA, DELTA, PLAIN }, 2, ROWS(frames), get_name, put_name },
    [TABLE_STACKS] =    { "STAK", { PLAIN, ID }, 3,           ROWS(stacks), get_stack, put_stack },
    [TABLE_RUNS] =      { "RUNS", { DELTA, DELTA, PLAIN, PLAIN }, 0, ROWS(runs), get_run, put_run },
    [TABLE_PROCESSES] = { "PROC", { DELTA, DELTA, DELTA, ID, PLAIN, PLAIN, PLAIN }, 1,
                          ROWS(processes), get_process, put_process },
    [TABLE_THREADS] =   { "THRD", { DELTA, DELTA, DELTA, ID, DELTA, DELTA, ID, DELTA, PLAIN }, 0,
                          ROWS(threads), get_thread, put_thread },
    [TABLE_RENAMES] =   { "RNAM", { DELTA, DELTA, ID }, 0,    ROWS(renames), get_rename, put_rename },
    [TABLE_MEASURES] =  { "MEAS", { PLAIN, ID, ID, PLAIN, PLAIN, PLAIN, PLAIN }, 0,
                          ROWS(measures), get_measure, put_measure },
    [TABLE_SAMPLES] =   { "SMPL", { DELTA, DELTA, ID, PLAIN, PLAIN, PLAIN, PLAIN }, 0,
                          ROWS(samples), get_sample, put_sample },
    [TABLE_WAITS] =     { "WAIT", { DELTA, DELTA, ID, PLAIN, PLAIN, PLAIN, DELTA, ID, PLAIN, ID }, 0,
                          ROWS(waits), get_wait, put_wait },
    [TABLE_CALL_SUMS] = { "SUMS", { DELTA, DELTA, PLAIN, PLAIN, PLAIN, PLAIN }, 0,
                          ROWS(call_sums), get_call_sum, put_call_sum },
    [TABLE_CALL_BLOCKS] = { "CALL", { PLAIN, BYTES, BYTES }, 0,
                          ROWS(call_blocks), get_call_block, put_call_block },
    [TABLE_BLOCKS] =    { "HEAP", { DELTA, DELTA, PLAIN, PLAIN, ID, PLAIN, PLAIN, PLAIN }, 0,
                          ROWS(blocks), get_block, put_block },
    [TABLE_RESIDENTS] = { "RSDT", { DELTA, DELTA }, 0,        ROWS(residents), get_resident, put_resident },
    [TABLE_MARKERS] =   { "MARK", { DELTA, PLAIN, ID, ID, PLAIN }, 0,
                          ROWS(markers), get_marker, put_marker },
    [TABLE_NOTES] =     { "NOTE", { DELTA, PLAIN, PLAIN, ID, ID, PLAIN }, 0,
                          ROWS(notes), get_note, put_note },
    [TABLE_SOURCES] =   { "SRCS", { ID, PLAIN }, 0,           ROWS(sources), get_source, put_source },
    [TABLE_FACTS] =     { "FACT", { TEXT, PLAIN }, 0,         NO_ROWS, get_fact, put_fact },
};
// clang-format on
