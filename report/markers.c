// Markers: a row a name, and under it the longest few.
#include "profile/query/markers.h"
#include "base/text.h"
#include "report/table.h"

enum {
    LONGEST_SHOWN = 3
};

static void print_detail(const struct report *report, const struct profile_marker *marker)
{
    print_line_as(report, FAINT, "%s%s", marker->detail ? "  " : "",
                  profile_string(report->query->profile, marker->detail));
}

static void print_marker(const struct report *report, const struct profile_marker *marker,
                         const char *name, int width)
{
    print_as(report, FAINT, "%*s%10s%10s%10s%10s%10s  %-*s", 7, "",
             format_duration(marker->start).text, format_duration(marker->end).text, "", "",
             format_duration(marker_length(marker)).text, width, name);
    print_detail(report, marker);
}

static void print_group(const struct report *report, const struct marker_group *group, int width)
{
    const struct profile_marker *longest = group->markers;
    const char *name = profile_string(report->query->profile, group->name);
    uint64_t end = 0;
    for (size_t i = 0; i < group->count; i++)
        end = MAX(end, group->markers[i].end);
    print_as(report, PLAIN, "%7s%10s%10s%10s%10s%10s  %-*s", format_count(group->count).text,
             format_duration(group->first_start).text, format_duration(end).text,
             format_duration(group->total_ns).text,
             format_duration(marker_length(&group->markers[group->count / 2])).text,
             format_duration(marker_length(longest)).text, width, name);
    if (group->count == 1 || !longest->detail) {
        print_detail(report, longest);
        return;
    }
    fputc('\n', report->out);
    size_t shown = report->least_share > 0 ? MIN(group->count, LONGEST_SHOWN) : group->count;
    for (size_t i = 0; i < shown; i++)
        print_marker(report, &group->markers[i], name, width);
}

void report_markers(const struct report *report)
{
    SCOPED(marker_groups_deinit) struct marker_groups groups;
    marker_groups_init(&groups, report->query, report->query->time);
    if (!groups.count) {
        print_line_as(report, PLAIN, "There are no markers.");
        return;
    }
    size_t width = strlen("Marker");
    vector_for_each (group, &groups)
        width = MAX(width, text_width(profile_string(report->query->profile, group->name)));
    width = name_column_width(report, width, 0);
    print_line_as(report, HEADING, "%7s%10s%10s%10s%10s%10s  %-*s  Detail", "Count", "Start", "End",
                  "Total", "Median", "Longest", (int)width, "Marker");
    vector_for_each (group, &groups)
        print_group(report, group, (int)width);
}
