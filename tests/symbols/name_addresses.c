// name_addresses FILE [FOLDER]: names the hex addresses on standard input, in the form of
// `llvm-symbolizer --output-style=GNU --addresses`, so that the two can be compared and timed.
#include <inttypes.h>
#include <stdio.h>

#include "symbols/symbolizer.h"

static void name_each(struct symbolizer *symbolizer)
{
    SCOPED(vector_guard) struct source_places places = { 0 };
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t svma = strtoull(line, NULL, 16);
        symbolizer_lookup(symbolizer, svma, svma, &places);
        printf("0x%" PRIx64 "\n%s", svma, places.count ? "" : "??\n??:0\n");
        while (places.count) {
            struct source_place place = places.items[--places.count];
            printf("%s\n%s:%" PRIu32 "\n", place.function, place.file ? place.file : "??",
                   place.line);
        }
    }
    for (struct error *problem; (problem = symbolizer_take_problem(symbolizer));) {
        fprintf(stderr, "%s\n", problem->message);
        error_destroy(problem);
    }
}

int main(int argc, char **argv)
{
    SCOPED(debug_search_guard) struct debug_search *search = debug_search_create();
    struct elf_file *file = NULL;
    SCOPED(error_guard) struct error *error = argc > 2 ? debug_search_add(search, argv[2]) : NULL;
    if (argc < 2 || error || (error = elf_file_open(argv[1], &file))) {
        fprintf(stderr, "%s\n", error ? error->message : "usage: name_addresses FILE [FOLDER]");
        return EXIT_FAILURE;
    }
    SCOPED(module_guard) struct module *module = module_create(argv[1], "", NULL, file, search);
    SCOPED(symbolizer_guard) struct symbolizer *symbolizer = symbolizer_create(module, true);
    name_each(symbolizer);
    return EXIT_SUCCESS;
}
