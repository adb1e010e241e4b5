// What changed between two profiles, as one flame graph.
#include <math.h>

#include "base/cleanup.h"
#include "profile/query/quality.h"
#include "report/diff.h"
#include "report/page/comparison.h"
#include "report/page/diff_widths.h"
#include "report/page/flame.h"

/** `change` is from -1, for all gone, to 1, for all new. What is unsure is nearly grey. */
static struct colour colour_of(double change, bool is_sure)
{
    double hue = change > 0 ? 6 : 212;
    return is_sure ? (struct colour){ hue, 88, 91 - 22 * fabs(change) }
                   : (struct colour){ hue, 45 * fabs(change), 90 - 4 * fabs(change) };
}

static struct box box_of(path_id path, const void *context)
{
    const struct comparison *comparison = context;
    const struct measure *measure = &comparison->diff->new->measure;
    struct change change = diff_path(comparison->diff, path);
    bool is_sure = change.verdict != VERDICT_UNSURE;
    char *figures = xasprintf("%s -> %s, %s%s", format_weight(measure, change.old_weight).text,
                              format_weight(measure, change.new_weight).text,
                              format_growth(&change).text, is_sure ? "" : ", unsure");
    double larger = (double)MAX(change.old_weight, change.new_weight);
    return (struct box){ colour_of((double)change.difference / MAX(larger, 1), is_sure),
                         is_sure && !change.new_weight, figures };
}

static char *describe_side(const char *caption, const char *path, const struct query *query)
{
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(query->profile, query->measure.id);
    SCOPED(free_guard) char *samples = describe_samples(query->profile, &counts);
    return xasprintf("%s %s: %s", caption, path, samples);
}

static void explain(struct flame *flame, const struct comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    flame->title = describe_total_change(diff);
    vector_push(&flame->captions, describe_side("Old", comparison->old_path, diff->old));
    vector_push(&flame->captions, describe_side("New", comparison->new_path, diff->new));
    SCOPED(free_guard) char *endings = describe_endings(diff);
    if (*endings)
        vector_push(&flame->captions, TAKE(endings));
    SCOPED(free_guard) char *filter = filter_describe(diff->new->filter);
    if (*filter)
        vector_push(&flame->captions, xasprintf("Filter: %s", filter));
    if (diff->scale != 1)
        vector_push(&flame->captions,
                    xasprintf("The old figures are scaled by %.3g.", diff->scale));
    vector_push(
        &flame->captions,
        xasprintf("A stack is as wide as its %s in the old or the new run, whichever is more.",
                  diff->new->filter->wall ? "wall time" : "cost"));
    vector_push(&flame->legend, { "gone", colour_of(-1, true), true });
    vector_push(&flame->legend, { "halved", colour_of(-0.5, true), false });
    vector_push(&flame->legend, { "unsure", colour_of(0, false), false });
    vector_push(&flame->legend, { "doubled", colour_of(0.5, true), false });
    vector_push(&flame->legend, { "new", colour_of(1, true), false });
}

void comparison_write_svg(const struct comparison *comparison, FILE *out)
{
    const struct query *query = comparison->diff->new;
    SCOPED(diff_widths_deinit) struct diff_widths widths;
    diff_widths_init(&widths, comparison->diff);
    SCOPED(flame_deinit)
    struct flame flame = { .names = &query->names,
                           .paths = &query->paths,
                           .widths = widths.whole,
                           .totals = { widths.old, widths.new },
                           .least_share = comparison->least_share,
                           .box_of = box_of,
                           .context = comparison };
    explain(&flame, comparison);
    flame_write(&flame, out);
}
