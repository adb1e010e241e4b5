#include "tests/symbols/lookups.h"

static void release_search(void *search)
{
    debug_search_destroy(search);
}

static void release_module(void *module)
{
    module_destroy(module);
}

static void release_symbolizer(void *symbolizer)
{
    symbolizer_destroy(symbolizer);
}

struct symbolizer *symbolizer_for(const char *path, const char *folder)
{
    struct debug_search *search = keep(debug_search_create(), release_search);
    if (folder)
        assert_ok(debug_search_add(search, folder));
    const char *absolute = *path == '/' ? path : textf("%s/%s", scratch_path(), path);
    struct elf_file *file;
    assert_ok(elf_file_open(absolute, &file));
    struct module *module = keep(module_create(absolute, "", NULL, file, search), release_module);
    return keep(symbolizer_create(module, true), release_symbolizer);
}

struct address_range symbol_range(const char *path, const char *symbol)
{
    const char *line = shell_ok("nm -P %s | awk '$1 == \"%s\" { print $3, $4 }'", path, symbol);
    if (!*line)
        FAIL("%s has no symbol %s", path, symbol);
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    return (struct address_range){ start, start + strtoull(rest, NULL, 16) };
}

static const char *describe(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                            bool with_lines)
{
    SCOPED(vector_guard) struct source_places places = { 0 };
    symbolizer_lookup(symbolizer, svma, start_svma, &places);
    const char *text = "";
    vector_for_each (place, &places) {
        text = textf("%s%s%s", text, *text ? ";" : "", place->function);
        if (with_lines && place->file)
            text = textf("%s %s:%u", text, basename(place->file), place->line);
    }
    return text;
}

const char *names_at(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma)
{
    return describe(symbolizer, svma, start_svma, false);
}

const char *places_in(struct symbolizer *symbolizer, struct address_range svmas)
{
    const char *text = "\n";
    for (uint64_t svma = svmas.start; svma < svmas.end; svma++) {
        const char *line = textf("\n%s\n", describe(symbolizer, svma, svmas.start, true));
        if (!strstr(text, line))
            text = textf("%s%s", text, line + 1);
    }
    return text + 1;
}

const char *problems_of(struct symbolizer *symbolizer)
{
    const char *text = "";
    for (struct error *problem; (problem = symbolizer_take_problem(symbolizer));) {
        text = textf("%s%s | %s\n", text, problem->message, problem->advice ? problem->advice : "");
        error_destroy(problem);
    }
    return text;
}
