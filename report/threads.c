// Threads, processes and cgroups by their weight.
#include "base/text.h"
#include "profile/query/tables/activity.h"
#include "report/json_table.h"
#include "report/table.h"

enum {
    NAME_WIDTH = 17,
    CGROUP_WIDTH = 40
};

static const struct layout weight_alone = { { COLUMN_SHARE, COLUMN_TOTAL_WEIGHT } };
static const struct layout of_processes = { { COLUMN_SHARE, COLUMN_TOTAL_WEIGHT, COLUMN_PID } };
static const struct layout of_threads = { { COLUMN_SHARE, COLUMN_TOTAL_WEIGHT, COLUMN_SAMPLES,
                                            COLUMN_PID, COLUMN_TID } };

static void print_actor(const struct report *report, struct layout layout,
                        const struct actor *actor, bool nested)
{
    const struct query *query = report->query;
    struct figures figures = actor_figures(query->profile, actor);
    for_each_column (id, layout)
        if (*id != COLUMN_TID || !actor->is_process)
            print_cell(report, *id, all_columns[*id].figure(&figures));
    const char *name = thread_name(query->profile, figures.thread);
    if (actor->is_process) {
        print_line_as(report, HEADING, "%*s  %s", all_columns[COLUMN_TID].text_width, "all", name);
        return;
    }
    fputs(nested ? "    " : "  ", report->out);
    print_column(report, name, nested ? NAME_WIDTH - 2 : NAME_WIDTH);
    print_line_as(report, PLAIN, "  %s", name_text(&query->names, actor->hottest));
}

static void print_unsampled(const struct report *report, struct layout layout)
{
    if (!report->query->gaps.total_ns)
        return;
    print_figures(report, weight_alone,
                  (struct figures){ .weights.total = report->query->gaps.total_ns });
    fprintf(report->out, "%*s  [unsampled]\n",
            layout_text_width(layout) - layout_text_width(weight_alone), "");
}

static bool is_shown(const struct report *report, const struct actor *actor, size_t rows_before)
{
    return !is_past_limit(report, rows_before) &&
           share_of(actor->weight, report->query->weight) >= report->least_share;
}

static void put_work(struct json_table *table, const struct actor *actor)
{
    const struct query *query = table->report->query;
    json_put_weight(table, "total", actor->weight);
    json_put_count(table->json, query_has_call_counts(query) ? "calls" : "samples", actor->samples);
    json_put_text(table->json, "hottest", name_text(&query->names, actor->hottest));
}

static void write_threads(const struct report *report, const struct actors *actors)
{
    const struct profile *profile = report->query->profile;
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    size_t shown = 0;
    vector_for_each (actor, actors) {
        if (actor->is_process || !is_shown(report, actor, shown))
            continue;
        const struct profile_thread *thread = &profile->threads.items[actor->thread];
        json_row_begin(&table);
        json_put_count(table.json, "pid", thread->pid);
        json_put_count(table.json, "tid", thread->tid);
        json_put_text(table.json, "name", thread_name(profile, thread));
        put_work(&table, actor);
        json_row_end(&table);
        shown++;
    }
}

void report_threads(const struct report *report)
{
    SCOPED(vector_guard) struct actors actors = { 0 };
    query_actors(report->query, &actors);
    if (report->json) {
        write_threads(report, &actors);
        return;
    }
    struct layout layout = profile_has_times(report->query->profile) ? of_threads : weight_alone;
    print_headings(report, layout);
    print_line_as(report, HEADING, "  %-*s  Hottest function", NAME_WIDTH, "Name");
    size_t shown = 0;
    vector_for_each (actor, &actors) {
        if (!is_shown(report, actor, shown))
            continue;
        print_actor(report, layout, actor, actors.items[0].is_process);
        shown++;
    }
    print_unsampled(report, layout);
    print_left_out(report, shown, actors.count, "row");
}

static void write_groups(const struct report *report, enum grouping grouping,
                         const struct actors *groups)
{
    const struct profile *profile = report->query->profile;
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    for (size_t i = 0; i < groups->count && is_shown(report, &groups->items[i], i); i++) {
        const struct actor *group = &groups->items[i];
        json_row_begin(&table);
        if (grouping == GROUP_BY_PROCESS)
            json_put_count(table.json, "pid", profile->threads.items[group->thread].pid);
        json_put_text(table.json, "name", group_name(profile, grouping, group));
        put_work(&table, group);
        json_row_end(&table);
    }
}

static void report_groups(const struct report *report, enum grouping grouping)
{
    const struct profile *profile = report->query->profile;
    SCOPED(vector_guard) struct actors groups = { 0 };
    query_groups(report->query, grouping, &groups);
    if (report->json) {
        write_groups(report, grouping, &groups);
        return;
    }
    struct layout layout =
        grouping == GROUP_BY_PROCESS && profile_has_times(profile) ? of_processes : weight_alone;
    int name_width = grouping == GROUP_BY_PROCESS ? NAME_WIDTH : CGROUP_WIDTH;
    // A name is for typing into a filter, so it is cut only to fit a terminal.
    vector_for_each (group, &groups)
        if (!report->width)
            name_width = MAX(name_width, (int)strlen(group_name(profile, grouping, group)));
    print_headings(report, layout);
    print_line_as(report, HEADING, "  %-*s  Hottest function", name_width,
                  grouping == GROUP_BY_PROCESS ? "Process" : "Cgroup");
    size_t shown = 0;
    vector_for_each (group, &groups) {
        if (!is_shown(report, group, shown))
            break;
        print_figures(report, layout, actor_figures(profile, group));
        fputs("  ", report->out);
        print_column(report, group_name(profile, grouping, group), name_width);
        print_line_as(report, PLAIN, "  %s", name_text(&report->query->names, group->hottest));
        shown++;
    }
    print_unsampled(report, layout);
    print_left_out(report, shown, groups.count, "row");
}

void report_processes(const struct report *report)
{
    report_groups(report, GROUP_BY_PROCESS);
}

void report_cgroups(const struct report *report)
{
    report_groups(report, GROUP_BY_CGROUP);
}
