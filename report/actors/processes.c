// Processes by their weight, each with its command line and its lifetime.
#include "profile/query/commands/brief.h"
#include "report/actors/rows.h"
#include "report/table.h"

enum {
    HOTTEST_WIDTH = 24
};

struct process_row {
    struct actor work;
    const struct lifetime *lifetime;
    const struct invocation *last;
};

struct process_rows {
    VECTOR_FIELDS(struct process_row);
};

static int compare_process_rows(const void *left, const void *right)
{
    const struct process_row *a = left, *b = right;
    struct time_range of_a = a->lifetime->time, of_b = b->lifetime->time;
    return COMPARE(b->work.weight, a->work.weight)
               ?: COMPARE(of_b.to - of_b.from, of_a.to - of_a.from)
               ?: COMPARE(a->lifetime, b->lifetime);
}

static void list_processes(struct query *query, const struct commands *commands,
                           struct process_rows *ret)
{
    SCOPED(free_guard) struct actor *work = xcalloc(commands->processes.count + 1, sizeof *work);
    SCOPED(vector_guard) struct actors groups = { 0 };
    query_groups(query, GROUP_BY_PROCESS, &groups);
    vector_for_each (group, &groups)
        work[commands->process_of_thread.items[group->thread]] = *group;
    SCOPED(free_guard) bool *is_kept = xcalloc(commands->processes.count + 1, sizeof *is_kept);
    vector_for_each (invocation, &commands->invocations)
        is_kept[commands->process_of_thread.items[invocation->thread]] |= invocation->is_kept;
    for (size_t id = 0; id < commands->processes.count; id++) {
        const struct lifetime *lifetime = &commands->processes.items[id];
        if (is_kept[id])
            vector_push(ret, { work[id], lifetime, &commands->invocations.items[lifetime->last] });
    }
    vector_sort(ret, compare_process_rows);
}

static void write_process(struct json_table *table, const struct process_row *row)
{
    const struct query *query = table->report->query;
    const struct profile_thread *thread = &query->profile->threads.items[row->last->thread];
    const struct profile_process *process = process_of_invocation(query->profile, row->last);
    json_row_begin(table);
    json_put_count(table->json, "pid", thread->pid);
    json_put_count(table->json, "parent", process->parent_pid);
    json_put_text(table->json, "name", thread_name(query->profile, thread));
    SCOPED(words_deinit) struct words words;
    words_init(&words, query->profile, row->last);
    json_text(table->json, "command");
    yajl_gen_array_open(table->json);
    vector_for_each (word, &words)
        json_text(table->json, *word);
    yajl_gen_array_close(table->json);
    json_put_count(table->json, "start", row->lifetime->time.from);
    json_put_count(table->json, "end", row->lifetime->time.to);
    json_put_bool(table->json, "ended", process->end);
    json_put_work(table, &row->work);
    json_row_end(table);
}

/** A narrower terminal gets no parents and no hottest functions. */
static bool is_wide(const struct report *report)
{
    return room_after(report, 0) >= USUAL_WIDTH;
}

/** Returns their width. */
static int print_lifetime_cells(const struct report *report, enum emphasis emphasis,
                                const char *start, const char *end, const char *parent,
                                const char *pid)
{
    if (!profile_has_times(report->query->profile))
        return 0;
    int parent_width = is_wide(report) ? TIME_WIDTH : 0;
    print_as(report, emphasis, "%*s%*s%*s%*s", TIME_WIDTH, start, TIME_WIDTH, end, parent_width,
             parent_width ? parent : "", COUNT_WIDTH, pid);
    return 2 * TIME_WIDTH + parent_width + COUNT_WIDTH;
}

static void print_lifetime(const struct report *report, const struct process_row *row)
{
    const struct query *query = report->query;
    const struct profile_process *process = process_of_invocation(query->profile, row->last);
    uint32_t pid = query->profile->threads.items[row->last->thread].pid;
    print_lifetime_cells(
        report, PLAIN, format_duration(row->lifetime->time.from).text,
        process->end ? format_duration(row->lifetime->time.to).text : ".",
        process->parent_pid ? column_cell(COLUMN_PID, query, process->parent_pid).text.text : ".",
        column_cell(COLUMN_PID, query, pid).text.text);
}

static void print_processes(const struct report *report, const struct commands *commands,
                            const struct process_rows *rows)
{
    print_headings(report, weight_alone);
    int numbers = layout_text_width(weight_alone) +
                  print_lifetime_cells(report, HEADING, "Start", "End", "Parent", "PID");
    size_t others = (size_t)numbers + 2 + (report->width && is_wide(report) ? HOTTEST_WIDTH : 0);
    SCOPED(briefer_deinit) struct briefer briefer;
    briefer_init(&briefer, report->query, commands);
    VECTOR(char *) texts = { 0 };
    size_t width = strlen("Command");
    vector_for_each (row, rows) {
        vector_push(&texts, brief_command(&briefer, row->last, room_for_command(report, others)));
        width = MAX(width, MIN(text_width(vector_last(&texts)), room_after(report, others)));
    }
    print_line_as(report, HEADING, "  %-*s%s", is_wide(report) ? (int)width : 0, "Command",
                  is_wide(report) ? "  Hottest function" : "");

    for (size_t i = 0; i < texts.count; i++) {
        const struct process_row *row = &rows->items[i];
        print_figures(report, weight_alone, (struct figures){ .weights.total = row->work.weight });
        print_lifetime(report, row);
        fprintf(report->out, "  %s", texts.items[i]);
        if (!is_wide(report) || !row->work.hottest) {
            fputc('\n', report->out);
            continue;
        }
        fprintf(report->out, "%*s", (int)(width - MIN(width, text_width(texts.items[i]))), "");
        print_last_column(report, PLAIN, name_text(&report->query->names, row->work.hottest),
                          (size_t)numbers + 2 + width);
    }
    vector_free_all(&texts);
    print_unsampled(report, numbers);
}

void report_processes(const struct report *report)
{
    SCOPED(commands_deinit) struct commands commands;
    commands_init(&commands, report->query, report->query->time);
    SCOPED(vector_guard) struct process_rows rows = { 0 };
    list_processes(report->query, &commands, &rows);
    size_t all = rows.count;
    for (rows.count = 0; rows.count < all; rows.count++)
        if (!gets_row(report, rows.items[rows.count].work.weight, rows.count))
            break;
    if (!report->json) {
        print_processes(report, &commands, &rows);
        print_left_out(report, rows.count, all, "row");
        return;
    }
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    vector_for_each (row, &rows)
        write_process(&table, row);
}
