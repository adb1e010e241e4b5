// A function's source: its own file first, then each function that was inlined into it.
#include "profile/query/code/listing.h"

enum {
    TAB_WIDTH = 4
};

/** The lines of one function in one file. */
struct section {
    const struct annotated_line *lines;
    size_t count;
    bool is_inlined;
    uint64_t weight;
};

static char *expand_tabs(const char *line)
{
    char *text = xmalloc(strlen(line) * TAB_WIDTH + 1);
    size_t length = 0;
    for (; *line; line++) {
        do
            text[length++] = (char)(*line == '\t' ? ' ' : *line);
        while (*line == '\t' && length % TAB_WIDTH);
    }
    text[length] = '\0';
    return text;
}

static struct listing_row *add_line(struct listing *listing, const struct section *section,
                                    uint32_t number, const char *text)
{
    struct listing_row *row = listing_add(listing, ROW_CODE, expand_tabs(text));
    row->key =
        ((uint64_t)section->lines->name << 32 ^ (uint64_t)section->lines->file << 24) + number;
    if (number)
        snprintf(row->margin.text, sizeof row->margin.text, "%u", number);
    return row;
}

static struct error *load_text(const struct query *query, const struct section *section,
                               const struct code_access *access, struct source_text *ret)
{
    const struct annotated_line *last = &section->lines[section->count - 1];
    if (!last->file)
        return error_advise(error_create("no line table covers this code"),
                            "Build it with -g, or install its debug files.");
    struct error *error =
        source_text_load(query->profile, last->file, last->module, &access->sources, ret);
    if (!error && last->line > ret->lines.count)
        return error_create("%s has changed: it has no line %u",
                            profile_string(query->profile, last->file), last->line);
    return error;
}

static void add_section(struct listing *listing, const struct query *query,
                        const struct section *section, const struct code_access *access,
                        size_t context)
{
    const struct annotated_line *line = section->lines, *end = line + section->count;
    listing_add(listing, ROW_HEADING,
                xasprintf("%s%s%s%s", name_text(&query->names, line->name),
                          section->is_inlined ? " (inlined)" : "", line->file ? " in " : "",
                          profile_string(query->profile, line->file)));
    SCOPED(source_text_deinit) struct source_text text = { 0 };
    struct error *error = load_text(query, section, access, &text);
    bool has_text = !error;
    if (error)
        listing_add_error(listing, error);
    for (; line < end && (!has_text || !line->line); line++)
        add_line(listing, section, line->line, line->line ? "" : "(no line)")->weights =
            line->weights;
    if (line == end)
        return;

    size_t first_row = listing->count;
    size_t last = MIN(end[-1].line + context, text.lines.count);
    for (size_t number = line->line - MIN(context, line->line - 1); number <= last; number++) {
        struct listing_row *row =
            add_line(listing, section, (uint32_t)number, text.lines.items[number - 1]);
        if (line < end && line->line == number)
            row->weights = line++->weights;
    }
    listing_trim(listing, first_row, context);
}

static int compare_sections(const void *left, const void *right)
{
    const struct section *a = left, *b = right;
    if (a->is_inlined != b->is_inlined)
        return COMPARE(a->is_inlined, b->is_inlined);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->lines, b->lines);
}

void listing_add_source(struct listing *listing, const struct query *query,
                        const struct annotation *annotation, const struct code_access *access,
                        size_t context)
{
    SCOPED(vector_guard) VECTOR(struct section) sections = { 0 };
    vector_for_each (line, &annotation->lines) {
        if (!sections.count || line->name != line[-1].name || line->file != line[-1].file)
            vector_push(&sections, { .lines = line, .is_inlined = line->name != annotation->name });
        vector_last(&sections).count++;
        vector_last(&sections).weight += line->weights.total;
    }
    vector_sort(&sections, compare_sections);
    vector_for_each (section, &sections)
        add_section(listing, query, section, access,
                    section->is_inlined ? MIN(context, 2) : context);
}
