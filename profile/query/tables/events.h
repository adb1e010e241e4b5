// The events of one recording side by side, and the usual ratios between them.
#pragma once

#include "profile/query/tables/hotspots.h"

/** The weights of one measure, under the filter of a query of another. */
struct event_column {
    struct measure measure;
    uint64_t weight;
    /** By name, for `name_count` of them. */
    struct weights *by_name;
    size_t name_count;
};

struct event_columns {
    VECTOR_FIELDS(struct event_column);
};

/**
 * The query's own measure, and then each other event that has weight. It stays empty if there is
 * no other, or the filter names a measure. It runs the query again.
 */
void event_columns_init(struct event_columns *columns, struct query *query);
void event_columns_deinit(struct event_columns *columns);

static inline struct weights event_weights(const struct event_column *column, name_id name)
{
    return name < column->name_count ? column->by_name[name] : (struct weights){ 0 };
}

/** `factor` times the count of one event, for each of another. */
struct ratio {
    measure_id over;
    measure_id under;
    double factor;
    /** As in "instructions/cycle" and "cache-misses/1k-instructions". */
    const char *name;
    const char *per;
};

struct ratios {
    VECTOR_FIELDS(struct ratio);
};

/** Appends those of which the profile has both parts. */
void ratios_find(const struct profile *profile, struct ratios *ret);

/** `amounts` is by measure. Returns false where there is nothing to divide by. */
static inline bool ratio_value(const struct ratio *ratio, const uint64_t *amounts, double *ret)
{
    *ret = ratio->factor * share_of(amounts[ratio->over], amounts[ratio->under]);
    return amounts[ratio->under];
}
