#include "profile/query/tables/events.h"

static void add_column(struct event_columns *columns, struct query *query)
{
    struct weights *by_name = query_name_weights(query);
    vector_push(columns, { query->measure, query->weight, by_name, query->names.all.count });
}

static bool has_further_events(const struct profile *profile)
{
    for (measure_id id = MAIN_MEASURE + 1; id < profile->measures.count; id++)
        if (profile->measures.items[id].kind == MEASURE_INSTANTS)
            return true;
    return false;
}

void event_columns_init(struct event_columns *columns, struct query *query)
{
    *columns = (struct event_columns){ 0 };
    const struct profile *profile = query->profile;
    const struct filter *own = query->filter;
    if (own->measure || own->wall || query->measure.id != MAIN_MEASURE ||
        !has_further_events(profile))
        return;
    add_column(columns, query);
    struct filter filter = *own;
    for (measure_id id = MAIN_MEASURE + 1; id < profile->measures.count; id++) {
        if (profile->measures.items[id].kind != MEASURE_INSTANTS)
            continue;
        filter.measure = measure_of(profile, id).name;
        query_run(query, &filter);
        if (query->weight)
            add_column(columns, query);
    }
    query_run(query, own);
    if (columns->count == 1)
        event_columns_deinit(columns);
}

void event_columns_deinit(struct event_columns *columns)
{
    vector_for_each (column, columns)
        free(column->by_name);
    vector_deinit(columns);
}

/** Whether `name` is `stem` with the same modifiers as `peer`, as in "cycles:u". */
static bool is_named(const char *name, const char *stem, const char *peer)
{
    size_t length = strcspn(name, ":");
    return length == strlen(stem) && !strncmp(name, stem, length) &&
           !strcmp(name + length, strchrnul(peer, ':'));
}

void ratios_find(const struct profile *profile, struct ratios *ret)
{
    for (measure_id id = 0; id < profile->measures.count; id++) {
        const char *name = measure_of(profile, id).name;
        if (!is_named(name, "instructions", name))
            continue;
        for (measure_id other = 0; other < profile->measures.count; other++) {
            struct measure measure = measure_of(profile, other);
            if (is_named(measure.name, "cycles", name))
                vector_push(ret, { id, other, 1, name, "cycle" });
            else if (strstr(measure.name, "-misses") &&
                     !strcmp(strchrnul(measure.name, ':'), strchrnul(name, ':')))
                vector_push(ret, { other, id, 1000, measure.name, "1k-instructions" });
        }
    }
}
