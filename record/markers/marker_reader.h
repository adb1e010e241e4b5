// Reads one program's memory for markers, none of which it trusts. See libsps/marker_memory.h.
#pragma once

#include <sys/queue.h>

#include "base/thread.h"
#include "libsps/marker_memory.h"
#include "record/markers/marker_sink.h"

struct marker_lane {
    /** What the lane's head was before the next record. */
    uint64_t tail;
    /** When that record was first found unfinished; else 0. */
    uint64_t stuck_since;
    /** Copies of records from before `tail` that the sink has yet to get, the oldest first. */
    STAILQ_HEAD(, saved_batch) saved;
    struct open_spans spans;
};

/** It must not move. */
struct marker_reader {
    struct marker_sink *sink;
    int fd;
    struct marker_header *header;
    /** How far the program's clock is ahead of ours. */
    int64_t clock_offset;
    /** When we last asked for markers, and last read them. */
    uint64_t asked_at;
    uint64_t read_at;
    /** How many pauses and resumptions have been taken: now, and by that last read. */
    uint64_t pause_count;
    uint64_t pause_count_at_read;
    _Atomic size_t saved_bytes;
    /** Guards each lane's `tail`, `stuck_since` and `saved`. */
    pthread_mutex_t lock;
    struct marker_lane lanes[MARKER_LANE_COUNT];
};

/**
 * Returns false unless `path` leads to such memory. `pid` uses it. `is_new`: it was made during the
 * recording, so all that it holds is wanted.
 */
bool marker_reader_init(struct marker_reader *reader, struct marker_sink *sink, const char *path,
                        pid_t pid, bool is_new);
/** If no other recorder is left, the program stops writing, and gets its memory back. */
void marker_reader_deinit(struct marker_reader *reader);

/** Whether any process can still write to it. */
bool marker_reader_has_writers(const struct marker_reader *reader);

/** Takes the next call of sps_pause() or sps_resume(), if there is one. */
bool marker_reader_next_pause(struct marker_reader *reader, uint64_t *time_ret, bool *paused_ret);

/**
 * Hands the records up to the time `until` to the sink. Unless `is_final`, it waits for those that
 * are half written. Returns whether they come so fast that the next call shouldn't be late.
 */
bool marker_reader_read(struct marker_reader *reader, uint64_t until, bool is_final);

/**
 * Copies the records out of lanes that are filling, for a later marker_reader_read(), and takes
 * their size from `*room`. Returns whether it has found any. Another thread may call it.
 */
bool marker_reader_save(struct marker_reader *reader, size_t *room);
