// A profile as a flame graph, coloured as on the page.
#include "base/hash.h"
#include "profile/query/quality.h"
#include "report/export/export.h"
#include "report/header.h"
#include "report/page/flame.h"
#include "report/page/tones.h"

struct picture {
    const struct query *query;
    struct tones tones;
};

static struct colour colour_of(const struct tone *tone)
{
    return (struct colour){ tone->hue, tone->saturation, 79 };
}

static struct box box_of(path_id path, const void *context)
{
    const struct picture *picture = context;
    const struct query *query = picture->query;
    name_id name = query->paths.items[path].name;
    struct colour colour = colour_of(&picture->tones.all[tone_of(&picture->tones, name)]);
    // Neighbours differ a little.
    colour.hue += (double)(hash_u64(name) % 15) - 7;
    colour.lightness += (double)(hash_u64(name) % 7) - 3;
    uint64_t total = query_weights(query, path).total;

    char *figures = xstrdup(format_weight(&query->measure, total).text);
    if (query->measure.unit == UNIT_EVENTS)
        text_append(&figures, " ", "%s", query->measure.unit_name);
    text_append(&figures, ", ", "%s", format_percent(total, query->weight).text);
    uint64_t calls = query_calls(query, path).calls;
    if (calls)
        text_append(&figures, ", ", "%s call%s", format_count(calls).text, plural(calls));
    return (struct box){ .colour = colour, .figures = figures };
}

static void add_captions(struct flame *flame, const struct query *query)
{
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(query->profile, query->measure.id);
    vector_push(&flame->captions, describe_samples(query->profile, &counts));
    SCOPED(free_guard) char *filter = filter_describe(query->filter);
    if (*filter)
        vector_push(&flame->captions, xasprintf("Filter: %s", filter));
    if (query->filter->wall)
        vector_push(&flame->captions, xstrdup("Widths are wall time, summed over the threads."));
    SCOPED(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings, query->profile, &counts);
    for (size_t i = 0; i < MIN(warnings.count, BRIEF_WARNINGS); i++)
        vector_push(&flame->captions, xasprintf("Note: %s", warnings.items[i].cause));
}

static void write_svg(const struct export_job *job)
{
    struct query *query = job->query;
    struct picture picture = { .query = query };
    tones_init(&picture.tones, query);
    SCOPED(free_guard) double *widths = xcalloc(query->paths.count, sizeof *widths);
    bool is_used[TONE_COUNT] = { 0 };
    for (path_id path = 0; path < query->paths.count; path++) {
        widths[path] = (double)query_weights(query, path).total;
        if (path && widths[path] > (double)query->weight / 1000)
            is_used[tone_of(&picture.tones, query->paths.items[path].name)] = true;
    }

    SCOPED(flame_deinit)
    struct flame flame = { .names = &query->names,
                           .paths = &query->paths,
                           .widths = widths,
                           .totals = { widths },
                           .least_share = job->least_share,
                           .box_of = box_of,
                           .context = &picture,
                           .title = describe_target(query->profile) };
    add_captions(&flame, query);
    for (unsigned id = 0; id < TONE_COUNT; id++) {
        const struct tone *tone = &picture.tones.all[id];
        if (is_used[id] && *tone->caption)
            vector_push(&flame.legend, { .caption = tone->caption, .colour = colour_of(tone) });
    }
    flame_write(&flame, job->out);
}

const struct export_format svg_format = {
    .name = "svg",
    .suffixes = (const char *const[]){ ".svg", NULL },
    .write = write_svg,
};
