#include "profile/indexes.h"

#include "base/alloc.h"
#include "base/hash.h"

static uint64_t hash_string(const char *text)
{
    return secret_hash_bytes(text, strlen(text));
}

string_id indexes_intern_string(struct indexes *indexes, struct profile_strings *strings,
                                const char *text)
{
    struct id_index *index = &indexes->strings;
    for (size_t id = index->count; id < strings->count; id++)
        id_index_add(index, hash_string(strings->items[id]), id);

    uint64_t hash = hash_string(text);
    id_index_for_each_match (id, index, hash)
        if (strcmp(strings->items[id], text) == 0)
            return id;
    id_index_add(index, hash, strings->count);
    vector_push(strings, xstrdup(text));
    return (string_id)strings->count - 1;
}

_Static_assert(sizeof(struct profile_function) == 6 * sizeof(uint32_t) + sizeof(uint64_t),
               "a function has no padding, so its bytes can be compared");

static uint64_t hash_function(const struct profile_function *function)
{
    return secret_hash_bytes(function, sizeof *function);
}

function_id indexes_intern_function(struct indexes *indexes, struct profile_functions *functions,
                                    struct profile_function function)
{
    struct id_index *index = &indexes->functions;
    const struct profile_function *known = functions->items;
    for (size_t id = index->count; id < functions->count; id++)
        id_index_add(index, hash_function(&known[id]), id);

    id_index_for_each_match (id, index, hash_function(&function))
        if (memcmp(&known[id], &function, sizeof function) == 0)
            return id;
    vector_push(functions, function);
    return (function_id)functions->count - 1;
}

/** Most stacks have one child at most, so only the later ones go into the hash index. */
static void index_new_stacks(struct indexes *indexes, const struct profile_stacks *stacks)
{
    struct u32_vector *first_children = &indexes->first_children;
    size_t id = MAX(first_children->count, STACK_ROOT + 1);
    vector_extend_to(first_children, stacks->count);
    for (; id < stacks->count; id++) {
        struct profile_stack stack = stacks->items[id];
        if (first_children->items[stack.parent])
            id_index_add(&indexes->stacks, secret_hash(stack.parent, stack.frame), id);
        else
            first_children->items[stack.parent] = (stack_id)id;
    }
}

stack_id indexes_intern_stack(struct indexes *indexes, struct profile_stacks *stacks,
                              stack_id parent, frame_id frame)
{
    index_new_stacks(indexes, stacks);
    const struct profile_stack *known = stacks->items;
    stack_id first = indexes->first_children.items[parent];
    if (first && known[first].frame == frame)
        return first;
    if (first)
        id_index_for_each_match (id, &indexes->stacks, secret_hash(parent, frame))
            if (known[id].parent == parent && known[id].frame == frame)
                return id;
    vector_push(stacks, (struct profile_stack){ parent, frame });
    return (stack_id)stacks->count - 1;
}

struct profile_note *indexes_find_note(struct indexes *indexes, const struct profile_notes *notes,
                                       const struct profile_note *wanted)
{
    struct id_index *index = &indexes->notes;
    struct profile_note *known = notes->items;
    for (size_t id = index->count; id < notes->count; id++)
        id_index_add(index, secret_hash(known[id].module, known[id].cause), id);

    id_index_for_each_match (id, index, secret_hash(wanted->module, wanted->cause))
        if (known[id].topic == wanted->topic && known[id].module == wanted->module &&
            known[id].cause == wanted->cause)
            return &known[id];
    return NULL;
}

void indexes_drop(struct indexes *indexes, enum profile_table table)
{
    if (table == ROWS(strings)) {
        id_index_deinit(&indexes->strings);
    } else if (table == ROWS(functions)) {
        id_index_deinit(&indexes->functions);
    } else if (table == ROWS(frames)) {
        indexes->frames_with_places = 0;
    } else if (table == ROWS(stacks)) {
        id_index_deinit(&indexes->stacks);
        vector_deinit(&indexes->first_children);
    } else if (table == ROWS(notes)) {
        id_index_deinit(&indexes->notes);
    }
}
