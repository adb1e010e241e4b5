#include "record/mappings/mapping_list.h"

#include "base/cleanup.h"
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

static bool has_runtime(const struct mapping *mapping)
{
    return mapping->module && mapping->module->claims.residents;
}

/** Its place must be free. */
static void put(struct mapping_list *list, struct mapping mapping)
{
    mapping_set_add(&list->all, mapping);
    if (mapping.module)
        mapping_set_add(&list->of_files, mapping);
    if (has_runtime(&mapping))
        mapping_set_add(&list->with_runtimes, mapping);
    list->generated += is_generated(&mapping);
    module_table_hold(list->modules, mapping.module);
}

/** Leaves the parts of `mapping` that are outside of `avmas`. */
static void cut_out(struct mapping_list *list, struct mapping mapping, struct address_range avmas)
{
    mapping_set_remove(&list->all, mapping.avmas.start);
    if (mapping.module)
        mapping_set_remove(&list->of_files, mapping.avmas.start);
    if (has_runtime(&mapping))
        mapping_set_remove(&list->with_runtimes, mapping.avmas.start);
    list->generated -= is_generated(&mapping);

    struct mapping below = mapping, above = mapping;
    below.avmas.end = avmas.start;
    above.avmas.start = avmas.end;
    if (below.avmas.start < below.avmas.end)
        put(list, below);
    if (above.avmas.start < above.avmas.end)
        put(list, above);
    module_table_release(list->modules, mapping.module);
}

void mapping_list_deinit(struct mapping_list *list)
{
    mapping_set_for_each (mapping, &list->all)
        module_table_release(list->modules, mapping->module);
    vector_for_each (covered, &list->covered)
        module_table_release(list->modules, covered->mapping.module);
    vector_deinit(&list->covered);
    mapping_set_deinit(&list->all);
    mapping_set_deinit(&list->of_files);
    mapping_set_deinit(&list->with_runtimes);
}

void mapping_list_inherit(struct mapping_list *list, const struct mapping_list *parent)
{
    if (list->modules->mapping_count + parent->all.count > MAX_MAPPINGS_IN_ALL) {
        profile_note(list->modules->profile, NOTE_RECORDING, 0,
                     "the processes are past the limit of 8 million mappings: the stacks of new "
                     "ones may be broken",
                     "Record fewer processes at once.");
        return;
    }
    mapping_set_for_each (mapping, &parent->all)
        put(list, *mapping);
    vector_append(&list->covered, parent->covered.items, parent->covered.count);
    vector_for_each (covered, &list->covered)
        module_table_hold(list->modules, covered->mapping.module);
    list->made = parent->made;
}

/** The first that has any of `avmas`, or NULL. */
static const struct mapping *first_in(const struct mapping_set *set, struct address_range avmas)
{
    const struct mapping *mapping = mapping_set_next(set, avmas.start);
    return mapping && mapping->avmas.start < avmas.end ? mapping : NULL;
}

static struct code_changes insert(struct mapping_list *list, struct mapping added)
{
    struct code_changes changes = { .of_runtimes = has_runtime(&added) };
    module_table_hold(list->modules, added.module); // what it replaces may be the last to hold it
    for (const struct mapping *old; (old = first_in(&list->all, added.avmas));) {
        changes.generated |= !old->module;
        changes.in_files |=
            old->module && (old->module != added.module || old->load_bias != added.load_bias);
        changes.of_runtimes |= has_runtime(old);
        cut_out(list, *old, added.avmas);
    }
    put(list, added);
    module_table_release(list->modules, added.module);
    return changes;
}

static int compare_ages(const void *a, const void *b)
{
    return COMPARE(((const struct mapping *)a)->number, ((const struct mapping *)b)->number);
}

/**
 * Takes the middle half, by age, from those of files or those of generated code, whichever are
 * more. The oldest are the program's own, and the newest are the likeliest to be there still.
 */
static void thin_out(struct mapping_list *list)
{
    bool drops_files = list->of_files.count > list->all.count / 2;
    SCOPED(vector_guard) VECTOR(struct mapping) group = { 0 };
    mapping_set_for_each (mapping, &list->all)
        if ((mapping->module != NULL) == drops_files)
            vector_push(&group, *mapping);
    vector_sort(&group, compare_ages);
    for (size_t i = group.count / 4; i < group.count - group.count / 4; i++)
        cut_out(list, group.items[i], group.items[i].avmas);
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

    for (const struct mapping *each = mapping_set_next(&list->of_files, added->avmas.start);
         each && each->avmas.start < added->avmas.end;
         each = mapping_set_next(&list->of_files, each->avmas.end)) {
        struct mapping old = *each;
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
    if (list->all.count <= MAX_MAPPINGS)
        return changes;
    thin_out(list);
    return (struct code_changes){ true, true, true };
}
