#include "record/mappings/mapping_list.h"

#include "base/alloc.h"
#include "record/mappings/moved_code.h"

/** More than Linux allows by default. But it tells of no unmapping, so they can pile up here. */
#define MAX_MAPPINGS 65536
/** A fork takes a few bytes of a recording, and copies all of its parent's. */
#define MAX_MAPPINGS_IN_ALL (8 << 20)
#define MAX_COVERED 1024
/** How long a program may take to copy its code. */
#define COPYING_TIME (5 * NS_PER_SECOND)

/** The page of [vsyscall] has no module either, but is among the kernel's addresses. */
static bool is_generated(const struct mapping *mapping)
{
    return !mapping->module && mapping->avmas.start <= INT64_MAX;
}

static void hold(struct mapping_list *list, const struct mapping *mapping)
{
    list->with_runtimes += mapping_has_runtime(mapping);
    list->generated += is_generated(mapping);
    module_table_hold(list->modules, mapping->module);
}

static void release(struct mapping_list *list, const struct mapping *mapping)
{
    list->with_runtimes -= mapping_has_runtime(mapping);
    list->generated -= is_generated(mapping);
    module_table_release(list->modules, mapping->module);
}

void mapping_list_deinit(struct mapping_list *list)
{
    vector_for_each (mapping, list)
        release(list, mapping);
    vector_for_each (covered, &list->covered)
        module_table_release(list->modules, covered->mapping.module);
    vector_deinit(&list->covered);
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
    vector_append(&list->covered, parent->covered.items, parent->covered.count);
    vector_for_each (covered, &list->covered)
        module_table_hold(list->modules, covered->mapping.module);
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

/** A copy may be in a file of its own, as on hugetlbfs, and may begin with the ELF header. */
static bool may_be_copy(const struct known_module *added, const struct known_module *original)
{
    if (!original || !original->cfi.module->file || added == original)
        return false;
    const struct module *module = added ? added->cfi.module : NULL;
    return !module || (!(module->file && module->file->sections.count) &&
                       (!module->build_id.size ||
                        build_id_equal(&module->build_id, &original->cfi.module->build_id)));
}

static void cover(struct mapping_list *list, const struct mapping *added, uint64_t time)
{
    size_t kept = 0;
    vector_for_each (covered, &list->covered) {
        struct address_range common = range_intersection(covered->mapping.avmas, added->avmas);
        if (common.start < common.end && !may_be_copy(added->module, covered->mapping.module))
            module_table_release(list->modules, covered->mapping.module);
        else
            list->covered.items[kept++] = *covered;
    }
    list->covered.count = kept;

    for (size_t i = vector_count_up_to(list, avmas.end, added->avmas.start);
         i < list->count && list->items[i].avmas.start < added->avmas.end; i++) {
        struct mapping old = list->items[i];
        if (!may_be_copy(added->module, old.module) || list->covered.count == MAX_COVERED)
            continue;
        old.avmas = range_intersection(old.avmas, added->avmas);
        module_table_hold(list->modules, old.module);
        vector_push(&list->covered, { old, time });
    }
}

static enum likeness judge(struct mapping_list *list, const struct mapping *covered, pid_t tid)
{
    const struct elf_file *file = module_table_file(list->modules, covered->module);
    if (!file)
        return LIKENESS_OTHER;
    enum likeness likeness = tid ? moved_code_compare(tid, covered->avmas, file, covered->load_bias)
                                 : LIKENESS_UNREADABLE;
    // A library may have been unloaded, which no event tells. The program itself never is.
    bool is_there = covered->is_moved || covered->module->entry_svma;
    return likeness == LIKENESS_UNREADABLE && is_there ? LIKENESS_SAME : likeness;
}

struct code_changes mapping_list_uncover(struct mapping_list *list, pid_t tid, uint64_t time)
{
    struct code_changes changes = { 0 };
    size_t kept = 0;
    vector_for_each (covered, &list->covered) {
        enum likeness likeness = judge(list, &covered->mapping, tid);
        if (likeness == LIKENESS_BLANK && time < covered->since + COPYING_TIME) {
            list->covered.items[kept++] = *covered;
            continue;
        }
        if (likeness == LIKENESS_SAME) {
            covered->mapping.is_moved = true;
            insert(list, covered->mapping);
            changes = (struct code_changes){ true, true, true };
        }
        module_table_release(list->modules, covered->mapping.module);
    }
    list->covered.count = kept;
    return changes;
}

struct code_changes mapping_list_add(struct mapping_list *list, const struct event *event)
{
    const struct mapping_event *mapped = &event->mapping;
    struct mapping mapping = { mapped->avmas, .module = module_table_find(list->modules, event),
                               .number = list->made++ };
    if (mapping.module)
        mapping.load_bias = known_module_load_bias(mapping.module, mapped);
    cover(list, &mapping, event->time);
    struct code_changes changes = insert(list, mapping);
    if (list->count <= MAX_MAPPINGS)
        return changes;
    thin_out(list);
    return (struct code_changes){ true, true, true };
}
