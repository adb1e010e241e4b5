#include "profile/query/code/annotation.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "profile/query/code/sites.h"

static int compare_lines(const void *left, const void *right)
{
    const struct annotated_line *a = left, *b = right;
    if (a->name != b->name)
        return COMPARE(a->name, b->name);
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->line, b->line);
}

static uint32_t intern_line(struct annotation *annotation, struct id_index *index,
                            const struct site *site)
{
    struct annotated_line line = { .name = site->name,
                                   .file = site->place.file,
                                   .line = site->place.line,
                                   .module = site->frame.module };
    uint64_t hash = secret_hash((uint64_t)line.name << 32 | line.file, line.line);
    id_index_for_each_match (id, index, hash)
        if (compare_lines(&annotation->lines.items[id], &line) == 0)
            return id;
    id_index_add(index, hash, annotation->lines.count);
    vector_push(&annotation->lines, line);
    return (uint32_t)annotation->lines.count - 1;
}

/** By path. The caller frees it. */
static bool *find_paths_through(const struct paths *paths, name_id name)
{
    bool *has_name = xcalloc(paths->count, sizeof *has_name);
    for (path_id path = 1; path < paths->count; path++)
        has_name[path] = has_name[paths->items[path].parent] || paths->items[path].name == name;
    return has_name;
}

static bool is_inlined_into(const struct site *callee, const struct site *caller)
{
    return callee->frame_id == caller->frame_id && callee->inline_depth > caller->inline_depth;
}

/** Gives each stack that ends in the function, or in code inlined there, its line and its frame. */
static void find_keys(struct annotation *annotation, const struct sites *sites, uint32_t *lines,
                      uint32_t *frames)
{
    SCOPED(id_index_deinit) struct id_index index = { 0 };
    for (uint32_t stack = 0; stack < sites->stacks.count; stack++) {
        const struct site *site = site_of_stack(sites, stack);
        uint32_t caller = sites->stacks.items[stack].caller;
        bool is_inlined = caller != NO_CALLER && frames[caller] &&
                          is_inlined_into(site, site_of_stack(sites, caller));
        if (!site->frame.place_count || (!is_inlined && site->name != annotation->name))
            continue;
        frames[stack] = site->frame_id + 1;
        // A label only repeats the line before it.
        lines[stack] = is_inlined && site->place.label_site
                           ? lines[caller]
                           : intern_line(annotation, &index, site) + 1;
    }
}

void annotation_init(struct annotation *annotation, struct query *query, name_id name)
{
    *annotation = (struct annotation){ .name = name };
    SCOPED(sites_deinit) struct sites sites;
    sites_init(&sites, query, SITES_TO_SUM);
    SCOPED(free_guard) bool *has_name = find_paths_through(&query->paths, name);
    sites_weigh(&sites, has_name);
    vector_for_each (weight, &sites.weights)
        annotation->total += *weight;

    SCOPED(free_guard) uint32_t *lines = xcalloc(sites.stacks.count, sizeof *lines);
    SCOPED(free_guard) uint32_t *frames = xcalloc(sites.stacks.count, sizeof *frames);
    find_keys(annotation, &sites, lines, frames);
    size_t frame_count = query->profile->frames.count, kept = 0;
    SCOPED(free_guard) struct weights *of_frame = sites_sum(&sites, frames, frame_count + 1);
    for (frame_id frame = 0; frame < frame_count; frame++)
        if (of_frame[frame + 1].total)
            vector_push(&annotation->frames, { frame, of_frame[frame + 1] });
    SCOPED(free_guard)
    struct weights *of_line = sites_sum(&sites, lines, annotation->lines.count + 1);
    vector_for_each (line, &annotation->lines) {
        line->weights = of_line[line - annotation->lines.items + 1];
        if (line->weights.total)
            annotation->lines.items[kept++] = *line;
    }
    annotation->lines.count = kept;
    vector_sort(&annotation->lines, compare_lines);
}

void annotation_deinit(struct annotation *annotation)
{
    vector_deinit(&annotation->lines);
    vector_deinit(&annotation->frames);
}
