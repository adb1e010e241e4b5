// Markers: a row a name, and under it the longest few.
#include "profile/query/tables/markers.h"
#include "base/text.h"
#include "report/json_table.h"
#include "report/table.h"

enum {
    LONGEST_SHOWN = 3
};

#define ROW_FORMAT "%9s%9s%9s%9s%9s%9s%9s  %-*s"

static void print_detail(const struct report *report, const struct profile_marker *marker)
{
    const struct profile *profile = report->query->profile;
    if (marker->detail)
        print_as(report, FAINT, "  %s", profile_string(profile, marker->detail));
    if (marker->thread != NO_THREAD && profile->threads.count > 1) {
        const struct profile_thread *thread = &profile->threads.items[marker->thread];
        print_as(report, FAINT, "  (%s %u)", thread_name(profile, thread), thread->tid);
    }
    fputc('\n', report->out);
}

/** Nothing for instants. */
static struct short_text format_length(const struct marker_group *group, uint64_t length)
{
    return group->total_ns ? format_duration(length) : (struct short_text){ "" };
}

static void print_group(const struct report *report, const struct marker_group *group, int width)
{
    const char *name = profile_string(report->query->profile, group->name);
    print_as(report, PLAIN, ROW_FORMAT, format_count(group->count).text,
             format_duration(group->first_start).text, format_duration(group->last_end).text,
             format_length(group, group->total_ns).text,
             format_length(group, marker_group_percentile(group, 50)).text,
             format_length(group, marker_group_percentile(group, 99)).text,
             format_length(group, marker_group_percentile(group, 100)).text, width, name);
    if (group->count == 1) {
        print_detail(report, group->markers);
        return;
    }
    fputc('\n', report->out);
    size_t shown = report->least_share > 0 ? report->row_limit ?: LONGEST_SHOWN : group->count;
    if (group->markers->thread == NO_THREAD && !group->markers->detail)
        return;
    for (size_t i = 0; i < MIN(shown, group->count); i++) {
        const struct profile_marker *marker = &group->markers[i];
        print_as(report, FAINT, ROW_FORMAT, "", format_duration(marker->start).text,
                 format_length(group, marker->end).text, "", "", "",
                 format_length(group, marker_length(marker)).text, width, name);
        print_detail(report, marker);
    }
}

static void write_marker(yajl_gen json, const struct profile *profile,
                         const struct profile_marker *marker)
{
    yajl_gen_map_open(json);
    json_put_count(json, "start", marker->start);
    json_put_count(json, "end", marker->end);
    json_put_text(json, "detail", profile_string(profile, marker->detail));
    if (marker->thread != NO_THREAD)
        json_put_count(json, "tid", profile->threads.items[marker->thread].tid);
    yajl_gen_map_close(json);
}

static void write_groups(const struct report *report, const struct marker_groups *groups)
{
    const struct profile *profile = report->query->profile;
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    vector_for_each (group, groups) {
        json_row_begin(&table);
        json_put_text(table.json, "marker", profile_string(profile, group->name));
        json_put_count(table.json, "count", group->count);
        json_put_count(table.json, "start", group->first_start);
        json_put_count(table.json, "end", group->last_end);
        json_put_count(table.json, "total", group->total_ns);
        json_put_count(table.json, "median", marker_group_percentile(group, 50));
        json_put_count(table.json, "p99", marker_group_percentile(group, 99));
        json_put_count(table.json, "longest", marker_group_percentile(group, 100));
        json_text(table.json, "spans");
        yajl_gen_array_open(table.json);
        for (size_t i = 0; i < group->count && !is_past_limit(report, i); i++)
            write_marker(table.json, profile, &group->markers[i]);
        yajl_gen_array_close(table.json);
        json_row_end(&table);
    }
}

void report_markers(const struct report *report)
{
    const struct query *query = report->query;
    SCOPED(marker_groups_deinit) struct marker_groups groups;
    marker_groups_init(&groups, query, query->time);
    if (report->json) {
        write_groups(report, &groups);
        return;
    }
    if (!groups.count) {
        print_line_as(report, PLAIN, "There are no %smarkers.",
                      filter_keeps_all(query->filter) ? "" : "such ");
        return;
    }
    size_t width = strlen("Marker");
    vector_for_each (group, &groups)
        width = MAX(width, text_width(profile_string(query->profile, group->name)));
    width = name_column_width(report, width, 0);
    print_line_as(report, HEADING, ROW_FORMAT "  Detail", "Count", "Start", "End", "Total",
                  "Median", "p99", "Longest", (int)width, "Marker");
    vector_for_each (group, &groups)
        print_group(report, group, (int)width);
}
