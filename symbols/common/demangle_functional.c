#include "symbols/common/demangle_functional.h"

#include "base/cleanup.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

bool is_ocaml(const char *symbol)
{
    return starts_with(symbol, "caml") && is_capital(symbol[4]) &&
           (strstr(symbol, "__") || strpbrk(symbol, ".$"));
}

char *demangle_ocaml(const char *symbol)
{
    char *name = xstrdup(symbol + strlen("caml"));
    char *stamp = strrchr(name, '_');
    if (stamp && stamp[1] && !stamp[1 + strspn(stamp + 1, DIGITS)])
        *stamp = '\0';
    // Since OCaml 5.1 a dot follows the module, and what comes after it is no path.
    const char *path_end = strchrnul(name, '.');
    char *to = name;
    for (const char *from = name; *from;) {
        if (from < path_end && starts_with(from, "__") && from[2]) {
            *to++ = '.';
            from += 2;
        } else if (*from == '$' && strspn(from + 1, HEX_DIGITS) >= 2 && !starts_with(from, "$00")) {
            *to++ = (char)strtoul((char[]){ from[1], from[2], '\0' }, NULL, 16);
            from += 3;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return name;
}

/** What GHC's Z-encoding writes as "z" or "Z" and `code`, or 0. */
static char z_character(char escape, char code)
{
    const char *codes = escape == 'z' ? "abcdeghilmnpqrstuvz" : "CLMNRZ";
    const char *found = code ? strchr(codes, code) : NULL;
    return (char)(found ? (escape == 'z' ? "&|^$=>#.<-!+'\\/*_%z" : ":([])Z")[found - codes] : 0);
}

/** Appends a word of letters and digits. Tuples and characters beyond ASCII stay encoded. */
static bool z_decode(const char *word, struct byte_vector *ret)
{
    for (const char *at = word; *at; at++) {
        char c = *at;
        if ((c == 'z' || c == 'Z') && !(at[1] >= '0' && at[1] <= '9'))
            c = z_character(c, *++at);
        if (!c)
            return false;
        vector_push(ret, (uint8_t)c);
    }
    return true;
}

static bool drop_ending(char *symbol, const char *ending)
{
    size_t length = strlen(symbol), wanted = strlen(ending);
    if (length <= wanted || strcmp(symbol + length - wanted, ending) != 0)
        return false;
    symbol[length - wanted] = '\0';
    return true;
}

char *demangle_ghc(const char *symbol, bool is_by_ghc)
{
    // [PACKAGE_]MODULE_NAME_KIND, where a local name has a second word. "stg" is the runtime.
    const char *kind = strrchr(symbol, '_');
    if (!kind || starts_with(symbol, "stg_") ||
        !(starts_with(kind, "_info") || starts_with(kind, "_entry") || starts_with(kind, "_slow")))
        return NULL;
    SCOPED(free_guard) char *words = xstrdup(symbol);
    drop_ending(words, "$def");
    if (!drop_ending(words, "_info") && !drop_ending(words, "_entry") &&
        !drop_ending(words, "_slow"))
        return NULL;
    char *rest = words;
    char *module = strsep(&rest, "_");
    // The name of a package may have capitals too, but then its version follows.
    if (rest && (!is_capital(*module) || strstr(module, "zm")) && *module)
        module = strsep(&rest, "_");
    if (!rest || !*rest || !is_capital(*module))
        return NULL;
    if (is_capital(*rest))
        drop_ending(rest, "_con");

    SCOPED(vector_guard) struct byte_vector name = { 0 };
    if (!z_decode(module, &name))
        return NULL;
    bool is_sure = is_by_ghc || strcmp(module, "Main") == 0 || starts_with(rest, "zd");
    for (size_t i = 0; i + 1 < name.count; i++)
        is_sure |= name.items[i] == '.' && is_capital((char)name.items[i + 1]);
    vector_push(&name, '.');
    return is_sure && z_decode(rest, &name) ? xstrndup((const char *)name.items, name.count) : NULL;
}
