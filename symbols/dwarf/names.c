#include "symbols/dwarf/names.h"

#include "base/alloc.h"
#include "symbols/common/demangle.h"
#include "symbols/dwarf/cxx_names.h"

/** Compilers chain three or four. Damaged entries may go round in a circle. */
#define MOST_ORIGINS 8

// DW_LANG_* that came after DWARF 5, and that older headers lack.
enum {
    LANGUAGE_CXX17 = 0x2a,
    LANGUAGE_CXX20 = 0x2b,
    LANGUAGE_C17 = 0x2c,
};

static bool is_c(uint16_t language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

static bool is_cxx(uint16_t language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == LANGUAGE_CXX17 || language == LANGUAGE_CXX20;
}

/** From an inlined call or a copy to the function, and from a definition to its declaration. */
static struct entry origin_of(struct entry entry)
{
    struct entry origin = entry_follow(entry, DW_AT_abstract_origin);
    return origin.tag ? origin : entry_follow(entry, DW_AT_specification);
}

static const char *own_linkage_name(struct entry entry)
{
    return entry_string(entry, DW_AT_linkage_name) ?: entry_string(entry, DW_AT_MIPS_linkage_name);
}

static char *spell(struct naming *naming, struct entry entry)
{
    // The units that dwz makes have no language of their own.
    const struct unit_bases *bases = unit_bases(entry.unit);
    if (!bases->language)
        bases = naming->bases;
    const char *linkage_name = own_linkage_name(entry);
    // In C it is only an assembler's label, such as __GI_memcpy.
    if (linkage_name &&
        (is_mangled(linkage_name) || !(is_c(bases->language) || is_cxx(bases->language))))
        return demangle(linkage_name);

    struct entry origin = origin_of(entry);
    const char *name = origin.tag ? entry_function_name(naming, origin) : NULL;
    if (name)
        return xstrdup(name);
    name = entry_string(entry, DW_AT_name);
    if (name && is_cxx(bases->language))
        return cxx_function_name(naming, entry, bases->describes_signatures);
    return xstrdup(name ? name : "");
}

const char *function_name(struct entry function)
{
    if (!function.tag)
        return NULL;
    struct naming naming = { .bases = unit_bases(function.unit), .spell_function = spell };
    // The many inlined calls of a function share the name that its own entry caches.
    struct entry origin = entry_follow(function, DW_AT_abstract_origin);
    const char *name = entry_function_name(&naming, origin.tag ? origin : function);
    function.unit->file->pool->has_cut_names |= naming.is_cut;
    return name;
}

const char *function_linkage_name(struct entry function)
{
    const char *plain = NULL;
    for (unsigned steps = 0; function.tag && steps < MOST_ORIGINS; steps++) {
        const char *name = own_linkage_name(function);
        if (name)
            return name;
        plain = plain ?: entry_string(function, DW_AT_name);
        function = origin_of(function);
    }
    return plain;
}

struct declaration function_declaration(struct entry function)
{
    struct declaration found = { 0 };
    // Whether Rust's functions are external follows how the compiler has divided the crate.
    bool is_rust = function.tag && unit_bases(function.unit)->language == DW_LANG_Rust;
    bool is_global = false;
    for (unsigned steps = 0; function.tag && steps < MOST_ORIGINS; steps++) {
        const char *name = is_rust ? entry_string(function, DW_AT_name) : NULL;
        const char *number = name && *name == '{' ? strchr(name, '#') : NULL; // {closure#0}
        if (number)
            found.number = (uint32_t)strtoul(number + 1, NULL, 10) + 1;
        is_global |= is_rust ? name && *name != '{' : entry_number(function, DW_AT_external) != 0;
        if (!found.with_file.tag && entry_value(function, DW_AT_decl_file).form)
            found.with_file = function;
        found.line = found.line ?: (uint32_t)entry_number(function, DW_AT_decl_line);
        function = origin_of(function);
    }
    // An assembler declares nothing, and calls external whatever is exported.
    if (found.with_file.tag && (is_global || found.line))
        found.kind = is_global ? FUNCTION_GLOBAL : FUNCTION_LOCAL;
    return found;
}
