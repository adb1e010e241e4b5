#include "report/page/diff_flame.h"

#include <math.h>

#include "base/cleanup.h"
#include "profile/query/quality.h"
#include "report/page/flame.h"

/** `change` is from -1, for all gone, to 1, for all new. What is unsure is nearly grey. */
static struct colour colour_of(double change, bool has_moved)
{
    double hue = change > 0 ? 6 : 212;
    return has_moved ? (struct colour){ hue, 88, 91 - 22 * fabs(change) }
                     : (struct colour){ hue, 45 * fabs(change), 90 - 4 * fabs(change) };
}

static struct box box_of(path_id path, const void *context)
{
    struct diff *diff = ((const struct diff_picture *)context)->diff;
    const struct measure *measure = &diff->new->measure;
    struct change change = diff_path(diff, path);
    double old = (double)change.old_weight, new = (double)change.new_weight;
    bool has_moved = change.verdict != VERDICT_UNSURE;

    char *figures = xasprintf("%s -> %s", format_weight(measure, change.old_weight).text,
                              format_weight(measure, change.new_weight).text);
    if (change.old_weight && change.new_weight)
        text_append(&figures, ", ", "%+.1f%%", 100 * (double)change.difference / old);
    else
        text_append(&figures, ", ", "%s", change.old_weight ? "gone" : "new");
    if (!has_moved && path)
        text_append(&figures, ", ", "unsure");
    return (struct box){ colour_of((double)change.difference / MAX(old, MAX(new, 1)), has_moved),
                         has_moved && !change.new_weight, figures };
}

static char *describe_side(const char *caption, const char *path, const struct query *query)
{
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(query->profile, query->measure.id);
    SCOPED(free_guard) char *samples = describe_samples(query->profile, &counts);
    return xasprintf("%s %s: %s", caption, path, samples);
}

static void explain(struct flame *flame, const struct diff_picture *picture)
{
    const struct diff *diff = picture->diff;
    struct box all = box_of(PATH_ROOT, flame->context);
    flame->title = xasprintf("In all: %s", all.figures);
    free(all.figures);
    vector_push(&flame->captions, describe_side("Old", picture->old_path, diff->old));
    vector_push(&flame->captions, describe_side("New", picture->new_path, diff->new));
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

void diff_picture_write(const struct diff_picture *picture, FILE *out)
{
    const struct diff *diff = picture->diff;
    const struct paths *paths = &diff->new->paths;
    SCOPED(free_guard) struct weights *old = xcalloc(paths->count, sizeof *old);
    for (path_id path = 0; path < diff->new_paths.count; path++)
        old[diff->new_paths.items[path]] = query_weights(diff->old, path);
    SCOPED(free_guard) double *widths = xcalloc(paths->count, sizeof *widths);
    for (path_id path = (path_id)paths->count - 1; path > PATH_ROOT; path--) {
        double before =
            (double)diff->total.old_weight * share_of(old[path].self, diff->old->weight);
        double after = (double)diff->total.new_weight *
                       share_of(query_weights(diff->new, path).self, diff->new->weight);
        widths[path] += MAX(before, after);
        widths[paths->items[path].parent] += widths[path];
    }

    SCOPED(flame_deinit)
    struct flame flame = { .names = &diff->new->names,
                           .paths = paths,
                           .widths = widths,
                           .totals = { widths },
                           .least_share = picture->least_share,
                           .box_of = box_of,
                           .context = picture };
    explain(&flame, picture);
    flame_write(&flame, out, picture->in_page);
}
