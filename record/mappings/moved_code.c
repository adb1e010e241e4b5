#include "record/mappings/moved_code.h"

#include "base/alloc.h"
#include "base/text.h"
#include "record/mappings/mapped_file.h"
#include "source/system/maps.h"
#include "source/system/procfs.h"
#include "source/system/remote_memory.h"

#define PROBES 8
#define PROBE_SIZE 128

static bool is_blank(const uint8_t *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/** The part of `avmas` for which the file has code; it is empty if there is none. */
static struct address_range code_within(struct address_range avmas, const struct elf_file *file,
                                        uint64_t load_bias, const struct elf_segment **segment_ret)
{
    vector_for_each (segment, &file->segments) {
        uint64_t start = segment->svma + load_bias;
        struct address_range part =
            range_intersection(avmas, (struct address_range){ start, start + segment->bytes.size });
        *segment_ret = segment;
        if (segment->type == PT_LOAD && segment->flags & PF_X && part.start < part.end)
            return part;
    }
    return (struct address_range){ 0 };
}

enum likeness moved_code_compare(pid_t tid, struct address_range avmas, const struct elf_file *file,
                                 uint64_t load_bias)
{
    const struct elf_segment *segment;
    struct address_range code = code_within(avmas, file, load_bias, &segment);
    size_t size = MIN(PROBE_SIZE, code.end - code.start);
    unsigned same = 0, other = 0, blank = 0;
    for (unsigned i = 0; size && i < PROBES; i++) {
        uint64_t avma = code.start + (code.end - code.start - size) / (PROBES - 1) * i;
        const uint8_t *wanted = segment->bytes.data + (avma - load_bias - segment->svma);
        uint8_t found[PROBE_SIZE];
        if (system_read_memory(tid, avma, found, size) < size)
            return LIKENESS_UNREADABLE;
        if (memcmp(found, wanted, size) == 0)
            same += !is_blank(found, size);
        else if (is_blank(found, size))
            blank++;
        else
            other++;
    }
    // One probe may have hit a breakpoint or a patch.
    if (same > other + blank && other + blank <= 1)
        return LIKENESS_SAME;
    return blank && other <= 1 ? LIKENESS_BLANK : LIKENESS_OTHER;
}

/** Unlike anonymous memory, a memfd or a file that was made on hugetlbfs and deleted. */
static bool is_linked_file(const struct mapping_event *mapping)
{
    SCOPED(free_guard) char *path = mapping_plain_path(mapping);
    return *path == '/' && mapping_has_file(mapping) && strcmp(path, mapping->path) == 0;
}

/** Fills in `event`, whose mapping is the copy, if `neighbour` is of the file that it came from. */
static bool find_origin(struct event *event, const struct mapping_event *neighbour)
{
    struct address_range copy = event->mapping.avmas;
    if (!mapping_has_file(neighbour) || neighbour->inode == event->mapping.inode)
        return false;
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    error_destroy(mapped_file_open(
        &(struct mapped_file_query){ neighbour, .tid = (pid_t)event->tid }, &file));
    if (!file)
        return false;
    // Segments may share a page of the file, so the neighbour can be of any that is near.
    vector_for_each (beside, &file->segments) {
        uint64_t offset = neighbour->offset - file->image.offset;
        if (beside->type != PT_LOAD || offset + (uint64_t)getpagesize() <= beside->offset ||
            offset >= beside->offset + beside->file_size)
            continue;
        uint64_t bias = (neighbour->avmas.start - offset) - (beside->svma - beside->offset);
        if (moved_code_compare((pid_t)event->tid, copy, file, bias) != LIKENESS_SAME)
            continue;
        const struct elf_segment *segment;
        struct address_range code = code_within(copy, file, bias, &segment);
        event->mapping = *neighbour;
        event->mapping.avmas = code;
        event->mapping.offset =
            file->image.offset + segment->offset + (code.start - bias - segment->svma);
        return true;
    }
    return false;
}

void moved_code_search(pid_t pid, pid_t tid, uint64_t time, event_handler *handle, void *context)
{
    SCOPED(free_guard) char *text = procfs_text(tid, "maps");
    if (!text)
        return;
    SCOPED(free_guard) char *same_text = xstrdup(text);
    SCOPED(vector_guard) VECTOR(struct mapping_event) all = { 0 };
    struct event event = procfs_event(EVENT_MAPPING, (struct thread_id){ pid, tid }, time);
    for (char *rest = same_text; maps_next(&rest, false, &event.mapping);)
        vector_push(&all, event.mapping);
    for (char *rest = text; maps_next(&rest, true, &event.mapping);) {
        if (is_linked_file(&event.mapping) || *event.mapping.path == '[')
            continue;
        size_t next = vector_count_up_to(&all, avmas.start, event.mapping.avmas.start);
        if ((next >= 2 && find_origin(&event, &all.items[next - 2])) ||
            (next < all.count && find_origin(&event, &all.items[next])))
            handle(&event, context);
    }
}
