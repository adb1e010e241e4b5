// Threads, processes and cgroups by their weight.
#include "base/text.h"
#include "profile/query/tables/activity.h"
#include "report/table.h"

enum {
    NAME_WIDTH = 17,
    CGROUP_WIDTH = 40,
    ID_WIDTH = 8,
    SAMPLES_WIDTH = 12
};

static void print_actor(const struct report *report, const struct actor *actor, bool nested)
{
    const struct query *query = report->query;
    const struct profile_thread *thread = &query->profile->threads.items[actor->thread];
    print_share(report, actor->weight);
    print_weight(report, actor->weight);
    if (profile_has_times(query->profile))
        fprintf(report->out, "%*s%*u", SAMPLES_WIDTH, format_count(actor->samples).text, ID_WIDTH,
                thread->pid);
    const char *name = thread_name(query->profile, thread);
    if (actor->is_process) {
        print_line_as(report, HEADING, "%*s  %s", ID_WIDTH, "all", name);
        return;
    }
    if (profile_has_times(query->profile))
        fprintf(report->out, "%*u", ID_WIDTH, thread->tid);
    fputs(nested ? "    " : "  ", report->out);
    print_column(report, name, nested ? NAME_WIDTH - 2 : NAME_WIDTH);
    print_line_as(report, PLAIN, "  %s", name_text(&query->names, actor->hottest));
}

static void print_unsampled(const struct report *report, int blank_width)
{
    if (!report->query->gaps.total_ns)
        return;
    print_share(report, report->query->gaps.total_ns);
    print_weight(report, report->query->gaps.total_ns);
    fprintf(report->out, "%*s  [unsampled]\n", blank_width, "");
}

void report_threads(const struct report *report)
{
    SCOPED(vector_guard) struct actors actors = { 0 };
    query_actors(report->query, &actors);
    print_as(report, HEADING, "%*s%*s", SHARE_WIDTH, "Share", WEIGHT_WIDTH, weight_heading(report));
    if (profile_has_times(report->query->profile))
        print_as(report, HEADING, "%*s%*s%*s", SAMPLES_WIDTH,
                 profile_is_trace(report->query->profile) ? "Calls" : "Samples", ID_WIDTH, "PID",
                 ID_WIDTH, "TID");
    print_line_as(report, HEADING, "  %-*s  Hottest function", NAME_WIDTH, "Name");
    size_t shown = 0;
    vector_for_each (actor, &actors) {
        if (is_past_limit(report, shown) ||
            share_of(actor->weight, report->query->weight) < report->least_share)
            continue;
        print_actor(report, actor, actors.items[0].is_process);
        shown++;
    }
    print_unsampled(report, SAMPLES_WIDTH + 2 * ID_WIDTH);
    print_left_out(report, shown, actors.count, "row");
}

static void report_groups(const struct report *report, enum grouping grouping)
{
    const struct profile *profile = report->query->profile;
    SCOPED(vector_guard) struct actors groups = { 0 };
    query_groups(report->query, grouping, &groups);
    bool has_pids = grouping == GROUP_BY_PROCESS && profile_has_times(profile);
    int id_width = has_pids ? ID_WIDTH : 0;
    int name_width = grouping == GROUP_BY_PROCESS ? NAME_WIDTH : CGROUP_WIDTH;
    // A name is for typing into a filter, so it is cut only to fit a terminal.
    vector_for_each (group, &groups)
        if (!report->width)
            name_width = MAX(name_width, (int)strlen(group_name(profile, grouping, group)));
    print_line_as(report, HEADING, "%*s%*s%*s  %-*s  Hottest function", SHARE_WIDTH, "Share",
                  WEIGHT_WIDTH, weight_heading(report), id_width, has_pids ? "PID" : "", name_width,
                  grouping == GROUP_BY_PROCESS ? "Process" : "Cgroup");
    size_t shown = 0;
    vector_for_each (group, &groups) {
        if (is_past_limit(report, shown) ||
            share_of(group->weight, report->query->weight) < report->least_share)
            break;
        print_share(report, group->weight);
        print_weight(report, group->weight);
        if (has_pids)
            fprintf(report->out, "%*u", ID_WIDTH, profile->threads.items[group->thread].pid);
        fputs("  ", report->out);
        print_column(report, group_name(profile, grouping, group), name_width);
        print_line_as(report, PLAIN, "  %s", name_text(&report->query->names, group->hottest));
        shown++;
    }
    print_unsampled(report, id_width);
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
