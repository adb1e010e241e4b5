#include "profile/preludes.h"

#include "base/alloc.h"

/** Returns whether there is any. */
static bool find_preludes(const struct profile *profile, bool *is_prelude)
{
    SCOPED(free_guard) bool *execs_later = xcalloc(profile->processes.count, sizeof *execs_later);
    bool has_any = false;
    for (size_t id = profile->threads.count; id--;) {
        const struct profile_thread *thread = &profile->threads.items[id];
        if (!thread->process || !thread_names_process(thread))
            continue;
        has_any |= is_prelude[id] = execs_later[thread->process];
        execs_later[thread->process] = true;
    }
    return has_any;
}

void drop_empty_preludes(const struct profile *profile, unsigned measures,
                         struct byte_vector *threads)
{
    SCOPED(free_guard) bool *is_empty = xcalloc(threads->count + 1, sizeof *is_empty);
    if (!find_preludes(profile, is_empty))
        return;
    vector_for_each (sample, &profile->samples)
        is_empty[sample->thread] &= !(measures >> sample->measure & 1);
    const struct profile_measure *first = &profile->measures.items[__builtin_ctz(measures)];
    vector_for_each (block, &profile->blocks)
        is_empty[block->thread] &= first->kind != MEASURE_HEAP;
    vector_for_each (sum, &profile->call_sums)
        is_empty[sum->thread] = false;
    vector_for_each (marker, &profile->markers)
        if (marker->thread != NO_THREAD)
            is_empty[marker->thread] = false;
    for (size_t id = 0; id < threads->count; id++)
        threads->items[id] &= !is_empty[id];
}
