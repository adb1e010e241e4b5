// One function's source lines and instructions.
#include "report/table.h"

enum {
    SOURCE_CONTEXT = 5,
    ASSEMBLY_CONTEXT = 4,
    ALL_CONTEXT = 1000,
    REMARK_COLUMN = 44
};

static const struct layout layout = { { COLUMN_SELF_SHARE, COLUMN_TOTAL_SHARE } };

static void print_code(const struct report *report, const struct listing_row *row, int margin_width)
{
    if (row->weights.total)
        print_figures(report, layout, (struct figures){ .weights = row->weights });
    else
        fprintf(report->out, "%*s", layout_text_width(layout), "");
    print_as(report, FAINT, "  %*s", margin_width, row->margin.text);
    if (*row->text || *row->remark)
        print_as(report, row->kind == ROW_GAP ? FAINT : PLAIN, "  %-*s",
                 *row->remark ? REMARK_COLUMN : 0, row->text);
    print_line_as(report, FAINT, "%s%s", *row->remark ? " # " : "", row->remark);
}

static void print_listing(const struct report *report, const struct listing *listing)
{
    int margin_width = (int)listing_margin_width(listing);
    vector_for_each (row, listing) {
        if (row->kind == ROW_HEADING) {
            fputc('\n', report->out);
            print_headings(report, layout);
            print_line_as(report, HEADING, "  %s", row->text);
        } else if (row->kind == ROW_MESSAGE) {
            print_line_as(report, WARM, "%*s  %s", layout_text_width(layout), "", row->text);
        } else {
            print_code(report, row, margin_width);
        }
    }
}

void report_annotation(const struct report *report, name_id name, const struct code_access *access)
{
    struct query *query = report->query;
    SCOPED(annotation_deinit) struct annotation annotation;
    annotation_init(&annotation, query, name);
    print_line_as(report, PLAIN, "%s is on the stack for %s (%s).", name_text(&query->names, name),
                  format_weight(&query->measure, annotation.total).text,
                  format_percent(annotation.total, query->weight).text);

    bool all = report->least_share <= 0;
    SCOPED(listing_deinit) struct listing source = { 0 };
    listing_add_source(&source, query, &annotation, access,
                       all ? 4 * SOURCE_CONTEXT : SOURCE_CONTEXT);
    print_listing(report, &source);
    SCOPED(listing_deinit) struct listing assembly = { 0 };
    listing_add_assembly(&assembly, query, &annotation, access,
                         all ? ALL_CONTEXT : ASSEMBLY_CONTEXT);
    print_listing(report, &assembly);
}
