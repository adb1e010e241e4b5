// Threads and cgroups by their weight.
#include "base/text.h"
#include "report/actors/rows.h"
#include "report/table.h"

enum {
    NAME_WIDTH = 17,
    CGROUP_WIDTH = 40
};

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

static void write_threads(const struct report *report, const struct actors *actors)
{
    const struct profile *profile = report->query->profile;
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    size_t shown = 0;
    vector_for_each (actor, actors) {
        if (actor->is_process || !gets_row(report, actor->weight, shown))
            continue;
        const struct profile_thread *thread = &profile->threads.items[actor->thread];
        json_row_begin(&table);
        json_put_count(table.json, "pid", thread->pid);
        json_put_count(table.json, "tid", thread->tid);
        json_put_text(table.json, "name", thread_name(profile, thread));
        json_put_work(&table, actor);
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
        if (!gets_row(report, actor->weight, shown))
            continue;
        print_actor(report, layout, actor, actors.items[0].is_process);
        shown++;
    }
    print_unsampled(report, layout_text_width(layout));
    print_left_out(report, shown, actors.count, "row");
}

static void write_cgroups(const struct report *report, const struct actors *groups)
{
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    for (size_t i = 0; i < groups->count && gets_row(report, groups->items[i].weight, i); i++) {
        const struct actor *group = &groups->items[i];
        json_row_begin(&table);
        json_put_text(table.json, "name",
                      group_name(report->query->profile, GROUP_BY_CGROUP, group));
        json_put_work(&table, group);
        json_row_end(&table);
    }
}

void report_cgroups(const struct report *report)
{
    const struct profile *profile = report->query->profile;
    SCOPED(vector_guard) struct actors groups = { 0 };
    query_groups(report->query, GROUP_BY_CGROUP, &groups);
    if (report->json) {
        write_cgroups(report, &groups);
        return;
    }
    int name_width = CGROUP_WIDTH;
    // A name is for typing into a filter, so it is cut only to fit a terminal.
    vector_for_each (group, &groups)
        if (!report->width)
            name_width = MAX(name_width, (int)strlen(group_name(profile, GROUP_BY_CGROUP, group)));
    print_headings(report, weight_alone);
    print_line_as(report, HEADING, "  %-*s  Hottest function", name_width, "Cgroup");
    size_t shown = 0;
    vector_for_each (group, &groups) {
        if (!gets_row(report, group->weight, shown))
            break;
        print_figures(report, weight_alone, actor_figures(profile, group));
        fputs("  ", report->out);
        print_column(report, group_name(profile, GROUP_BY_CGROUP, group), name_width);
        print_line_as(report, PLAIN, "  %s", name_text(&report->query->names, group->hottest));
        shown++;
    }
    print_unsampled(report, layout_text_width(weight_alone));
    print_left_out(report, shown, groups.count, "row");
}
