#include "report/folded.h"

#include "profile/query/counts.h"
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

void report_folded(const struct report *report)
{
    SCOPED(vector_guard) struct folded_stacks stacks = { 0 };
    query_folded(report->query, &stacks);
    uint64_t all = folded_sum(&stacks);
    vector_for_each (stack, &stacks) {
        if (share_of(stack->count, all) < report->least_share)
            continue;
        print_folded_stack(report->out, report->query, stack);
        if (fprintf(report->out, " %s\n",
                    format_exact_count(report->query->profile, stack->count).text) < 0)
            return;
    }
}
