#include "symbols/dwarf/functions.h"

#include "base/alloc.h"
#include "symbols/dwarf/ranges.h"

#define DEEPEST_NESTING 512
#define NO_CALLER UINT32_MAX

// Most of a unit describes types, and most functions stand outside them. So the search goes deeper
// only when it has failed.
enum search_depth {
    SEARCH_NOTHING,
    SEARCH_NAMESPACES,
    SEARCH_FUNCTIONS, // and all within them: lambdas, local classes and nested functions
    SEARCH_TYPES,
};

static enum search_depth depth_to_enter(uint16_t tag, bool in_function)
{
    switch (tag) {
    case DW_TAG_namespace:
    case DW_TAG_module:
        return SEARCH_NAMESPACES;
    case DW_TAG_subprogram:
    case DW_TAG_lexical_block:
        return SEARCH_FUNCTIONS;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_interface_type:
    case DW_TAG_inlined_subroutine:
        return in_function && tag != DW_TAG_inlined_subroutine ? SEARCH_FUNCTIONS : SEARCH_TYPES;
    default:
        return SEARCH_TYPES + 1;
    }
}

/** `depth` is what it took to get to `parent`. The shallower searches have added what they met. */
static void index_functions(struct entry parent, enum search_depth depth, unsigned nesting)
{
    struct dwarf_unit *unit = parent.unit;
    entry_for_each_child (child, parent) {
        if (child.tag == DW_TAG_subprogram && depth == unit->search_depth)
            entry_add_ranges(child, &unit->functions, child.offset);
        enum search_depth needed = depth_to_enter(child.tag, depth == SEARCH_FUNCTIONS);
        if (needed <= unit->search_depth && nesting < DEEPEST_NESTING)
            index_functions(child, MAX(depth, needed), nesting + 1);
    }
}

uint64_t unit_function_at(struct dwarf_unit *unit, uint64_t svma)
{
    const struct indexed_range *found;
    while (!(found = range_index_find(&unit->functions, svma)) &&
           unit->search_depth < SEARCH_TYPES) {
        unit->search_depth++;
        SCOPED_ENTRY root = entry_root(unit);
        index_functions(root, SEARCH_NAMESPACES, 0);
    }
    return found ? found->value : 0;
}

struct call_tree {
    struct inlined_calls calls;
    /** The value of each is an index in `calls`. A caller's come before those of its callees. */
    struct range_index ranges;
};

static void collect_calls(struct entry parent, uint32_t caller, unsigned nesting,
                          struct call_tree *tree)
{
    if (nesting > DEEPEST_NESTING)
        return;
    entry_for_each_child (child, parent) {
        uint32_t index = (uint32_t)tree->calls.count;
        if (child.tag == DW_TAG_inlined_subroutine) {
            entry_add_ranges(child, &tree->ranges, index);
            vector_push(&tree->calls, (struct inlined_call){
                                          .offset = (uint32_t)child.offset,
                                          .file = (uint32_t)entry_number(child, DW_AT_call_file),
                                          .line = (uint32_t)entry_number(child, DW_AT_call_line),
                                          .caller = caller,
                                      });
            collect_calls(child, index, nesting + 1, tree);
        } else if (child.tag == DW_TAG_lexical_block || child.tag == DW_TAG_try_block ||
                   child.tag == DW_TAG_catch_block) {
            collect_calls(child, caller, nesting + 1, tree);
        }
    }
}

/** A call_tree as the cache keeps it. The calls follow the ranges. */
struct packed_tree {
    size_t range_count;
    struct packed_range {
        /** From the start of the module's code. */
        uint32_t offset;
        uint32_t size;
        uint32_t call;
    } ranges[];
};

static struct inlined_call *packed_calls(struct packed_tree *tree)
{
    return (struct inlined_call *)(tree->ranges + tree->range_count);
}

static struct packed_tree *tree_of(struct dwarf_unit *unit, uint64_t function)
{
    struct packed_tree *packed = map_get(&unit->caches[CACHE_INLINED_CALLS], function);
    if (packed)
        return packed;
    struct call_tree tree = { 0 };
    SCOPED_ENTRY entry = entry_at(unit, function);
    collect_calls(entry, NO_CALLER, 0, &tree);

    size_t calls_size = tree.calls.count * sizeof *tree.calls.items;
    size_t size = sizeof *packed + tree.ranges.count * sizeof *packed->ranges + calls_size;
    packed = xmalloc(size);
    packed->range_count = 0;
    vector_for_each (item, &tree.ranges)
        packed->ranges[packed->range_count++] = (struct packed_range){
            (uint32_t)(item->range.start - unit->file->pool->code.start),
            (uint32_t)(item->range.end - item->range.start),
            (uint32_t)item->value,
        };
    if (calls_size)
        memcpy(packed_calls(packed), tree.calls.items, calls_size);
    vector_deinit(&tree.ranges);
    vector_deinit(&tree.calls);
    return unit_cache(unit, CACHE_INLINED_CALLS, function, packed, size);
}

void unit_inlined_calls_at(struct dwarf_unit *unit, uint64_t function, uint64_t svma,
                           struct inlined_calls *ret)
{
    struct packed_tree *tree = tree_of(unit, function);
    uint32_t offset = (uint32_t)(svma - unit->file->pool->code.start);
    uint32_t call = NO_CALLER;
    for (size_t i = tree->range_count; i-- && call == NO_CALLER;)
        if (offset - tree->ranges[i].offset < tree->ranges[i].size)
            call = tree->ranges[i].call;
    for (; call != NO_CALLER; call = packed_calls(tree)[call].caller)
        vector_push(ret, packed_calls(tree)[call]);
}
