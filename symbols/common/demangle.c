#include "symbols/common/demangle.h"

#include <setjmp.h>

// Keeps out <libiberty.h>, whose xmemdup() and basename() clash with ours and the C library's.
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/vector.h"
#include "symbols/common/demangle_functional.h"

// libiberty's own limit refuses C++ symbols over 1 KiB, which templates often exceed. Its use of
// the stack grows with the symbol, and a short symbol can expand exponentially, so both are
// bounded.
#define LONGEST_SYMBOL (8 * KIB)
#define LONGEST_NAME (64 * KIB)

/** The symbol that the D demangler is reading on this thread. */
static _Thread_local char *d_symbol;

// The D demangler calls this, with twice the size of its text. libiberty's own would bring a second
// xmalloc() into the link.
void *xrealloc(void *memory, size_t size);
void *xrealloc(void *memory, size_t size)
{
    // A jump would leak what it holds. At a letter that it doesn't know, it frees all and gives up.
    if (d_symbol && size / 2 > LONGEST_NAME)
        memset(d_symbol, '?', strlen(d_symbol));
    return xreallocarray(memory, size, 1);
}

static char *demangle_d(const char *symbol)
{
    SCOPED(free_guard) char *copy = d_symbol = xstrdup(symbol);
    SCOPED(free_guard) char *name = dlang_demangle(copy, DMGL_PARAMS);
    d_symbol = NULL;
    return name && *copy != '?' && strlen(name) <= LONGEST_NAME ? TAKE(name) : NULL;
}

struct output {
    VECTOR(char) text;
    jmp_buf too_long;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref emit, void *output);

static void emit(const char *text, size_t length, void *data)
{
    struct output *output = data;
    if (output->text.count + length > LONGEST_NAME)
        longjmp(output->too_long, 1);
    vector_append(&output->text, text, length);
}

static bool run_into(struct output *output, demangler *run, const char *symbol, int options)
{
    if (setjmp(output->too_long))
        return false;
    return run(symbol, options, emit, output) && output->text.count;
}

static char *demangle_with(demangler *run, const char *symbol, int options)
{
    struct output output = { 0 };
    bool done = run_into(&output, run, symbol, options);
    char *name = done ? xstrndup(output.text.items, output.text.count) : NULL;
    vector_deinit(&output.text);
    return name;
}

static char *demangle_cxx(const char *symbol)
{
    char *name = demangle_with(cplus_demangle_v3_callback, symbol,
                               DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT);
    // What drop_copy_suffixes() has left, such as "._omp_fn.0", stays as it would in C.
    char *clone = name ? strstr(name, " [clone ") : NULL;
    if (!clone)
        return name;
    SCOPED(free_guard) char *with_clone = name;
    return xasprintf("%.*s%s", (int)(clone - name), name, strchr(symbol, '.') ?: "");
}

/** Most count only before a number: in Zig and Go, `list.clone` is a function of its own. */
static bool is_copy_suffix(const char *word, bool before_number)
{
    static const struct {
        const char *word;
        bool numbered;
    } suffixes[] = {
        { "__part", true }, { "__uniq", true },      { "abi0", false },
        { "clone", true },  { "cold", false },       { "constprop", true },
        { "isra", true },   { "localalias", false }, { "lto_priv", true },
        { "part", true },   { "specialized", true },
    };
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        if (strcmp(word, suffixes[i].word) == 0)
            return before_number || !suffixes[i].numbered;
    return false;
}

static bool is_number(const char *word, const char *digits)
{
    return *word && !word[strspn(word, digits)];
}

void drop_copy_suffixes(char *symbol)
{
    char *version = strchr(symbol, '@');
    if (version && version != symbol)
        *version = '\0';
    char *hash = strstr(symbol, ".llvm.");
    if (hash && hash != symbol && is_number(hash + strlen(".llvm."), "0123456789ABCDEF"))
        *hash = '\0';
    bool before_number = false;
    for (char *dot; (dot = strrchr(symbol, '.')) && dot != symbol; *dot = '\0') {
        // OpenMP's numbers tell the parallel regions of a function apart.
        bool is_copy_number = is_number(dot + 1, "0123456789") && !strstr(symbol, "._omp_") &&
                              !strstr(symbol, ".omp_");
        if (!is_copy_number && !is_copy_suffix(dot + 1, before_number))
            break;
        before_number = is_copy_number;
    }
}

bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R' || symbol[1] == 'D');
}

bool may_be_rust(const char *symbol)
{
    // The legacy ones end in "17h" and a hash.
    const char *hash = starts_with(symbol, "_ZN") ? strstr(symbol, "17h") : NULL;
    while (hash && (strspn(hash + 3, "0123456789abcdef") != 16 || hash[19] != 'E'))
        hash = strstr(hash + 1, "17h");
    return hash || starts_with(symbol, "_R");
}

bool is_piece(const char *symbol)
{
    static const char *const marks[] = { ".cold",       ".part.",        ".__part.", ".isra.",
                                         ".constprop.", ".specialized.", ".clone." };
    const char *dot = strchr(symbol, '.');
    for (size_t i = 0; dot && i < ARRAY_SIZE(marks); i++)
        if (strstr(dot, marks[i]))
            return true;
    return false;
}

char *demangle(const char *symbol)
{
    if (is_ocaml(symbol))
        return demangle_ocaml(symbol);
    SCOPED(free_guard) char *plain = xstrdup(symbol);
    drop_copy_suffixes(plain);
    if (!is_mangled(plain))
        return demangle_ghc(plain, false) ?: TAKE(plain);
    if (strlen(plain) > LONGEST_SYMBOL)
        return TAKE(plain);
    char *name = may_be_rust(plain) ? demangle_with(rust_demangle_callback, plain, 0) : NULL;
    if (!name)
        name = plain[1] == 'D' ? demangle_d(plain) : demangle_cxx(plain);
    return name ? name : TAKE(plain);
}
