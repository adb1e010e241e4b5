// pprof's protocol buffer, for those who need more control than `pprof_format` gives.
#pragma once

#include "report/export/pprof_rows.h"

struct pprof_part {
    /** A range of the rows. */
    size_t first;
    size_t count;
    /** Added to the profile's start. */
    uint64_t delay_ns;
    /** A deeper stack loses its outer calls to "[truncated]". 0 for no limit. */
    size_t depth_limit;
    /** The most bytes of a label's value. 0 for no limit. */
    size_t label_limit;
    /** If not 0, the only remark is the command line, cut to this many bytes. */
    size_t target_limit;
};

/** Writes a whole profile of just these rows. It is not gzipped. */
void pprof_write(FILE *out, const struct pprof_rows *rows, const struct pprof_part *part);
