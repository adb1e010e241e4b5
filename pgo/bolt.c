// BOLT's profile without branch records: a line for each sampled offset in a function.
#include <inttypes.h>

#include "base/text.h"
#include "pgo/format.h"

struct local {
    const char *name;
    uint64_t svma;
};

struct locals {
    VECTOR_FIELDS(struct local);
};

static int compare_locals(const void *left, const void *right)
{
    const struct local *a = left, *b = right;
    return strcmp(a->name, b->name) ?: COMPARE(a->svma, b->svma);
}

static void list_locals(const struct elf_file *file, struct locals *locals)
{
    const struct elf_section *table = elf_file_section(file, ".symtab");
    if (!table || table->link >= file->sections.count)
        return;
    for (size_t i = 0; i < table->stored.size / elf_symbol_size(file->address_size); i++) {
        struct elf_symbol symbol = elf_symbol_at(table->stored, file->address_size, i);
        const char *name = string_at(file->sections.items[table->link].stored, symbol.name);
        if (ELF64_ST_BIND(symbol.info) == STB_LOCAL && ELF64_ST_TYPE(symbol.info) != STT_FILE)
            vector_push(locals, { name, symbol.svma });
    }
    vector_sort(locals, compare_locals);
}

/** BOLT numbers the local symbols of one name by address, from 1. 0 for a global one. */
static size_t number_of(const struct locals *locals, struct symbol symbol)
{
    struct local key = { symbol.name, symbol.fields.svma };
    const struct local *found =
        locals->count ? bsearch(&key, locals->items, locals->count, sizeof key, compare_locals)
                      : NULL;
    if (!found)
        return 0;
    const struct local *first = found;
    while (first > locals->items && !strcmp(first[-1].name, key.name))
        first--;
    return (size_t)(found - first) + 1;
}

/** The caller frees it. */
static char *spell(const struct locals *locals, struct symbol symbol)
{
    SCOPED(vector_guard) VECTOR(char) name = { 0 };
    for (const char *at = symbol.name; *at; at++) {
        if (*at == ' ' || *at == '\\')
            vector_push(&name, '\\');
        vector_push(&name, *at == '\n' ? '?' : *at);
    }
    vector_push(&name, '\0');
    size_t number = number_of(locals, symbol);
    return number ? xasprintf("%s/%zu", name.items, number) : xstrdup(name.items);
}

static struct error *write_bolt(const struct pgo_job *job, const struct binary *binary)
{
    const struct elf_file *file = binary->module->file;
    if (!elf_file_section(file, ".rela.text"))
        job->warn(error_advise(
            error_create("%s has no relocations, so BOLT cannot move its functions", file->path),
            "Link it with -Wl,--emit-relocs, and record again."));
    SCOPED(vector_guard) struct locals locals = { 0 };
    list_locals(file, &locals);
    // For cycles, BOLT divides the samples of a block by its length, which suits time as well.
    const struct measure *measure = &job->query->measure;
    text_print_line(job->out, "no_lbr %s", measure->is_cpu_time ? "cycles" : measure->name);
    struct symbol function;
    for (uint64_t svma = 0; binary_next_function(binary, &svma, &function);) {
        SCOPED(free_guard) char *name = spell(&locals, function);
        struct hits hits = hits_within(&binary->leaves, symbol_range(function));
        vector_for_each (hit, &hits)
            fprintf(job->out, "1 %s %" PRIx64 " %.0f\n", name, hit->svma - function.fields.svma,
                    MAX(hit->samples, 1));
    }
    return NULL;
}

const struct pgo_format bolt_format = { "bolt", ".fdata", .write = write_bolt };
