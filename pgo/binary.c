#include "pgo/binary.h"

#include "base/alloc.h"
#include "profile/source_files.h"

/** By stack, in samples. The caller frees it. */
static double *samples_by_stack(struct query *query)
{
    const struct profile *profile = query->profile;
    double *counts = xcalloc(profile->stacks.count, sizeof *counts);
    double weight = 0, samples = 0;
    vector_for_each (sample, &profile->samples) {
        if (sample->state != SAMPLE_TAKEN || query_keep(query, sample).path == PATH_ROOT)
            continue;
        counts[sample->stack] += (double)sample->weight;
        weight += (double)sample->weight;
        samples++;
    }
    for (size_t stack = 0; weight > 0 && stack < profile->stacks.count; stack++)
        counts[stack] *= samples / weight;
    return counts;
}

/** Each run and each recording has a module of its own for the same file. */
static struct binary *binary_of(struct binaries *binaries, const struct profile *profile,
                                module_id module)
{
    const char *path = profile_string(profile, profile->modules.items[module].path);
    const char *build_id = profile_string(profile, profile->modules.items[module].build_id);
    vector_for_each (binary, binaries)
        if (!strcmp(binary->build_id, build_id) && (*build_id || !strcmp(binary->path, path)))
            return binary;
    vector_push(binaries, { .path = path, .build_id = build_id });
    return &vector_last(binaries);
}

static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    return COMPARE(a->svma, b->svma) ?: COMPARE(a->callee_svma, b->callee_svma);
}

static void sum_hits(struct hits *hits)
{
    vector_sort(hits, compare_hits);
    size_t kept = 0;
    vector_for_each (hit, hits) {
        if (kept && !compare_hits(hit, &hits->items[kept - 1]))
            hits->items[kept - 1].samples += hit->samples;
        else
            hits->items[kept++] = *hit;
    }
    hits->count = kept;
}

static int by_falling_samples(const void *left, const void *right)
{
    const struct binary *a = left, *b = right;
    return COMPARE(b->samples, a->samples) ?: strcmp(a->path, b->path);
}

void binaries_init(struct binaries *binaries, struct query *query)
{
    *binaries = (struct binaries){ 0 };
    const struct profile *profile = query->profile;
    SCOPED(free_guard) bool *is_own = query_own_functions(query);
    SCOPED(free_guard) double *self = samples_by_stack(query);
    SCOPED(free_guard) double *total = xmemdup(self, profile->stacks.count * sizeof *self);
    for (size_t id = profile->stacks.count - 1; id != STACK_ROOT; id--) {
        struct profile_stack stack = profile->stacks.items[id];
        const struct profile_frame *frame = &profile->frames.items[stack.frame];
        total[stack.parent] += total[id];
        if (total[id] <= 0 || frame->kind != FRAME_KIND_NATIVE ||
            !module_is_file(profile, frame->module))
            continue;
        struct binary *binary = binary_of(binaries, profile, frame->module);
        binary->is_own |= is_own[profile->places.items[frame->first_place].function];
        binary->samples += self[id];
        if (self[id] > 0)
            vector_push(&binary->leaves, { frame->svma, .samples = self[id] });
        const struct profile_frame *caller =
            &profile->frames.items[profile->stacks.items[stack.parent].frame];
        if (stack.parent != STACK_ROOT && caller->module == frame->module)
            vector_push(&binary->calls, { caller->svma, frame->start_svma, total[id] });
    }
    vector_for_each (binary, binaries) {
        sum_hits(&binary->leaves);
        sum_hits(&binary->calls);
    }
    vector_sort(binaries, by_falling_samples);
    while (binaries->count && !vector_last(binaries).leaves.count)
        free(binaries->items[--binaries->count].calls.items);
}

void binaries_deinit(struct binaries *binaries)
{
    vector_for_each (binary, binaries) {
        vector_deinit(&binary->leaves);
        vector_deinit(&binary->calls);
        module_destroy(binary->module);
    }
    vector_deinit(binaries);
}

struct error *binary_open(struct binary *binary, const char *path,
                          const struct profile_facts *facts)
{
    static const char advice[] = "Name a copy of the recorded file with --binary, or record again.";
    struct elf_file *file;
    struct error *error = elf_file_open(path, &file);
    if (error)
        return error_advise(error, advice);
    struct build_id recorded = build_id_from_hex(binary->build_id);
    bool has_changed =
        recorded.size
            ? !build_id_equal(&recorded, &file->build_id)
            : facts->start_unix_ns && file_changed_at(path) > facts->start_unix_ns + facts->wall_ns;
    binary->module = module_create(path, "", &recorded, file, NULL);
    if (has_changed)
        return error_advise(error_create("%s has changed since the recording", path), advice);
    if (!module_symbols(binary->module)->has_symtab)
        return error_advise(error_create("%s is stripped: it has no symbols or line tables", path),
                            "Name its unstripped copy with --binary.");
    return NULL;
}

static size_t count_before(const struct hits *hits, uint64_t svma)
{
    return svma ? vector_count_up_to(hits, svma, svma - 1) : 0;
}

struct hits hits_within(const struct hits *hits, struct address_range range)
{
    size_t first = count_before(hits, range.start), end = count_before(hits, range.end);
    return end > first ? (struct hits){ hits->items + first, .count = end - first }
                       : (struct hits){ 0 };
}

bool binary_next_function(const struct binary *binary, uint64_t *svma, struct symbol *ret)
{
    struct hits rest = hits_within(&binary->leaves, (struct address_range){ *svma, UINT64_MAX });
    vector_for_each (hit, &rest) {
        *ret = module_symbols_find(module_symbols(binary->module), hit->svma, hit->svma);
        if (ret->name && range_contains(symbol_range(*ret), hit->svma)) {
            *svma = symbol_range(*ret).end;
            return true;
        }
    }
    return false;
}
