// Profiles in the formats of other tools: one file a format, listed in formats.c.
#pragma once

#include <stdio.h>

#include "profile/query/query.h"

struct export_job {
    /** A failed write is the caller's to report. A long loop may end early on ferror(). */
    FILE *out;
    /** It has been run, and has kept some samples. */
    struct query *query;
    /** From --min; 0 without it. */
    double least_share;
};

struct export_format {
    /** For --format. */
    const char *name;
    /** The ends of a file's name that stand for it, the usual one first. Ends in NULL. */
    const char *const *suffixes;
    /** Its files are gzipped whatever their name. `write` knows nothing of that. */
    bool is_gzipped;
    /** Its names are in the folded style. */
    bool is_folded;
    /** It holds both of a trace, so --calls changes nothing. */
    bool has_times_and_calls;
    void (*write)(const struct export_job *job);
};

/** Ends in NULL. */
extern const struct export_format *const export_formats[];

extern const struct export_format firefox_format;
extern const struct export_format folded_format;
extern const struct export_format html_format;
extern const struct export_format svg_format;
extern const struct export_format pprof_format;
extern const struct export_format speedscope_format;
extern const struct export_format trace_json_format;

/** In either letter case. NULL if there is none. */
const struct export_format *export_format_named(const char *name);
/** The one with the longest suffix that `path` has, before any ".gz". NULL if there is none. */
const struct export_format *export_format_of_path(const char *path);
bool path_is_gzipped(const char *path);
