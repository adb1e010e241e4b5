// How the rows of each table become cells and back, and what makes one valid.
#pragma once

#include "profile/file/cells.h"

/** Whether `cell` is the id of a row of `table` that has been read. */
#define REFERS(cell, table) ((cell).number < profile->table.count)

/** The id in the file of a row of `table`. */
#define STORED(table, id) file_id(ids, ROWS(table), id)

// code_rows.c
row_getter get_string, get_module, get_function, get_place, get_frame, get_name, get_stack,
    get_source;
row_putter put_string, put_module, put_function, put_place, put_frame, put_name, put_stack,
    put_source;

// recording_rows.c
row_getter get_argument, get_run, get_process, get_thread, get_measure, get_note;
row_putter put_argument, put_run, put_process, put_thread, put_measure, put_note;

// log_rows.c
row_getter get_rename, get_sample, get_wait, get_call_sum, get_call_block, get_block, get_resident,
    get_marker;
row_putter put_rename, put_sample, put_wait, put_call_sum, put_call_block, put_block, put_resident,
    put_marker;

// fact_rows.c
row_getter get_fact;
row_putter put_fact;
size_t stored_fact_count(void);
