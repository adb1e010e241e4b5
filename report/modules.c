// The time in each binary.
#include "profile/query/code/modules.h"
#include "base/text.h"
#include "report/json_table.h"
#include "report/table.h"

static const struct layout layout = { { COLUMN_SELF_SHARE, COLUMN_SELF_WEIGHT, COLUMN_TOTAL_SHARE,
                                        COLUMN_TOTAL_WEIGHT } };

static void write_modules(const struct report *report, const struct hot_modules *modules)
{
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    vector_for_each (module, modules) {
        json_row_begin(&table);
        json_put_text(table.json, "module", module->name);
        json_put_text(table.json, "path", module->path);
        json_put_weight(&table, "self", module->weights.self);
        json_put_weight(&table, "total", module->weights.total);
        json_row_end(&table);
    }
}

static void print_modules(const struct report *report, const struct hot_modules *modules)
{
    size_t widest = strlen("Module");
    vector_for_each (module, modules)
        widest = MAX(widest, text_width(module->name));
    size_t width = name_column_width(report, widest, (size_t)layout_text_width(layout) + 4);
    print_headings(report, layout);
    print_line_as(report, HEADING, "  %-*s  Folder", (int)width, "Module");
    vector_for_each (module, modules) {
        print_figures(report, layout, (struct figures){ .weights = module->weights });
        fputs("  ", report->out);
        if (module->name == module->path) {
            print_line_as(report, PLAIN, "%s", module->name);
            continue;
        }
        print_column(report, module->name, width);
        SCOPED(free_guard)
        char *folder = xstrndup(module->path, (size_t)(module->name - module->path));
        print_last_column(report, FAINT, folder, (size_t)layout_text_width(layout) + 2 + width);
    }
}

void report_modules(const struct report *report)
{
    SCOPED(vector_guard) struct hot_modules modules = { 0 };
    query_modules(report->query, report->order, &modules);
    size_t all = modules.count;
    keep_shown_rows(report, &modules);
    if (report->json) {
        write_modules(report, &modules);
        return;
    }
    print_modules(report, &modules);
    print_left_out(report, modules.count, all, "module");
}
