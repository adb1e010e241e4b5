#include "report/page/diff_widths.h"

#include "base/alloc.h"

static double self_in_a_run(const struct query *query, path_id path, uint64_t weight_of_run)
{
    return (double)weight_of_run * share_of(query_weights(query, path).self, query->weight);
}

void diff_widths_init(struct diff_widths *widths, const struct diff *diff)
{
    const struct paths *paths = &diff->new->paths;
    *widths = (struct diff_widths){ .own = xcalloc(paths->count, sizeof(double)),
                                    .whole = xcalloc(paths->count, sizeof(double)),
                                    .old = xcalloc(paths->count, sizeof(double)),
                                    .new = xcalloc(paths->count, sizeof(double)) };
    for (path_id path = 0; path < diff->new_paths.count; path++)
        widths->old[diff->new_paths.items[path]] +=
            self_in_a_run(diff->old, path, diff->total.old_weight);
    for (path_id path = 0; path < paths->count; path++) {
        widths->new[path] = self_in_a_run(diff->new, path, diff->total.new_weight);
        widths->whole[path] = widths->own[path] = MAX(widths->old[path], widths->new[path]);
    }
    for (path_id path = (path_id)paths->count - 1; path > PATH_ROOT; path--) {
        path_id parent = paths->items[path].parent;
        widths->whole[parent] += widths->whole[path];
        widths->old[parent] += widths->old[path];
        widths->new[parent] += widths->new[path];
    }
}

void diff_widths_deinit(struct diff_widths *widths)
{
    free(widths->own);
    free(widths->whole);
    free(widths->old);
    free(widths->new);
}
