// The bytes of a perf.data, as a series of records. It unpacks those that `perf record -z` packed,
// and a whole file that gzip did.
#pragma once

#include <zstd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"
#include "perf/data/data_pager.h"

/** The records that perf adds to the kernel's. */
enum {
    DATA_RECORD_ATTR = 64,
    DATA_RECORD_TRACING_DATA = 66,
    DATA_RECORD_BUILD_ID = 67,
    DATA_RECORD_FINISHED_ROUND = 68,
    DATA_RECORD_AUXTRACE = 71,
    DATA_RECORD_FEATURE = 80,
    DATA_RECORD_COMPRESSED = 81,
    DATA_RECORD_COMPRESSED2 = 83,
};

enum data_ending {
    DATA_GOES_ON,
    DATA_ENDED,
    DATA_CUT_OFF,
    DATA_DAMAGED,
    DATA_UNPACKS_TOO_FAR,
};

/** Bytes that arrive bit by bit. */
struct data_window {
    struct byte_vector buffer;
    struct cursor unread;
};

struct data_input {
    /** All of it, where it could be mapped. */
    struct span file;
    struct data_pager *pager;
    uint64_t written_unix_ns;
    /** Else -1. */
    int pipe_fd;
    /** For a gzipped file, which then is neither mapped nor a pipe; else NULL. */
    struct gzipped *gzipped;
    struct data_window outer;

    /** All packed records make up one zstd frame, and records straddle them. */
    ZSTD_DStream *unpacker;
    ZSTD_inBuffer packed;
    bool may_unpack_more;
    struct data_window inner;
    uint64_t packed_bytes;
    /** What came of them, with a charge for each record. */
    uint64_t unpacked_bytes;

    enum data_ending ending;
    /** The errno of a read that failed, or 0. See data_input_failure(). */
    int read_error;
};

struct data_record {
    uint32_t type;
    /** With its header. */
    struct span bytes;
    /** The bytes last as long as the input, and not just until the next record. */
    bool is_lasting;
};

static inline const char *data_input_name(const char *path)
{
    return strcmp(path, "-") != 0 ? path : "standard input";
}

/** Call data_input_deinit() even if it fails. The outer window then starts at the first byte. */
MUST_CHECK struct error *data_input_init(struct data_input *input, const char *path);
void data_input_deinit(struct data_input *input);

/** Returns whether the outer window has `size` unread bytes, after waiting for them. */
bool data_input_fill(struct data_input *input, size_t size);
/** Why no more bytes came, unless that was their end. The error calls the input `what`. */
MUST_CHECK struct error *data_input_failure(const struct data_input *input, const char *what);
/** Makes `file` hold all of an input of which nothing was consumed. */
MUST_CHECK struct error *data_input_take_all(struct data_input *input);

/** Returns false at the end, and `ending` says which. */
bool data_input_next(struct data_input *input, struct data_record *ret);
