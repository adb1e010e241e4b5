// The columns of figures that the text views and the screens put before the names in a table.
#pragma once

#include "profile/query/query.h"

enum hotspot_order {
    BY_SELF,
    BY_TOTAL,
    BY_NAME,
    BY_MODULE,
    // These need call counts.
    BY_CALLS,
    BY_MEAN,
    BY_LONGEST,
    HOTSPOT_ORDER_COUNT
};

/** What a row has to show. Those that none of its table's columns show may be 0. */
struct figures {
    struct weights weights;
    struct call_stats calls;
    uint64_t samples;
    /** Of an estimate of self weight. */
    uint64_t margin;
    const struct profile_thread *thread;
};

enum column_id {
    NO_COLUMN,
    COLUMN_SELF_SHARE,
    COLUMN_SELF_WEIGHT,
    COLUMN_SELF_MARGIN,
    COLUMN_SELF_TIME,
    COLUMN_TOTAL_SHARE,
    COLUMN_TOTAL_WEIGHT,
    COLUMN_TOTAL_TIME,
    COLUMN_SHARE,
    COLUMN_CALLS,
    COLUMN_MEAN,
    COLUMN_LONGEST,
    COLUMN_SAMPLES,
    COLUMN_PID,
    COLUMN_TID,
    COLUMN_COUNT
};

enum notation {
    AS_SHARE,  // of the query's weight
    AS_WEIGHT, // in the measure's unit, and under its heading
    AS_DURATION,
    AS_COUNT,
    AS_SAMPLES, // under the measure's word for them
    AS_ID,
};

struct column {
    /** NULL where the measure gives it. */
    const char *heading;
    /** In a text view and on a screen, with the blank that parts it from its neighbour. */
    int text_width;
    int screen_width;
    uint64_t (*figure)(const struct figures *row);
    enum notation notation;
    /** The order that puts its largest figure first; HOTSPOT_ORDER_COUNT for none. */
    enum hotspot_order order;
};

extern const struct column all_columns[COLUMN_COUNT];

/** A table's columns from left to right. They end with NO_COLUMN. */
struct layout {
    enum column_id ids[8];
};

#define for_each_column(id, layout) for (const enum column_id *id = (layout).ids; *id; id++)

static inline void layout_add(struct layout *layout, enum column_id id)
{
    enum column_id *end = layout->ids;
    while (*end)
        end++;
    *end = id;
}

/** How much of the user's eye a figure deserves. */
enum heat {
    HEAT_NONE,
    HEAT_LOW,
    HEAT_MEDIUM,
    HEAT_HIGH
};

struct cell {
    struct short_text text;
    enum heat heat;
};

const char *column_heading(enum column_id id, const struct measure *measure);
struct cell column_cell(enum column_id id, const struct query *query, uint64_t figure);
/** For a share of something other than the query's weight. */
struct cell share_cell(uint64_t part, uint64_t whole);
/** NULL for an order by text. */
const struct column *column_sorted_by(enum hotspot_order order);

/** Whether about half of this self time, or more, is the cost of the calls' own probes. */
static inline bool is_inflated(const struct profile *profile, uint64_t self, uint64_t calls)
{
    return calls && self / calls < profile->facts.probe_ns;
}
