#include "symbols/function_names.h"

#include "base/alloc.h"
#include "base/map.h"
#include "symbols/common/demangle.h"
#include "symbols/common/demangle_functional.h"
#include "symbols/plt.h"

#define MOST_CACHED_BYTES MIB
/** Further into a function, its code needn't be paged in to know that it is not that. */
#define SIGNAL_RETURN_MAX_SIZE 16

struct function_names {
    const struct module_symbols *symbols;
    struct elf_file *file;
    bool is_vdso;

    /** Demangled names, by the address of their symbols' text. */
    struct map cache;
    size_t cached_bytes;
    /** The last name that was made of parts. */
    char *composed;
};

struct function_names *function_names_create(struct module *module)
{
    struct function_names *names = xcalloc(1, sizeof *names);
    names->symbols = module_symbols(module);
    names->file = module->file;
    names->is_vdso = strcmp(module->path, "[vdso]") == 0;
    return names;
}

static void drop_cache(struct function_names *names)
{
    map_free_all(&names->cache);
    names->cached_bytes = 0;
}

void function_names_destroy(struct function_names *names)
{
    if (!names)
        return;
    drop_cache(names);
    free(names->composed);
    free(names);
}

static const char *find_symbol(const struct function_names *names, uint64_t svma,
                               uint64_t start_svma)
{
    return module_symbols_find(names->symbols, svma, start_svma).name;
}

/** The vdso is stripped, and some of its entry points are only a jump to the real function. */
static const char *find_jump_to(const struct function_names *names, uint64_t start_svma)
{
    unsigned address_size = names->file->address_size;
    for (size_t i = 0; i < names->symbols->dynamic.symbols.size / elf_symbol_size(address_size);
         i++) {
        struct elf_symbol symbol = elf_symbol_at(names->symbols->dynamic.symbols, address_size, i);
        if (symbol.size && is_jump_to(names->file, symbol.svma, start_svma))
            return find_symbol(names, symbol.svma, symbol.svma);
    }
    return NULL;
}

static const char *demangled(struct function_names *names, const char *symbol)
{
    char *name = map_get(&names->cache, (uintptr_t)symbol);
    if (name)
        return name;
    if (names->cached_bytes > MOST_CACHED_BYTES)
        drop_cache(names);
    name = (names->symbols->is_by_ghc ? demangle_ghc(symbol, true) : NULL) ?: demangle(symbol);
    map_put(&names->cache, (uintptr_t)symbol, name);
    names->cached_bytes += strlen(name);
    return name;
}

static const char *compose(struct function_names *names, const char *start, const char *end)
{
    free(names->composed);
    return names->composed = xasprintf("%s%s", start, end);
}

/** Not by the alias without a prefix: that is the name of the C library's function that calls it.
 */
static const char *name_in_vdso(struct function_names *names, uint64_t svma, uint64_t start_svma)
{
    const char *symbol = find_symbol(names, svma, start_svma);
    if (!symbol && names->file)
        symbol = find_jump_to(names, start_svma);
    return symbol ? compose(names, *symbol == '_' ? "" : "__vdso_", demangled(names, symbol))
                  : NULL;
}

static const char *name_stub(struct function_names *names, struct plt_target target)
{
    const char *symbol = target.symbol;
    // lld may move an indirect function's symbol to its stub. mold gives stubs symbols with a $.
    if (!symbol && (symbol = find_symbol(names, target.stub_svma, target.stub_svma)) &&
        strchr(symbol, '$'))
        symbol = NULL;
    if (!symbol)
        symbol = find_symbol(names, target.resolver_svma, target.resolver_svma);
    return symbol ? compose(names, demangled(names, symbol), "@plt") : NULL;
}

const char *function_names_find(struct function_names *names, uint64_t svma, uint64_t start_svma,
                                struct symbol *symbol_ret)
{
    *symbol_ret = (struct symbol){ 0 };
    struct plt_target target;
    if (names->is_vdso)
        return name_in_vdso(names, svma, start_svma);
    if (names->file && plt_find_target(names->file, &names->symbols->dynamic, svma, &target))
        return name_stub(names, target);
    *symbol_ret = module_symbols_find(names->symbols, svma, start_svma);
    const char *symbol = symbol_ret->name;
    // C libraries start its CFI a byte early, since a return address is looked up a byte back.
    if (!symbol && names->file && svma - start_svma < SIGNAL_RETURN_MAX_SIZE &&
        is_signal_return(names->file, start_svma + 1))
        return "__restore_rt";
    return symbol ? demangled(names, symbol) : NULL;
}

bool function_names_were_stripped(const struct function_names *names, uint64_t svma)
{
    return !names->symbols->has_symtab && !names->symbols->embedded && !names->is_vdso &&
           names->file && !plt_contains(names->file, svma);
}
