#include "record/mappings/mapping_list.h"

#include "base/alloc.h"

/** More than Linux allows by default. But it tells of no unmapping, so they can pile up here. */
#define MAX_MAPPINGS 65536
/** A fork takes a few bytes of a recording, and copies all of its parent's. */
#define MAX_MAPPINGS_IN_ALL (8 << 20)

static void hold(struct mapping_list *list, const struct mapping *mapping)
{
    list->with_runtimes += mapping_has_runtime(mapping);
    module_table_hold(list->modules, mapping->module);
}

static void release(struct mapping_list *list, const struct mapping *mapping)
{
    list->with_runtimes -= mapping_has_runtime(mapping);
    module_table_release(list->modules, mapping->module);
}

void mapping_list_deinit(struct mapping_list *list)
{
    vector_for_each (mapping, list)
        release(list, mapping);
    vector_deinit(list);
}

void mapping_list_inherit(struct mapping_list *list, const struct mapping_list *parent)
{
    if (list->modules->mapping_count + parent->count > MAX_MAPPINGS_IN_ALL) {
        profile_note(list->modules->profile, NOTE_RECORDING, 0,
                     "the processes are past the limit of 8 million mappings: the stacks of new "
                     "ones may be broken",
                     "Record fewer processes at once.");
        return;
    }
    vector_append(list, parent->items, parent->count);
    vector_for_each (mapping, list)
        hold(list, mapping);
    list->made = parent->made;
}

static struct code_changes insert(struct mapping_list *list, struct mapping added)
{
    size_t first = vector_count_up_to(list, avmas.end, added.avmas.start);
    size_t end = vector_count_up_to(list, avmas.start, added.avmas.end - 1);
    const struct mapping *old = list->items;
    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && old[first].avmas.start < added.avmas.start) {
        pieces[count] = old[first];
        pieces[count++].avmas.end = added.avmas.start;
    }
    pieces[count++] = added;
    if (first < end && old[end - 1].avmas.end > added.avmas.end) {
        pieces[count] = old[end - 1];
        pieces[count++].avmas.start = added.avmas.end;
    }
    for (size_t i = 0; i < count; i++)
        hold(list, &pieces[i]);
    struct code_changes changes = { .of_runtimes = mapping_has_runtime(&added) };
    for (size_t i = first; i < end; i++) {
        release(list, &old[i]);
        changes.generated |= !old[i].module;
        changes.in_files |=
            old[i].module && (old[i].module != added.module || old[i].load_bias != added.load_bias);
        changes.of_runtimes |= mapping_has_runtime(&old[i]);
    }
    vector_replace(list, first, end - first, pieces, count);
    return changes;
}

/**
 * Takes the middle half, by age, from those of files or those of generated code, whichever are
 * more. The oldest are the program's own, and the newest are the likeliest to be there still.
 */
static void thin_out(struct mapping_list *list)
{
    size_t files = 0, count = 0;
    vector_for_each (mapping, list)
        files += mapping->module != NULL;
    bool drops_files = files > list->count / 2;
    SCOPED(free_guard) uint64_t *numbers = xcalloc(list->count, sizeof *numbers);
    vector_for_each (mapping, list)
        if ((mapping->module != NULL) == drops_files)
            numbers[count++] = mapping->number;
    qsort(numbers, count, sizeof *numbers, compare_u64);
    uint64_t first = numbers[count / 4], last = numbers[count / 4 * 3];

    size_t kept = 0;
    vector_for_each (mapping, list) {
        if ((mapping->module != NULL) == drops_files && mapping->number >= first &&
            mapping->number <= last)
            release(list, mapping);
        else
            list->items[kept++] = *mapping;
    }
    list->count = kept;
    profile_note(list->modules->profile, NOTE_RECORDING, 0,
                 "a process is past the limit of 65,536 mappings of code: stacks in some older "
                 "ones are broken",
                 "Record a shorter run.");
}

struct code_changes mapping_list_add(struct mapping_list *list, const struct event *event)
{
    const struct mapping_event *mapped = &event->mapping;
    struct mapping mapping = { mapped->avmas, .module = module_table_find(list->modules, event),
                               .number = list->made++ };
    if (mapping.module)
        mapping.load_bias = known_module_load_bias(mapping.module, mapped);
    struct code_changes changes = insert(list, mapping);
    if (list->count <= MAX_MAPPINGS)
        return changes;
    thin_out(list);
    return (struct code_changes){ true, true, true };
}
