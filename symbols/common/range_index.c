#include "symbols/common/range_index.h"

void range_index_add(struct range_index *index, struct address_range range, uint64_t value)
{
    if (range.start < range.end)
        vector_push(index, (struct indexed_range){ .range = range, .value = value });
}

static int compare_ranges(const void *left, const void *right)
{
    const struct indexed_range *a = left;
    const struct indexed_range *b = right;
    return a->range.start != b->range.start ? COMPARE(a->range.start, b->range.start)
                                            : COMPARE(b->value, a->value);
}

static void sort(struct range_index *index)
{
    vector_sort(index, compare_ranges);
    uint64_t reach = 0;
    vector_for_each (item, index)
        item->reach = reach = MAX(reach, item->range.end);
    index->sorted_count = index->count;
}

const struct indexed_range *range_index_find(struct range_index *index, uint64_t address)
{
    if (index->sorted_count != index->count)
        sort(index);
    size_t i = vector_count_up_to(index, range.start, address);
    while (i-- && index->items[i].reach > address)
        if (address < index->items[i].range.end)
            return &index->items[i];
    return NULL;
}
