// The text views. Each prints a query that has been run, and has kept some samples.
#pragma once

#include <stdio.h>

#include "profile/query/code/listing.h"
#include "profile/query/tables/hotspots.h"

struct report {
    FILE *out;
    struct query *query;
    /** Rows with a smaller share are left out. */
    double least_share;
    /** The most rows that a table has; 0 for all. */
    size_t row_limit;
    enum hotspot_order order;
    /** The columns that a table's names are cut to fit in; 0 for no limit. */
    size_t width;
    bool colour;
    /** The flat view has only functions with self weight, and no word on the rest. */
    bool brief;
    /** A table or a tree comes as JSON. */
    bool json;
    /** A tree has a row for each frame. */
    bool unfolds;
};

/** What was recorded, how far to trust it, and what the filter has kept. */
void report_header(const struct report *report, const struct sample_counts *counts);

void report_flat(const struct report *report);
void report_tree(const struct report *report);
void report_callers(const struct report *report);
void report_lines(const struct report *report);
void report_modules(const struct report *report);
void report_threads(const struct report *report);
void report_processes(const struct report *report);
void report_commands(const struct report *report);
/** The query has wall time. */
void report_locks(const struct report *report);
void report_cgroups(const struct report *report);
/** For a trace: the longest single calls, as many as the limits allow, in order of time. */
void report_sequence(const struct report *report);
void report_annotation(const struct report *report, name_id name, const struct code_access *access);
/** Needs no samples. */
void report_markers(const struct report *report);
/** The query's names are in the folded style. */
void report_folded(const struct report *report);
