// Turns the kernel's records into events, for rings and perf.data files alike. The layouts are in
// perf_event_open(2).
#pragma once

#include "base/linux_abi.h"
#include "base/map.h"
#include "source/event.h"

enum decode_result {
    DECODE_EVENT,
    DECODE_OTHER,      // nothing that we use; only its time, ids and origin are set
    DECODE_THROTTLE,   // give these two to throttles_pair()
    DECODE_UNTHROTTLE, //
    DECODE_MALFORMED,
};

/** It points into itself and into the record: don't copy it. */
struct decoded {
    struct event event;
    /** The id of the opened event that wrote it, itself or through an inherited copy; or 0. */
    uint64_t origin;
    /** The thread that was running then. For a fork that is the parent. */
    uint32_t writer_tid;
    /** The id of the very copy, or 0. */
    uint64_t stream;
    /** Of a sample whose user chain is left to a later record, which has the same cookie; or 0. */
    uint64_t cookie;
    /** Where a sample reads its group: for each event a value, and what `read_format` adds. */
    struct span counts;
    /** What a tracepoint or a BPF program has added to a sample. */
    struct span raw;
    struct build_id build_id;
};

static inline struct perf_event_header decode_header(struct cursor *cursor)
{
    struct perf_event_header header;
    header.type = cursor_u32(cursor);
    header.misc = cursor_u16(cursor);
    header.size = cursor_u16(cursor);
    return header;
}

/**
 * `record` includes its header, and `attr` is that of the event which wrote it. Stack bytes are
 * not touched. A loss counts as samples, and begins at its own time.
 */
enum decode_result decode_record(const struct perf_event_attr *attr, struct span record,
                                 struct decoded *ret);

/** Only the origin, for which any attr of the same recording will do. */
uint64_t decode_origin(const struct perf_event_attr *attr, struct span record);

/** The events that are being held back. Zeroed, it is empty. */
struct throttles {
    struct map since_by_stream;
};

/** Returns whether `decoded` ended a throttling, and so has become an EVENT_THROTTLE. */
bool throttles_pair(struct throttles *throttles, enum decode_result result,
                    struct decoded *decoded);
void throttles_deinit(struct throttles *throttles);
