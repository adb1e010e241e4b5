// The commands of a build or a script, summed by program, and when they ran.
#include "profile/query/commands/brief.h"
#include "profile/query/commands/solos.h"
#include "profile/query/tables/histogram.h"
#include "report/actors/rows.h"
#include "report/table.h"

enum {
    PROGRAM_WIDTH = 16,
    LISTED_SOLOS = 5
};

static void print_time(const struct report *report, uint64_t ns)
{
    print_as(report, PLAIN, "%*s", TIME_WIDTH, format_duration(ns).text);
}

static void write_program(struct json_table *table, const struct program *program,
                          const struct solos *solos)
{
    const struct query *query = table->report->query;
    json_row_begin(table);
    json_put_text(table->json, "program", name_text(&query->names, program->name));
    json_put_count(table->json, "count", program->count);
    json_put_weight(table, "total", program->weight);
    json_put_count(table->json, "longest", program->longest_ns);
    json_text(table->json, "alone");
    yajl_gen_array_open(table->json);
    vector_for_each (solo, solos) {
        if (solo->invocation->program != program->name)
            continue;
        yajl_gen_map_open(table->json);
        json_put_count(table->json, "pid",
                       query->profile->threads.items[solo->invocation->thread].pid);
        json_put_count(table->json, "start", solo->time.from);
        json_put_count(table->json, "end", solo->time.to);
        yajl_gen_map_close(table->json);
    }
    yajl_gen_array_close(table->json);
    json_row_end(table);
}

/** For each bin: how many ran at once, on average. */
static void print_chart(const struct report *report, const struct histogram *chart, size_t row)
{
    static const char marks[] = ".123456789+";
    const uint64_t *bins = histogram_row(chart, row);
    size_t count = chart->bin_count;
    while (count && !bins[count - 1])
        count--;
    for (size_t bin = 0; bin < count; bin++) {
        struct time_range slice = histogram_slice(chart, bin);
        double at_once = share_of(bins[bin], slice.to - slice.from) + 0.5;
        fputc(bins[bin] ? marks[(size_t)MIN(at_once, sizeof marks - 2)] : ' ', report->out);
    }
    fputc('\n', report->out);
}

static int compare_solos(const void *left, const void *right)
{
    struct time_range a = ((const struct solo *)left)->time, b = ((const struct solo *)right)->time;
    return COMPARE(b.to - b.from, a.to - a.from) ?: COMPARE(a.from, b.from);
}

static void print_solos(const struct report *report, const struct commands *commands,
                        struct solos *solos, uint64_t whole_ns)
{
    uint64_t alone_ns = 0;
    vector_for_each (solo, solos)
        alone_ns += solo->time.to - solo->time.from;
    fputc('\n', report->out);
    print_line_as(report, PLAIN, "For %s (%s), only one command ran. The longest stretches:",
                  format_duration(alone_ns).text, format_percent(alone_ns, whole_ns).text);
    print_line_as(report, HEADING, "%*s%*s%*s  Command", TIME_WIDTH, "Length", TIME_WIDTH, "Start",
                  TIME_WIDTH, "End");
    SCOPED(briefer_deinit) struct briefer briefer;
    briefer_init(&briefer, report->query, commands);
    vector_sort(solos, compare_solos);
    for (size_t i = 0; i < MIN(solos->count, LISTED_SOLOS); i++) {
        const struct solo *solo = &solos->items[i];
        print_time(report, solo->time.to - solo->time.from);
        print_time(report, solo->time.from);
        print_time(report, solo->time.to);
        SCOPED(free_guard)
        char *text =
            brief_command(&briefer, solo->invocation, room_for_command(report, 3 * TIME_WIDTH + 2));
        fprintf(report->out, "  %s\n", text);
    }
}

static void print_programs(const struct report *report, const struct commands *commands,
                           size_t shown, struct solos *solos)
{
    const struct query *query = report->query;
    int numbers = layout_text_width(weight_alone) + COUNT_WIDTH + TIME_WIDTH;
    size_t width = 0;
    for (size_t i = 0; i < shown; i++)
        width = MAX(width, strlen(name_text(&query->names, commands->programs.items[i].name)));
    width = MAX(report->width ? MIN(width, PROGRAM_WIDTH) : width, strlen("[one alone]"));
    struct time_range time = { query->time.from, recording_end(query->profile) };
    time.to = MAX(MIN(time.to, query->time.to ?: UINT64_MAX), time.from + 1);
    struct histogram chart = { 0 };
    histogram_reset(&chart, time, room_after(report, (size_t)numbers + width + 4),
                    commands->programs.count + 1);
    chart_commands(commands, solos, &chart, 0);

    print_headings(report, weight_alone);
    print_line_as(report, HEADING, "%*s%*s  %-*s  At once, %s..%s", COUNT_WIDTH, "Runs", TIME_WIDTH,
                  "Longest", (int)width, "Program", format_duration(time.from).text,
                  format_duration(time.to).text);
    for (size_t i = 0; i < shown; i++) {
        const struct program *program = &commands->programs.items[i];
        print_figures(report, weight_alone, (struct figures){ .weights.total = program->weight });
        print_as(report, PLAIN, "%*s", COUNT_WIDTH, format_count(program->count).text);
        print_time(report, program->longest_ns);
        fputs("  ", report->out);
        print_column(report, name_text(&query->names, program->name), width);
        fputs("  ", report->out);
        print_chart(report, &chart, 1 + i);
    }
    print_unsampled(report, numbers);
    print_left_out(report, shown, commands->programs.count, "program");
    if (solos->count) {
        print_as(report, WARM, "%*s  %-*s  ", numbers, "", (int)width, "[one alone]");
        print_chart(report, &chart, 0);
        print_solos(report, commands, solos, time.to - time.from);
    }
    vector_deinit(&chart.bins);
}

void report_commands(const struct report *report)
{
    SCOPED(commands_deinit) struct commands commands;
    commands_init(&commands, report->query, report->query->time);
    SCOPED(vector_guard) struct solos solos = { 0 };
    find_solos(&commands, report->query, &solos);
    size_t shown = 0;
    while (shown < commands.programs.count &&
           gets_row(report, commands.programs.items[shown].weight, shown))
        shown++;
    if (!report->json) {
        print_programs(report, &commands, shown, &solos);
        return;
    }
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    for (size_t i = 0; i < shown; i++)
        write_program(&table, &commands.programs.items[i], &solos);
}
