#include "profile/query/heap/heap_samples.h"

#include "base/square_root.h"
#include "base/text.h"

void heap_samples_deinit(struct heap_samples *heap)
{
    vector_deinit(&heap->samples);
    vector_deinit(&heap->blocks);
}

void heap_samples_find(struct heap_samples *heap, const struct profile *profile, measure_id id,
                       struct heap_choice choice)
{
    heap_choose(profile, choice, &heap->blocks);
    heap->samples.count = 0;
    vector_for_each (block, &heap->blocks)
        vector_push(&heap->samples,
                    { .time = MAX(block->time, choice.from),
                      .weight = choice.measure == HEAP_ALLOCATIONS ? block_count(block)
                                                                   : block_bytes(block),
                      .stack = block->stack,
                      .thread = block->thread,
                      .kind = block->kind,
                      .measure = id });
}

uint64_t margin_of_variance(double variance)
{
    return (uint64_t)MIN(1.96 * square_root(variance), 0x1p62);
}

// clang-format off
static const char *const allocator_prefixes[] = {
    // C
    "__strdup", "__strndup", "__GI___strdup", "__GI___strndup", "__libc_reallocarray",
    "__GI___libc_reallocarray",
    // C++, with its containers
    "operator new", "__gnu_cxx::", "std::",
    // Rust, likewise
    "__rust_", "__rdl_", "__rustc::", "alloc::", "core::", "hashbrown::",
    // CPython
    "PyMem_", "_PyMem_", "_PyObject_Malloc", "_PyObject_Calloc", "_PyObject_Realloc",
};

static const char *const allocator_names[] = {
    "strdup", "strndup", "reallocarray", "xmalloc", "xcalloc", "xrealloc", "xstrdup", "g_malloc",
    "g_malloc0", "g_realloc", "PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc",
};
// clang-format on

static bool has_allocator_prefix(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(allocator_prefixes); i++)
        if (starts_with(name, allocator_prefixes[i]))
            return true;
    return false;
}

/** Such as <str>::repeat, or <&mut alloc::string::String as core::fmt::Write>::write_str. */
static bool is_standard_rust_method(const char *name)
{
    const char *type = name + strspn(name, "<&*[("), *trait = strstr(name, " as ");
    type += prefix_length(type, "mut ");
    bool is_built_in = type[strcspn(type, ":<> ")] != ':';
    return (is_built_in || has_allocator_prefix(type)) &&
           (!trait || has_allocator_prefix(trait + strlen(" as ")));
}

bool is_allocator_function(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(allocator_names); i++)
        if (strcmp(name, allocator_names[i]) == 0)
            return true;
    return *name == '<' ? strstr(name, ">::") && is_standard_rust_method(name)
                        : has_allocator_prefix(name);
}
