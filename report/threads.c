// Threads, processes and cgroups by their weight.
#include "base/text.h"
#include "profile/query/tables/activity.h"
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

void report_threads(const struct report *report)
{
    SCOPED(vector_guard) struct actors actors = { 0 };
    query_actors(report->query, &actors);
    struct layout layout = profile_has_times(report->query->profile) ? of_threads : weight_alone;
    print_headings(report, layout);
    print_line_as(report, HEADING, "  %-*s  Hottest function", NAME_WIDTH, "Name");
    size_t shown = 0;
    vector_for_each (actor, &actors) {
        if (is_past_limit(report, shown) ||
            share_of(actor->weight, report->query->weight) < report->least_share)
            continue;
        print_actor(report, layout, actor, actors.items[0].is_process);
        shown++;
    }
    print_unsampled(report, layout);
    print_left_out(report, shown, actors.count, "row");
}

static void report_groups(const struct report *report, enum grouping grouping)
{
    const struct profile *profile = report->query->profile;
    SCOPED(vector_guard) struct actors groups = { 0 };
    query_groups(report->query, grouping, &groups);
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
        if (is_past_limit(report, shown) ||
            share_of(group->weight, report->query->weight) < report->least_share)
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
