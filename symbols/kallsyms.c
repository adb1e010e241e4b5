// A line is "ADDRESS TYPE NAME", with "\t[MODULE]" after it for what was loaded later. The
// kernel's own come first, in order of address; the rest are in no order.
#include "symbols/kallsyms.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/kernel_table.h"

/** Some symbols at the start have address 0 by nature. This many mean that all are hidden. */
#define MAX_ZERO_ADDRESSES 4096

struct kallsyms {
    /** NULL once it has been read. */
    FILE *file;
    struct kernel_table listed;
    /** While it is, `listed` has only the kernel's own symbols, which never change. */
    bool is_sorted;
    size_t own_count;
    size_t zero_addresses;
    struct kernel_table cached;
    struct error *problem;

    // For another boot than the file's.
    const struct kernel_list *other_boot;
    bool has_met_anchor;
    uint64_t shift;
};

static struct kallsyms *open_list(const char *path)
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

struct kallsyms *kallsyms_create(const char *path)
{
    struct kallsyms *kallsyms = open_list(path);
    kernel_table_load(&kallsyms->cached);
    return kallsyms;
}

struct kallsyms *kallsyms_create_for_other_boot(const struct kernel_list *list)
{
    struct kallsyms *kallsyms = open_list(list->path);
    kallsyms->other_boot = list;
    return kallsyms;
}

static void stop_reading(struct kallsyms *kallsyms)
{
    fclose(TAKE(kallsyms->file));
    if (!kallsyms->other_boot && kallsyms->own_count > kallsyms->cached.symbols.count)
        kernel_table_save(&kallsyms->listed, kallsyms->own_count);
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    if (kallsyms->file)
        stop_reading(kallsyms);
    kernel_table_deinit(&kallsyms->listed);
    kernel_table_deinit(&kallsyms->cached);
    error_destroy(kallsyms->problem);
    free(kallsyms);
}

/** Returns false where that can't be told. The kernel moves as a whole, but not its modules. */
static bool move_to_other_boot(struct kallsyms *kallsyms, const char *name, uint64_t *avma)
{
    size_t length = prefix_length(name, kallsyms->other_boot->anchor);
    if (length && name[length] == '\n') {
        kallsyms->has_met_anchor = true;
        kallsyms->shift = kallsyms->other_boot->anchor_avma - *avma;
    }
    *avma += kallsyms->shift;
    return kallsyms->has_met_anchor && !strchr(name, '\t');
}

static void add_line(struct kallsyms *kallsyms, const char *line)
{
    char *rest;
    uint64_t avma = strtoull(line, &rest, 16);
    kallsyms->zero_addresses += avma == 0;
    if (!avma || strnlen(rest, 4) < 4)
        return;
    const char *name = rest + strlen(" T ");
    if (starts_with(name, "__pfx_")) // the padding before each function
        return;
    if (kallsyms->other_boot && !move_to_other_boot(kallsyms, name, &avma))
        return;
    struct kernel_table *table = &kallsyms->listed;
    if (strchr(name, '\t') || (table->symbols.count && avma < vector_last(&table->symbols).avma))
        kallsyms->is_sorted = false;
    kallsyms->own_count += kallsyms->is_sorted;
    bool is_code = strchr("tTwW", rest[1]);
    vector_push(&table->symbols, { avma, (uint32_t)table->names.count, is_code });
    vector_append(&table->names, name, strcspn(name, ".\t\n")); // without ".isra.0" or ".cold"
    vector_push(&table->names, '\0');
}

static int compare_symbols(const void *a, const void *b)
{
    const struct kernel_symbol *first = a;
    const struct kernel_symbol *second = b;
    return first->avma != second->avma ? COMPARE(first->avma, second->avma)
                                       : COMPARE(first->name, second->name);
}

/** To the end of the code, not just to `avma`: a later run that lacked one would begin again. */
static bool has_read_enough(const struct kallsyms *kallsyms, uint64_t avma)
{
    return kallsyms->is_sorted && kernel_table_spans(&kallsyms->listed, avma) &&
           !vector_last(&kallsyms->listed.symbols).is_code;
}

static void read_past(struct kallsyms *kallsyms, uint64_t avma)
{
    SCOPED(free_guard) char *line = NULL;
    size_t capacity = 0;
    while (!has_read_enough(kallsyms, avma)) {
        if (kallsyms->zero_addresses < MAX_ZERO_ADDRESSES &&
            getline(&line, &capacity, kallsyms->file) > 0) {
            add_line(kallsyms, line);
            continue;
        }
        stop_reading(kallsyms);
        vector_sort(&kallsyms->listed.symbols, compare_symbols);
        if (!kallsyms->listed.symbols.count)
            kallsyms->problem = error_advise(error_create("the kernel hides its addresses"),
                                             "Record as root, or lower kernel.kptr_restrict.");
        return;
    }
}

const char *kallsyms_lookup(struct kallsyms *kallsyms, uint64_t avma)
{
    if (kernel_table_spans(&kallsyms->cached, avma))
        return kernel_table_find(&kallsyms->cached, avma);
    if (kallsyms->file)
        read_past(kallsyms, avma);
    return kernel_table_find(&kallsyms->listed, avma);
}

struct error *kallsyms_take_problem(struct kallsyms *kallsyms)
{
    return TAKE(kallsyms->problem);
}
