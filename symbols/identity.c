#include "symbols/identity.h"

#include <ctype.h>

#include "base/text.h"
#include "symbols/common/demangle.h"
#include "symbols/common/demangle_functional.h"

static bool is_local(struct symbol symbol)
{
    return ELF64_ST_BIND(symbol.fields.info) == STB_LOCAL;
}

/** Whether optimising at link time has given it a number, as it does where static names clash. */
static bool is_renamed(const char *name)
{
    const char *dot = strchr(name, '.');
    return dot && (isdigit((unsigned char)dot[1]) || starts_with(dot, ".lto_priv.") ||
                   starts_with(dot, ".llvm."));
}

struct function_identity symbol_identity(struct symbol symbol)
{
    const char *name = symbol.name;
    struct function_identity by_address = { FUNCTION_LOCAL, .start_svma = symbol.fields.svma };
    // Rust's linkage follows how the compiler has divided the crate. "$u7b$" is a brace.
    if (may_be_rust(name))
        return strstr(name, "$u7b$$u7b$") && !is_piece(name)
                   ? by_address
                   : (struct function_identity){ .kind = FUNCTION_UNKNOWN };
    if (is_ocaml(name) || (is_renamed(name) && !is_piece(name)))
        return by_address;
    if (!is_local(symbol) || symbol.fields.visibility != STV_DEFAULT)
        return (struct function_identity){ .kind = is_piece(name) ? FUNCTION_UNKNOWN
                                                                  : FUNCTION_GLOBAL };
    // Each unit has its own pieces of an inline function of C++.
    if (is_piece(name) && is_mangled(name) && !starts_with(name, "_ZL") &&
        !strstr(name, "_GLOBAL__N"))
        return (struct function_identity){ .kind = FUNCTION_UNKNOWN };

    struct function_identity identity = { .kind =
                                              is_piece(name) ? FUNCTION_PIECE : FUNCTION_LOCAL };
    identity.number = symbol_unit(symbol, &identity.file);
    return identity.number || is_piece(name) ? identity : by_address;
}

/** Most constructors and destructors have two symbols, as with "C1" and "C2". After that come the
 * end of the name, a template's arguments or a tag. */
static bool are_variants(const char *first, const char *second)
{
    size_t same = 0;
    while (first[same] && first[same] == second[same])
        same++;
    return same && strchr("CD", first[same - 1]) && is_mangled(first) &&
           isdigit((unsigned char)first[same]) && isdigit((unsigned char)second[same]) &&
           first[same + 1] && strchr("BEI", first[same + 1]) &&
           strcmp(first + same + 1, second + same + 1) == 0;
}

/** It spares demangling, which costs several times as much as the rest of a lookup. */
static bool name_one_function(const char *first, const char *second)
{
    SCOPED(free_guard) char *a = xstrdup(first);
    SCOPED(free_guard) char *b = xstrdup(second);
    drop_copy_suffixes(a);
    drop_copy_suffixes(b);
    return strcmp(a, b) == 0 || are_variants(a, b);
}

/** Whether `symbol`, or another at its address, is of the function that `other` names. */
static bool goes_by_name_of(struct symbol symbol, struct symbol other)
{
    SCOPED(vector_guard) struct symbols aliases = { 0 };
    symbol_list_aliases(symbol, &aliases);
    vector_for_each (alias, &aliases)
        if (name_one_function(alias->name, other.name))
            return true;
    return name_one_function(symbol.name, other.name);
}

bool symbols_share_function(struct symbol first, struct symbol second)
{
    if (!first.name || !second.name)
        return false;
    return is_piece(first.name) ? goes_by_name_of(second, first) : goes_by_name_of(first, second);
}

/** C libraries give a function further names on purpose: weak ones, reserved ones and old ones. */
static bool may_be_twin(struct symbol symbol)
{
    bool is_weak = ELF64_ST_BIND(symbol.fields.info) == STB_WEAK;
    return ELF64_ST_TYPE(symbol.fields.info) == STT_FUNC && symbol.fields.size &&
           !symbol_is_old_version(symbol) &&
           (is_mangled(symbol.name) || (!is_weak && *symbol.name != '_'));
}

/** Unlike a global symbol that the linker has made local. */
static bool is_static(struct symbol symbol)
{
    return is_local(symbol) && symbol_unit(symbol, &(const char *){ NULL });
}

static bool are_twins(const struct module_symbols *symbols, struct symbol first,
                      struct symbol second)
{
    bool are_local = is_static(first) && is_static(second);
    if (strcmp(first.name, second.name) == 0)
        return are_local;
    // Compilers fold too, but leave the global functions of C their own addresses.
    if (!symbols->linker_folds && !are_local &&
        !(is_mangled(first.name) && is_mangled(second.name)))
        return false;
    if (!may_be_rust(first.name))
        return !name_one_function(first.name, second.name);
    // The instances of a generic function may differ only in their hashes.
    SCOPED(free_guard) char *a = demangle(first.name);
    SCOPED(free_guard) char *b = demangle(second.name);
    return strcmp(a, b) != 0;
}

bool symbol_find_twins(const struct module_symbols *symbols, struct symbol symbol,
                       struct symbols *ret)
{
    SCOPED(vector_guard) struct symbols all = { 0 };
    symbol_list_aliases(symbol, &all);
    if (!all.count)
        return false;
    vector_replace(&all, 0, 0, &symbol, 1);
    size_t count = 0;
    bool is_folded = false;
    vector_for_each (each, &all) {
        if (!may_be_twin(*each) || each->fields.size != symbol.fields.size)
            continue;
        is_folded = is_folded || (count && are_twins(symbols, all.items[0], *each));
        all.items[count++] = *each;
    }
    if (is_folded && ret)
        vector_append(ret, all.items, count);
    return is_folded;
}
