#include "source/ptrace/code_watch.h"

#include <limits.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "source/system/maps.h"

/** Without a hint of a change, reading gets one part in this many of the time. */
#define READING_SHARE 400
/** A process that has loaded a library may load more, and one that has unloaded one does it again.
 */
#define CHANGING_AFTER_GROWTH_NS (50 * NS_PER_MS)
#define CHANGING_AFTER_REPLACEMENT_NS (10 * NS_PER_SECOND)
#define MAX_CHECKED_MAPPINGS 32

static const struct known_mapping *find(const struct known_mappings *known, uint64_t avma)
{
    size_t count = vector_count_up_to(known, start, avma);
    return count && avma < known->items[count - 1].end ? &known->items[count - 1] : NULL;
}

static bool has(const struct known_mappings *known, const struct known_mapping *mapping)
{
    const struct known_mapping *found = find(known, mapping->start);
    return found && found->hash == mapping->hash;
}

static struct known_mapping describe(const struct mapping_event *mapping)
{
    uint64_t path_hash = hash_bytes(mapping->path, strlen(mapping->path));
    uint64_t fields[] = { mapping->avmas.start, mapping->avmas.end, mapping->offset,
                          // A file that is deleted gets another path, and is the same file.
                          mapping->inode ?: path_hash };
    return (struct known_mapping){ fields[0], fields[1], hash_bytes(fields, sizeof fields),
                                   mapping->inode ? path_hash : 0 };
}

void code_watch_compare(struct code_watch *watch, struct thread_id thread, char *maps,
                        uint64_t time, struct queue *queue)
{
    SCOPED(vector_guard) struct known_mappings seen = { 0 };
    uint64_t changing_ns = 0;
    struct event event = procfs_event(EVENT_MAPPING, thread, time);
    while (maps_next(&maps, true, &event.mapping)) {
        vector_push(&seen, describe(&event.mapping));
        if (has(&watch->known, &vector_last(&seen)))
            continue;
        queue_push(queue, &event);
        changing_ns = event.mapping.inode ? CHANGING_AFTER_GROWTH_NS : changing_ns;
    }
    if (!seen.count) // it has exited
        return;
    vector_for_each (old, &watch->known)
        if (old->path_hash && !has(&seen, old))
            watch->replacing_until = time + CHANGING_AFTER_REPLACEMENT_NS;
    watch->changing_until =
        MAX(watch->changing_until, MAX(time + changing_ns, watch->replacing_until));
    struct known_mappings old = watch->known;
    watch->known = seen;
    seen = old;
}

static bool is_still_mapped(struct thread_id thread, const struct known_mapping *mapping)
{
    SCOPED(free_guard)
    char *link =
        procfs_mapping_path(thread.tid, (struct address_range){ mapping->start, mapping->end });
    SCOPED(free_guard) char *path = system_read_link(link);
    return path && hash_bytes(path, strlen(path)) == mapping->path_hash;
}

bool known_mapping_holds(const struct known_mappings *known, struct thread_id thread, uint64_t avma)
{
    const struct known_mapping *mapping = find(known, avma);
    return mapping && (!mapping->path_hash || is_still_mapped(thread, mapping));
}

/** Looks only at the files that the stack points into. The catcher has seen to the leaf's. */
static bool are_files_in_place(const struct code_watch *watch, struct thread_id thread,
                               const struct sample_event *sample)
{
    const struct known_mapping *checked[MAX_CHECKED_MAPPINGS] = { find(&watch->known,
                                                                       sample->avma) };
    size_t count = 1;
    struct cursor stack = cursor_over(sample->stack);
    while (cursor_left(&stack) >= sample->address_size) {
        uint64_t avma = sample->address_size == 4 ? cursor_u32(&stack) : cursor_u64(&stack);
        const struct known_mapping *mapping = find(&watch->known, avma);
        size_t index = 0;
        while (mapping && index < count && checked[index] != mapping)
            index++;
        if (mapping && mapping->path_hash && index == count) {
            if (count == MAX_CHECKED_MAPPINGS || !is_still_mapped(thread, mapping))
                return false;
            checked[count++] = mapping;
        }
    }
    return true;
}

static uint64_t read_code_kib(struct thread_id thread)
{
    SCOPED(free_guard)
    char *status = procfs_thread_text(thread, "status");
    return procfs_field(status, "VmExe", 10, 0) + procfs_field(status, "VmLib", 10, 0);
}

static bool looks_unchanged(struct code_watch *watch, struct thread_id thread,
                            const struct sample_event *sample)
{
    uint64_t code_kib = watch->code_kib;
    watch->code_kib = read_code_kib(thread);
    return watch->code_kib == code_kib && (!sample || are_files_in_place(watch, thread, sample));
}

void code_watch_check(struct code_watch *watch, struct thread_id thread,
                      const struct sample_event *sample, uint64_t time, struct queue *queue)
{
    if (looks_unchanged(watch, thread, sample) && time < watch->rests_until)
        return;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    SCOPED(free_guard) char *maps = procfs_thread_text(thread, "maps");
    code_watch_compare(watch, thread, maps, time, queue);
    watch->rests_until = time + (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * READING_SHARE;
}

void code_watch_deinit(struct code_watch *watch)
{
    vector_deinit(&watch->known);
    *watch = (struct code_watch){ 0 };
}
