#include "symbols/dwarf/functions.h"

#include "base/alloc.h"
#include "symbols/dwarf/budget.h"
#include "symbols/dwarf/ranges.h"

#define DEEPEST_BLOCK 256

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

static void collect_calls(struct entry parent, unsigned depth, struct range_index *calls)
{
    entry_for_each_child (child, parent) {
        bool is_block = child.tag == DW_TAG_lexical_block || child.tag == DW_TAG_try_block ||
                        child.tag == DW_TAG_catch_block;
        if (child.tag == DW_TAG_inlined_subroutine)
            entry_add_ranges(child, calls, child.offset);
        else if (is_block && depth < DEEPEST_BLOCK)
            collect_calls(child, depth + 1, calls);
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
    collect_calls(caller, 0, &calls);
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
