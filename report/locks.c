// Locks by the time waited for them, with who waited and who held them.
#include "profile/query/tables/locks.h"
#include "base/text.h"
#include "profile/waits.h"
#include "report/json_table.h"
#include "report/table.h"

enum {
    /** Unless --min or --limit asks for more. */
    MOST_CONDITIONS = 5
};

static const struct layout layout = { { COLUMN_TOTAL_SHARE, COLUMN_TOTAL_WEIGHT } };

static void write_parties(struct json_table *table, const char *key,
                          const struct lock_parties *parties, bool are_holders)
{
    const struct query *query = table->report->query;
    json_text(table->json, key);
    yajl_gen_array_open(table->json);
    vector_for_each (party, parties) {
        yajl_gen_map_open(table->json);
        if (are_holders)
            json_put_text(table->json, "thread",
                          party->state ? profile_string(query->profile, party->thread)
                                       : "[unknown]");
        json_put_function(table, party->function, party->file);
        if (are_holders)
            json_put_text(table->json, "state",
                          party->state     ? name_text(&query->names, party->state)
                          : party->is_free ? FREE_LOCK_NAME
                                           : "[unknown]");
        else
            json_put_count(table->json, "line", party->line);
        json_put_weight(table, "total", party->total);
        yajl_gen_map_close(table->json);
    }
    yajl_gen_array_close(table->json);
}

static void write_lock(struct json_table *table, const struct hot_lock *lock)
{
    bool is_lock = wait_is_for_lock(lock->kind);
    json_row_begin(table);
    json_put_text(table->json, is_lock ? "lock" : "condition", lock->name);
    json_put_text(table->json, "kind", wait_kind_name(lock->kind));
    json_put_weight(table, "total", lock->total);
    write_parties(table, "waiters", &lock->waiters, false);
    if (is_lock)
        write_parties(table, "holders", &lock->holders, true);
    json_row_end(table);
}

/** How many of `count` from `first` on get a row. */
static size_t count_shown(const struct report *report, const struct hot_lock *first, size_t count)
{
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all += first[i].total;
    size_t shown = 0;
    while (shown < count && !is_past_limit(report, shown) &&
           share_of(first[shown].total, all) >= report->least_share)
        shown++;
    return shown;
}

static void write_locks(const struct report *report, const struct hot_locks *locks)
{
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    size_t shown = count_shown(report, locks->items, locks->lock_count);
    for (size_t i = 0; i < shown; i++)
        write_lock(&table, &locks->items[i]);
    json_table_add_list(&table, "conditions");
    for (size_t i = locks->lock_count;
         i < locks->count && !is_past_limit(report, i - locks->lock_count); i++)
        write_lock(&table, &locks->items[i]);
}

static void print_parties(const struct report *report, const struct hot_lock *lock,
                          const struct lock_parties *parties,
                          char *(*describe)(const struct query *, const struct lock_party *))
{
    vector_for_each (party, parties) {
        if (share_of(party->total, lock->total) < report->least_share)
            break;
        SCOPED(free_guard) char *text = describe(report->query, party);
        SCOPED(free_guard)
        char *line = xasprintf("  %6s %s", format_percent(party->total, lock->total).text, text);
        print_in_column(report, COLUMN_TOTAL_SHARE, PLAIN, "");
        print_in_column(report, COLUMN_TOTAL_WEIGHT, PLAIN, format_duration(party->total).text);
        print_last_column(report, PLAIN, line, (size_t)layout_text_width(layout));
    }
}

static void print_table(const struct report *report, const struct hot_lock *first, size_t count,
                        size_t most, const char *heading, const char *noun)
{
    size_t shown = MIN(count_shown(report, first, count), most);
    print_headings(report, layout);
    print_line_as(report, HEADING, "  %s", heading);
    for (const struct hot_lock *lock = first; lock < first + shown; lock++) {
        SCOPED(free_guard) char *title = describe_lock(lock);
        print_figures(report, layout, (struct figures){ .weights.total = lock->total });
        print_last_column(report, HEADING, title, (size_t)layout_text_width(layout));
        print_parties(report, lock, &lock->waiters, describe_waiter);
        print_parties(report, lock, &lock->holders, describe_holder);
    }
    print_left_out(report, shown, count, noun);
}

void report_locks(const struct report *report)
{
    SCOPED(hot_locks_deinit) struct hot_locks locks;
    query_locks(report->query, &locks);
    if (report->json) {
        write_locks(report, &locks);
        return;
    }
    if (locks.lock_count)
        print_table(report, locks.items, locks.lock_count, SIZE_MAX,
                    "Lock, who waited for it, and who held it meanwhile", "lock");
    else
        print_line_as(report, PLAIN, "No thread was seen to wait for a lock.");
    if (locks.count == locks.lock_count)
        return;
    fputc('\n', report->out);
    print_table(report, locks.items + locks.lock_count, locks.count - locks.lock_count,
                report->least_share && !report->row_limit ? MOST_CONDITIONS : SIZE_MAX,
                "Condition, which is mostly idleness", "condition");
}
