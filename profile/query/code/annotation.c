#include "profile/query/code/annotation.h"

#include "base/alloc.h"
#include "base/hash.h"

/** A frame that holds the function. */
struct site {
    struct annotated_frame annotated;
    /** In `site_lines`: the function's line, then those of the calls inlined there. */
    uint32_t first_line;
    uint32_t line_count;
    uint32_t last_visitor;
};

/** A stack that ends in a site. */
struct call {
    uint32_t site;
    /** The nearest such stack further out. */
    uint32_t outer;
    /** Of the samples for which it is the innermost. */
    uint64_t weight;
};

/** Sites and calls count from 1, so that 0 is none. */
struct annotator {
    struct query *query;
    struct annotation *annotation;
    struct id_index line_index;
    VECTOR(struct site) sites;
    struct u32_vector site_lines;
    struct u32_vector site_of_frame;
    VECTOR(struct call) calls;
    struct u32_vector call_of_stack;
};

static void annotator_deinit(struct annotator *annotator)
{
    id_index_deinit(&annotator->line_index);
    vector_deinit(&annotator->sites);
    vector_deinit(&annotator->site_lines);
    vector_deinit(&annotator->site_of_frame);
    vector_deinit(&annotator->calls);
    vector_deinit(&annotator->call_of_stack);
}

static int compare_lines(const void *left, const void *right)
{
    const struct annotated_line *a = left, *b = right;
    if (a->name != b->name)
        return COMPARE(a->name, b->name);
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->line, b->line);
}

static uint32_t intern_line(struct annotator *annotator, const struct profile_place *place,
                            module_id module)
{
    struct annotation *annotation = annotator->annotation;
    struct annotated_line line = { .name = name_of_place(&annotator->query->names, place),
                                   .file = place->file,
                                   .line = place->line,
                                   .module = module };
    uint64_t hash = hash_combine((uint64_t)line.name << 32 | line.file, line.line);
    id_index_for_each_match (id, &annotator->line_index, hash)
        if (compare_lines(&annotation->lines.items[id], &line) == 0)
            return id;
    id_index_add(&annotator->line_index, hash, annotation->lines.count);
    vector_push(&annotation->lines, line);
    return (uint32_t)annotation->lines.count - 1;
}

static void find_sites(struct annotator *annotator)
{
    const struct query *query = annotator->query;
    vector_extend_to(&annotator->sites, 1);
    vector_extend_to(&annotator->site_of_frame, query->profile->frames.count);
    for (frame_id frame = 0; frame < query->profile->frames.count; frame++) {
        size_t count, i = 0;
        const struct profile_place *places = places_of_frame(&query->places, frame, &count);
        while (i < count && name_of_place(&query->names, &places[i]) != annotator->annotation->name)
            i++;
        if (i == count)
            continue;
        annotator->site_of_frame.items[frame] = (uint32_t)annotator->sites.count;
        vector_push(&annotator->sites, { .annotated.frame = frame,
                                         .first_line = (uint32_t)annotator->site_lines.count });
        for (size_t first = i; i < count; i++) {
            if (i > first && places[i].label_site) // it only repeats the line before it
                continue;
            vector_push(
                &annotator->site_lines,
                intern_line(annotator, &places[i], query->profile->frames.items[frame].module));
            vector_last(&annotator->sites).line_count++;
        }
    }
}

static void find_calls(struct annotator *annotator)
{
    const struct profile *profile = annotator->query->profile;
    vector_extend_to(&annotator->calls, 1);
    vector_extend_to(&annotator->call_of_stack, profile->stacks.count);
    uint32_t *call_of_stack = annotator->call_of_stack.items;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        uint32_t site = annotator->site_of_frame.items[stack.frame];
        call_of_stack[id] = site ? (uint32_t)annotator->calls.count : call_of_stack[stack.parent];
        if (site)
            vector_push(&annotator->calls, { .site = site, .outer = call_of_stack[stack.parent] });
    }
}

static void weigh_calls(struct annotator *annotator)
{
    const struct profile *profile = annotator->query->profile;
    vector_for_each (sample, query_samples(annotator->query)) {
        if (!annotator->call_of_stack.items[sample->stack])
            continue;
        struct kept kept = query_keep(annotator->query, sample);
        uint32_t call = annotator->call_of_stack.items[kept.stack];
        if (!kept.path || !call)
            continue;
        annotator->annotation->total += kept.weight;
        annotator->calls.items[call].weight += kept.weight;
        uint32_t leaf = annotator->site_of_frame.items[profile->stacks.items[kept.stack].frame];
        annotator->sites.items[leaf].annotated.weights.self += kept.weight;
    }
}

static void add_totals(struct annotator *annotator)
{
    struct annotated_line *lines = annotator->annotation->lines.items;
    SCOPED(free_guard)
    uint32_t *last_visitors = xcalloc(annotator->annotation->lines.count, sizeof *last_visitors);
    const struct call *calls = annotator->calls.items;
    for (uint32_t visitor = 1; visitor < annotator->calls.count; visitor++) {
        uint64_t weight = calls[visitor].weight;
        for (uint32_t call = visitor; call && weight; call = calls[call].outer) {
            struct site *site = &annotator->sites.items[calls[call].site];
            if (site->last_visitor == visitor)
                continue;
            site->last_visitor = visitor;
            site->annotated.weights.total += weight;
            for (uint32_t i = 0; i < site->line_count; i++) {
                uint32_t line = annotator->site_lines.items[site->first_line + i];
                lines[line].weights.total += last_visitors[line] == visitor ? 0 : weight;
                last_visitors[line] = visitor;
            }
        }
    }
}

void annotation_init(struct annotation *annotation, struct query *query, name_id name)
{
    *annotation = (struct annotation){ .name = name };
    SCOPED(annotator_deinit)
    struct annotator annotator = { .query = query, .annotation = annotation };
    find_sites(&annotator);
    find_calls(&annotator);
    weigh_calls(&annotator);
    add_totals(&annotator);

    vector_for_each (site, &annotator.sites) {
        if (!site->annotated.weights.total)
            continue;
        vector_push(&annotation->frames, site->annotated);
        uint32_t innermost = annotator.site_lines.items[site->first_line + site->line_count - 1];
        annotation->lines.items[innermost].weights.self += site->annotated.weights.self;
    }
    size_t kept = 0;
    vector_for_each (line, &annotation->lines)
        if (line->weights.total)
            annotation->lines.items[kept++] = *line;
    annotation->lines.count = kept;
    vector_sort(&annotation->lines, compare_lines);
}

void annotation_deinit(struct annotation *annotation)
{
    vector_deinit(&annotation->lines);
    vector_deinit(&annotation->frames);
}
