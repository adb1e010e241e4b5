#include "symbols/symbolizer.h"

#include "base/alloc.h"
#include "base/text.h"
#include "module/debug_files.h"
#include "symbols/breakpad.h"
#include "symbols/common/demangle.h"
#include "symbols/dwarf/reader.h"
#include "symbols/function_names.h"
#include "symbols/go_table.h"
#include "symbols/twins.h"

struct symbolizer {
    struct module *module;
    bool use_dwarf;
    struct problems problems;
    bool stripped_reported;
    bool go_reported;
    struct twins twins;

    /** NULL until the first lookup. */
    struct module_symbols *symbols;
    struct function_names *names;
    // Each is NULL where the module has none.
    struct go_table *go;
    struct breakpad *breakpad;
    struct dwarf_reader *dwarf;
};

struct symbolizer *symbolizer_create(struct module *module, bool use_dwarf)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
    symbolizer->module = module;
    symbolizer->use_dwarf = use_dwarf;
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    dwarf_reader_destroy(symbolizer->dwarf);
    breakpad_destroy(symbolizer->breakpad);
    go_table_destroy(symbolizer->go);
    function_names_destroy(symbolizer->names);
    twins_deinit(&symbolizer->twins);
    problems_deinit(&symbolizer->problems);
    free(symbolizer);
}

static void load(struct symbolizer *symbolizer)
{
    struct module *module = symbolizer->module;
    struct problems *problems = &symbolizer->problems;
    symbolizer->symbols = module_symbols(module);
    vector_for_each (problem, &symbolizer->symbols->problems)
        problems_add(problems, TAKE(*problem));
    symbolizer->names = function_names_create(module);
    if (module->file)
        symbolizer->go = go_table_create(module->file);
    if (symbolizer->use_dwarf)
        symbolizer->dwarf = dwarf_reader_create(module, problems);
    if (!symbolizer->dwarf)
        problems_add(problems, module_take_debug_problem(module));

    const char *path = debug_search_by_id(module->search, &module->build_id, DEBUG_BREAKPAD);
    if (path && !symbolizer->dwarf)
        problems_add(problems, breakpad_open(path, &symbolizer->breakpad));
    if (symbolizer->breakpad)
        problems_add(problems, breakpad_damage(symbolizer->breakpad));
}

static bool comes_from_a_package(const char *path)
{
    static const char *const folders[] = { "/usr/lib", "/usr/bin/", "/usr/sbin/",
                                           "/lib",     "/bin/",     "/sbin/" };
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (starts_with(path, folders[i]))
            return true;
    return false;
}

static struct error *stripped_problem(const struct module *module)
{
    bool is_from_memory = module->file && !module->file->image.status.st_ino;
    if (is_from_memory && *module->path == '/')
        return error_advise(error_create("%s could be read only from the program's memory: only "
                                         "the functions that it exports have names",
                                         basename(module->path)),
                            "Keep the file in place and readable, check 'ulimit -n', and run "
                            "'sps symbolize'.");
    struct error *error = error_create(
        "%s is stripped: only the functions that it exports have names", basename(module->path));
    if (!module->build_id.size)
        return error_advise(error, "Build it again without -s or strip, and record again.");
    if (comes_from_a_package(module->path))
        return error_advise(error, "Install its debug package (-dbgsym, -dbg or -debuginfo), then "
                                   "run 'sps symbolize'.");
    return error_advise(error, "Run 'sps symbolize --symbols DIR' with its debug file or "
                               "unstripped copy in DIR, or build it without -s or strip.");
}

/** `name`, unless NULL, is taken as that of the real function. */
static void lookup_debug_info(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                              const char *name, struct source_places *ret)
{
    if (symbolizer->dwarf) {
        dwarf_reader_lookup(symbolizer->dwarf, svma, name, ret);
    } else if (symbolizer->breakpad) {
        uint64_t base = symbolizer->module->base_svma;
        breakpad_lookup(symbolizer->breakpad, svma - base, start_svma - base, ret);
    }
}

static void lookup_go(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                      struct source_places *ret)
{
    if (go_table_lookup(symbolizer->go, svma, ret) || !symbolizer->use_dwarf)
        return;
    const char *function = ret->items->function;
    ret->count = 0;
    lookup_debug_info(symbolizer, svma, start_svma, function, ret);
    // Go's functions are all global, and the table gives the others no identity.
    vector_for_each (place, ret)
        place->identity = (struct function_identity){ 0 };
    if (ret->count)
        return;
    vector_push(ret, { .function = function });
    if (!symbolizer->go_reported)
        problems_add(
            &symbolizer->problems,
            error_advise(
                error_create(
                    "%s lacks inlined calls: Go's table of them is damaged, or of a newer kind",
                    basename(symbolizer->module->path)),
                "Keep its DWARF: build it without -s or -w in -ldflags."));
    symbolizer->go_reported = true;
}

/** In a caller that has twins itself, the debug information may be that of another. */
static bool can_trust_call(const struct symbolizer *symbolizer, uint64_t svma)
{
    const struct module_symbols *symbols = symbolizer->symbols;
    return svma && symbolizer->dwarf &&
           !symbol_find_twins(symbols, module_symbols_find(symbols, svma, svma), NULL);
}

static void choose_twin(struct symbolizer *symbolizer, struct call_evidence call,
                        struct source_places *places)
{
    SCOPED(free_guard) char *imported = call.symbol ? demangle(call.symbol) : NULL;
    struct source_place called = { .function = imported };
    if (!imported && can_trust_call(symbolizer, call.svma))
        called = dwarf_reader_find_callee(symbolizer->dwarf, call.svma);
    twins_choose(&symbolizer->twins, called, places);
}

static void lookup_native(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                          struct call_evidence call, struct source_places *ret)
{
    struct symbol symbol;
    const char *name = function_names_find(symbolizer->names, svma, start_svma, &symbol);
    if (twins_find(&symbolizer->twins, symbolizer->symbols, symbol)) {
        lookup_debug_info(symbolizer, svma, start_svma, NULL, ret);
        choose_twin(symbolizer, call, ret);
        return;
    }
    lookup_debug_info(symbolizer, svma, start_svma, name, ret);
    if (!name)
        return;
    vector_extend_to(ret, 1);
    // The symbol is the name that callers know: DWARF has __libc_malloc for malloc.
    ret->items[0].function = name;
    if (!ret->items[0].identity.kind && symbol.name)
        ret->items[0].identity = symbol_identity(symbol);
}

void symbolizer_lookup(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                       struct source_places *ret)
{
    symbolizer_lookup_called(symbolizer, svma, start_svma, (struct call_evidence){ 0 }, ret);
}

void symbolizer_lookup_called(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                              struct call_evidence call, struct source_places *ret)
{
    if (!symbolizer->names)
        load(symbolizer);
    ret->count = 0;
    if (symbolizer->go)
        lookup_go(symbolizer, svma, start_svma, ret);
    if (!ret->count)
        lookup_native(symbolizer, svma, start_svma, call, ret);

    if (ret->count && !symbolizer->use_dwarf) {
        ret->items[0].file = NULL;
        ret->items[0].line = 0;
        ret->count = 1;
    }
    if (!ret->count && !symbolizer->stripped_reported && !symbolizer->breakpad &&
        function_names_were_stripped(symbolizer->names, svma)) {
        problems_add(&symbolizer->problems, stripped_problem(symbolizer->module));
        symbolizer->stripped_reported = true;
    }
}

struct error *symbolizer_take_problem(struct symbolizer *symbolizer)
{
    if (!symbolizer->problems.count)
        return NULL;
    struct error *problem = symbolizer->problems.items[0];
    vector_erase(&symbolizer->problems, 0, 1);
    return problem;
}
