#include "symbols/dwarf/functions.h"

#include "base/alloc.h"
#include "symbols/common/source_place.h"
#include "symbols/dwarf/budget.h"
#include "symbols/dwarf/ranges.h"

/** A tail call may be known only by where it starts. */
#define LONGEST_JUMP 6

struct entry unit_function_at(struct dwarf_unit *unit, uint64_t svma)
{
    if (!unit->functions_indexed) {
        SCOPED(vector_guard) struct u32_vector offsets = { 0 };
        unit_list_functions(unit, &offsets);
        vector_for_each (offset, &offsets)
            entry_add_ranges(entry_at(unit, *offset), &unit->functions, *offset);
        if (!unit_charge_table(unit, unit->functions.count * sizeof *unit->functions.items))
            vector_deinit(&unit->functions);
        unit->functions_indexed = true;
    }
    const struct indexed_range *found = range_index_find(&unit->functions, svma);
    return found ? entry_at(unit, found->value) : (struct entry){ 0 };
}

/** Goes through the children of a function, and through those of its blocks in their place. */
struct scope_walk {
    struct entry next;
    /** For each block that is open, the entry after it. */
    VECTOR(struct entry) after_blocks;
};

static void scope_walk_deinit(struct scope_walk *walk)
{
    vector_deinit(&walk->after_blocks);
}

static struct entry scope_walk_next(struct scope_walk *walk)
{
    for (;;) {
        struct entry entry = walk->next;
        if (!entry.tag && !walk->after_blocks.count)
            return entry;
        if (!entry.tag) {
            walk->next = walk->after_blocks.items[--walk->after_blocks.count];
            continue;
        }
        walk->next = entry_next_sibling(entry);
        if (entry.tag != DW_TAG_lexical_block && entry.tag != DW_TAG_try_block &&
            entry.tag != DW_TAG_catch_block)
            return entry;
        vector_push(&walk->after_blocks, walk->next);
        walk->next = entry_first_child(entry);
    }
}

/** A list of them ends with one of size 0. */
struct call_range {
    /** From the start of the module's code. */
    uint32_t start;
    uint32_t size;
    uint32_t entry_offset;
};

static const struct call_range *calls_of(struct entry caller)
{
    struct dwarf_unit *unit = caller.unit;
    struct call_range *list = map_get(&unit->caches[CACHE_INLINED_CALLS], caller.offset);
    if (list)
        return list;
    SCOPED(vector_guard) struct range_index calls = { 0 };
    SCOPED(scope_walk_deinit) struct scope_walk walk = { .next = entry_first_child(caller) };
    for (struct entry child; (child = scope_walk_next(&walk)).tag;)
        if (child.tag == DW_TAG_inlined_subroutine)
            entry_add_ranges(child, &calls, child.offset);
    list = xcalloc(calls.count + 1, sizeof *list);
    // The last first: where a compiler lets calls overlap, other tools take the last too.
    size_t left = calls.count;
    vector_for_each (call, &calls)
        list[--left] = (struct call_range){
            .start = (uint32_t)(call->range.start - unit->file->pool->code.start),
            .size = (uint32_t)(call->range.end - call->range.start),
            .entry_offset = (uint32_t)call->value,
        };
    return unit_cache(unit, CACHE_INLINED_CALLS, caller.offset, list,
                      (calls.count + 1) * sizeof *list);
}

struct entry entry_inlined_call_at(struct entry caller, uint64_t svma)
{
    if (!caller.tag || !caller.abbreviation->has_children)
        return (struct entry){ 0 };
    uint64_t offset = svma - caller.unit->file->pool->code.start;
    for (const struct call_range *call = calls_of(caller); call->size; call++)
        if (offset - call->start < call->size)
            return entry_at(caller.unit, call->entry_offset);
    return (struct entry){ 0 };
}

/** `svma` is the last byte of a call or a jump. */
static bool is_site_at(struct entry site, uint64_t svma)
{
    if (site.tag == DW_TAG_GNU_call_site)
        return entry_number(site, DW_AT_low_pc) == svma + 1;
    if (site.tag != DW_TAG_call_site)
        return false;
    uint64_t end = entry_number(site, DW_AT_call_return_pc);
    return end ? end == svma + 1 : svma - entry_number(site, DW_AT_call_pc) < LONGEST_JUMP;
}

struct entry entry_callee_at(struct entry function, uint64_t svma)
{
    // GCC lists a call in the inlined call that makes it, and clang in the real function.
    for (unsigned depth = 0; function.tag && depth < DEEPEST_INLINING; depth++) {
        SCOPED(scope_walk_deinit) struct scope_walk walk = { .next = entry_first_child(function) };
        struct entry site = { 0 };
        for (struct entry child; (child = scope_walk_next(&walk)).tag;)
            if (is_site_at(child, svma) &&
                entry_number(child, DW_AT_call_pc) >= entry_number(site, DW_AT_call_pc))
                site = child;
        if (site.tag)
            return entry_follow(site, site.tag == DW_TAG_call_site ? DW_AT_call_origin
                                                                   : DW_AT_abstract_origin);
        function = entry_inlined_call_at(function, svma);
    }
    return (struct entry){ 0 };
}
