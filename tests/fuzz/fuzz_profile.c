// A stored profile, and every view of it.
#include <sys/mman.h>

#include "profile/file/reader.h"
#include "profile/file/writer.h"
#include "profile/query/lookup.h"
#include "report/diff.h"
#include "report/export/export.h"
#include "report/info.h"
#include "report/table.h"
#include "tests/fuzz/targets.h"

static FILE *nowhere(void)
{
    static FILE *file;
    return file = file ?: fopen("/dev/null", "we");
}

static void print_views(struct query *query)
{
    static void (*const views[])(const struct report *) = {
        report_flat,    report_tree,    report_callers,   report_lines,    report_modules,
        report_threads, report_markers, report_processes, report_commands,
    };
    struct report report = report_to(nowhere(), query);
    report.least_share = 0.005;
    report.width = 80;
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(query->profile, query->measure.id);
    report_header(&report, &counts);
    for (size_t i = 0; i < ARRAY_SIZE(views); i++)
        views[i](&report);
    report.row_limit = 100;
    if (query_has_call_counts(query))
        report_sequence(&report);
}

static void print_diff(struct query *old, struct query *new)
{
    SCOPED(diff_deinit) struct diff diff;
    diff_init(&diff, old, new, false);
    struct report report = report_to(nowhere(), new);
    report_diff(&report, &diff, "old", "new");
    report_diff_json(&report, &diff);
}

static void export(struct profile *profile, const struct filter *filter,
                   const struct export_format *format)
{
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ .folded = format->is_folded });
    query_run(&query, filter);
    format->write(&(struct export_job){ .out = nowhere(), .query = &query });
}

void show_all(struct profile *profile, unsigned choice)
{
    report_info(nowhere(), profile, 1);
    report_info_json(nowhere(), profile, 1);
    struct filter filter = {
        .wall = profile_has_wall_time(profile) && choice & 1,
        .collapse_recursion = choice & 2,
        .no_inline = choice & 4,
        .time.from = choice % 5 == 0 ? profile->facts.wall_ns / 2 : 0,
        .longer_than = choice % 7 == 0,
        .shape = { .mine = choice % 3 == 0, .depth = choice % 11 < 3 ? choice % 11 : 0 },
    };
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    if (failed(check_filter(profile, &filter)))
        return;
    query_run(&query, &filter);
    if (!query.samples) {
        failed(query_explain_emptiness(&query));
        return;
    }
    print_views(&query);
    for (const struct export_format *const *format = export_formats; *format; format++)
        export(profile, &filter, *format);
    SCOPED(query_deinit) struct query whole;
    query_init(&whole, profile, (struct name_style){ 0 });
    query_run(&whole, &(struct filter){ .wall = filter.wall });
    print_diff(&query, &whole);
}

void fuzz_profile(struct span input)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    if (!failed(profile_load(file_with(input), &profile, NULL)))
        show_all(profile, input.size);
}

void require_round_trip(const struct profile *profile)
{
    SCOPED(fd_guard) int fd = memfd_create("profile", MFD_CLOEXEC);
    SCOPED(free_guard) char *path = xasprintf("/proc/self/fd/%d", fd);
    SCOPED(profile_guard) struct profile *loaded = NULL;
    REQUIRE(!profile_save(profile, path) && !profile_load(path, &loaded, NULL));
    REQUIRE(loaded->samples.count == profile->samples.count &&
            loaded->markers.count == profile->markers.count);
}
