#include "report/folded.h"

#include <ctype.h>

#include "report/report.h"

void print_folded_stack(FILE *out, const struct query *query, const struct folded_stack *stack)
{
    SCOPED(vector_guard) struct u32_vector names = { 0 };
    paths_list_names(&query->paths, stack->path, &names);
    fputs(name_text(&query->names, stack->thread), out);
    for (bool is_first = !stack->thread; names.count; is_first = false) {
        if (!is_first)
            fputc_unlocked(';', out);
        fputs_unlocked(name_text(&query->names, names.items[--names.count]), out);
    }
}

static bool ends_in_number(const char *name)
{
    const char *blank = strrchr(name, ' ');
    return blank && isdigit((unsigned char)blank[1]) && !blank[strspn(blank, " .0123456789")];
}

static void print_lines(const struct report *report, bool closes_numbers)
{
    const struct query *query = report->query;
    SCOPED(vector_guard) struct folded_stacks stacks = { 0 };
    query_folded(report->query, &stacks);
    uint64_t all = folded_weight(&stacks);
    vector_for_each (stack, &stacks) {
        if (!stack->count || share_of(stack->weight, all) < report->least_share)
            continue;
        print_folded_stack(report->out, query, stack);
        const char *leaf = name_text(&query->names, query->paths.items[stack->path].name);
        if (fprintf(report->out, "%s %s\n", closes_numbers && ends_in_number(leaf) ? ";" : "",
                    format_exact_count(&query->measure, stack->count).text) < 0)
            return;
    }
}

void report_folded(const struct report *report)
{
    print_lines(report, false);
}

void report_folded_unambiguously(const struct report *report)
{
    print_lines(report, true);
}
