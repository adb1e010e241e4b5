#include "perf/code_watch.h"

#include "base/clock.h"
#include "base/hash.h"

/** The target waits while its mappings are read. Up to this long, every sample can afford it. */
#define CHEAP_NS (100 * NS_PER_US)
/** Beyond that, reading gets one part in this many of the time. */
#define READING_SHARE 50

struct comparison {
    const struct known_mappings *old;
    struct known_mappings new;
    bool found_new;
    event_handler *handle;
    void *context;
};

static const struct known_mapping *find(const struct known_mappings *known, uint64_t avma)
{
    size_t count = vector_count_up_to(known, start, avma);
    return count && avma < known->items[count - 1].end ? &known->items[count - 1] : NULL;
}

static void compare(const struct event *event, void *context)
{
    struct comparison *comparison = context;
    const struct mapping_event *mapping = &event->mapping;
    uint64_t fields[] = { mapping->avmas.start, mapping->avmas.end, mapping->offset, mapping->inode,
                          // A file that is deleted gets another path, and is the same file.
                          mapping->inode ? 0 : hash_bytes(mapping->path, strlen(mapping->path)) };
    struct known_mapping seen = { fields[0], fields[1], hash_bytes(fields, sizeof fields) };
    vector_push(&comparison->new, seen);
    const struct known_mapping *old = find(comparison->old, seen.start);
    if (!old || old->hash != seen.hash) {
        comparison->found_new = true;
        comparison->handle(event, comparison->context);
    }
}

bool code_watch_update(struct code_watch *watch, struct thread_id thread, uint64_t ip,
                       event_handler *handle, void *context)
{
    uint64_t now = clock_now();
    if (now < watch->rests_until && find(&watch->known, ip))
        return false;
    struct comparison comparison = { .old = &watch->known, .handle = handle, .context = context };
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (!procfs_tell_mappings(thread, now, compare, &comparison))
        return false;
    uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    vector_deinit(&watch->known);
    watch->known = comparison.new;
    watch->rests_until = now + (cost - MIN(cost, CHEAP_NS)) * READING_SHARE;
    return comparison.found_new;
}

void code_watch_deinit(struct code_watch *watch)
{
    vector_deinit(&watch->known);
    watch->rests_until = 0;
}
