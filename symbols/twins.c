#include "symbols/twins.h"

#include "symbols/common/demangle.h"

void twins_deinit(struct twins *twins)
{
    vector_deinit(&twins->all);
    vector_free_all(&twins->names);
}

bool twins_find(struct twins *twins, const struct module_symbols *symbols, struct symbol symbol)
{
    if (twins->symbol.table != symbol.table || twins->symbol.index != symbol.index) {
        twins_deinit(twins);
        twins->symbol = symbol;
        symbol_find_twins(symbols, symbol, &twins->all);
        vector_for_each (twin, &twins->all)
            vector_push(&twins->names, demangle(twin->name));
    }
    return twins->all.count;
}

static char *const *find_name(const struct twins *twins, const char *wanted)
{
    vector_for_each (name, &twins->names)
        if (wanted && strcmp(*name, wanted) == 0)
            return name;
    return NULL;
}

/** Past the arguments of a template or a function, if they start at `at`. */
static const char *skip_arguments(const char *at)
{
    int depth = 0;
    do {
        depth += (*at == '<' || *at == '(') - (depth && (*at == '>' || *at == ')'));
        at += depth > 0;
    } while (depth && *at);
    return at;
}

static bool are_of_one_template(const char *first, const char *second)
{
    // Rust's <T as Trait> are no arguments.
    if (*first == '<' || !strchr(first, '<'))
        return false;
    while (*first && *first == *second) {
        first = skip_arguments(first);
        second = skip_arguments(second);
        first += *first != '\0';
        second += *second != '\0';
    }
    return *first == *second;
}

static bool have_one_source(const struct source_place *first, const struct source_place *second)
{
    const struct function_identity *a = &first->identity, *b = &second->identity;
    if (a->kind == FUNCTION_LOCAL && b->kind == FUNCTION_LOCAL && a->file && b->file &&
        (a->line != b->line || strcmp(a->file, b->file) != 0))
        return false;
    return strcmp(first->function, second->function) == 0 ||
           are_of_one_template(first->function, second->function);
}

void twins_choose(const struct twins *twins, struct source_place called,
                  struct source_places *places)
{
    vector_extend_to(places, 1);
    struct source_place *kept = places->items;
    kept->function = *(find_name(twins, kept->function) ?: twins->names.items);
    char *const *name = find_name(twins, called.function);
    if (!name) {
        kept->identity = (struct function_identity){ .kind = FUNCTION_FOLDED };
        return;
    }
    called.function = *name;
    if (!called.identity.kind)
        called.identity = symbol_identity(twins->all.items[name - twins->names.items]);
    if (have_one_source(kept, &called)) {
        called.file = kept->file;
        called.line = kept->line;
    } else {
        places->count = 1;
    }
    *kept = called;
}
