// A line is "ADDRESS TYPE NAME", with "\t[MODULE]" after it for what was loaded later. The
// kernel's own come first, in order of address; the rest are in no order.
#include "symbols/kallsyms.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/vector.h"

/** The file gives no sizes. An address further than this from a symbol is in code that has none. */
#define MAX_FUNCTION_SIZE (128 * KIB)
/** Some symbols at the start have address 0 by nature. This many mean that all are hidden. */
#define MAX_ZERO_ADDRESSES 4096

struct kernel_symbol {
    uint64_t avma;
    /** In `names`. */
    uint32_t name;
    bool is_code;
};

struct kallsyms {
    /** NULL once it has been read. */
    FILE *file;
    VECTOR(struct kernel_symbol) symbols;
    VECTOR(char) names;
    bool is_sorted;
    size_t zero_addresses;
    struct error *problem;
};

struct kallsyms *kallsyms_create(const char *path)
{
    struct kallsyms *kallsyms = xcalloc(1, sizeof *kallsyms);
    kallsyms->is_sorted = true;
    kallsyms->file = fopen(path, "re");
    if (kallsyms->file)
        setvbuf(kallsyms->file, NULL, _IOFBF, 64 * KIB);
    else
        kallsyms->problem = error_advise(error_os(errno, "cannot read %s", path),
                                         "The kernel needs CONFIG_KALLSYMS for its names.");
    return kallsyms;
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    if (kallsyms->file)
        fclose(kallsyms->file);
    vector_deinit(&kallsyms->symbols);
    vector_deinit(&kallsyms->names);
    error_destroy(kallsyms->problem);
    free(kallsyms);
}

static void add_line(struct kallsyms *kallsyms, const char *line)
{
    char *rest;
    uint64_t avma = strtoull(line, &rest, 16);
    kallsyms->zero_addresses += avma == 0;
    if (!avma || strnlen(rest, 4) < 4)
        return;
    const char *name = rest + strlen(" T ");
    if (strncmp(name, "__pfx_", strlen("__pfx_")) == 0) // the padding before each function
        return;
    if (kallsyms->symbols.count && avma < vector_last(&kallsyms->symbols).avma)
        kallsyms->is_sorted = false;
    if (strchr(name, '\t'))
        kallsyms->is_sorted = false;
    bool is_code = strchr("tTwW", rest[1]);
    vector_push(&kallsyms->symbols, { avma, (uint32_t)kallsyms->names.count, is_code });
    vector_append(&kallsyms->names, name, strcspn(name, ".\t\n")); // without ".isra.0" or ".cold"
    vector_push(&kallsyms->names, '\0');
}

static int compare_symbols(const void *a, const void *b)
{
    const struct kernel_symbol *first = a;
    const struct kernel_symbol *second = b;
    return first->avma != second->avma ? COMPARE(first->avma, second->avma)
                                       : COMPARE(first->name, second->name);
}

static void read_past(struct kallsyms *kallsyms, uint64_t avma)
{
    SCOPED(free_guard) char *line = NULL;
    size_t capacity = 0;
    while (!kallsyms->is_sorted || !kallsyms->symbols.count ||
           vector_last(&kallsyms->symbols).avma <= avma) {
        if (kallsyms->zero_addresses < MAX_ZERO_ADDRESSES &&
            getline(&line, &capacity, kallsyms->file) > 0) {
            add_line(kallsyms, line);
            continue;
        }
        fclose(TAKE(kallsyms->file));
        vector_sort(&kallsyms->symbols, compare_symbols);
        if (!kallsyms->symbols.count)
            kallsyms->problem = error_advise(error_create("the kernel hides its addresses"),
                                             "Record as root, or lower kernel.kptr_restrict.");
        return;
    }
}

const char *kallsyms_lookup(struct kallsyms *kallsyms, uint64_t avma)
{
    if (kallsyms->file)
        read_past(kallsyms, avma);
    size_t count = vector_count_up_to(&kallsyms->symbols, avma, avma);
    const struct kernel_symbol *symbol = count ? &kallsyms->symbols.items[count - 1] : NULL;
    if (!symbol || !symbol->is_code || avma - symbol->avma >= MAX_FUNCTION_SIZE)
        return NULL;
    return kallsyms->names.items + symbol->name;
}

struct error *kallsyms_take_problem(struct kallsyms *kallsyms)
{
    return TAKE(kallsyms->problem);
}
