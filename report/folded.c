#include "report/folded.h"

#include <ctype.h>

#include "base/alloc.h"
#include "report/report.h"

static char *spell(name_id name, void *names)
{
    return xasprintf(";%s", name_text(names, name));
}

struct path_texts folded_texts(struct query *query)
{
    return (struct path_texts){ &query->paths, spell, .context = &query->names };
}

void print_folded_stack(FILE *out, struct path_texts *texts, const struct folded_stack *stack)
{
    struct text_part text = path_text(texts, stack->path);
    size_t skipped = stack->thread ? 0 : strlen(";");
    fputs_unlocked(name_text(texts->context, stack->thread), out);
    fwrite_unlocked(text.start + skipped, 1, text.length - skipped, out);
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
    SCOPED(path_texts_deinit) struct path_texts texts = folded_texts(report->query);
    uint64_t all = folded_weight(&stacks);
    vector_for_each (stack, &stacks) {
        if (!stack->count || share_of(stack->weight, all) < report->least_share)
            continue;
        print_folded_stack(report->out, &texts, stack);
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
