// The input has a part for each section of a module, and then a whole ELF file: its .dwo, its .dwp,
// or what dwz moved out of it.
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "symbols/dwarf/reader.h"
#include "symbols/dwarf/unit.h"
#include "tests/fuzz/targets.h"

#define CODE_SVMA 0x500000
#define LOOKUPS 128
#define LOOKUP_STEP 3

static void add_section(struct elf_file *file, const char *name, struct span *input)
{
    struct span part = take_part(input);
    vector_push(&file->sections, (struct elf_section){ .name = name, .stored = part });
    vector_push(&file->inflated_images, file_image_adopt((void *)part.data, part.size));
}

/** With no bytes around its sections, so that ASan sees where each one ends. */
static struct elf_file *take_sections(struct span *input)
{
    struct elf_file *file = xcalloc(1, sizeof *file);
    file->path = xstrdup("/app");
    file->image = file_image_adopt(NULL, 0);
    pthread_mutex_init(&file->inflate_lock, NULL);
    vector_push(&file->sections,
                (struct elf_section){
                    .name = ".text", .flags = SHF_EXECINSTR, .svma = CODE_SVMA, .size = 64 * KIB });
    for (enum dwarf_section i = 0; i < SECTION_COUNT; i++)
        add_section(file, dwarf_section_name(i, false), input);
    add_section(file, ".gnu_debugaltlink", input);
    add_section(file, ".debug_sup", input);
    return file;
}

static void look_up_all(struct elf_file *file, const struct debug_search *search)
{
    // Under a root that doesn't exist, the paths in the input lead nowhere.
    SCOPED(module_guard)
    struct module *module = module_create("/app", "/dev/null", NULL, file, search);
    SCOPED(vector_guard) struct problems problems = { 0 };
    SCOPED(vector_guard) struct source_places places = { 0 };
    struct dwarf_reader *reader = dwarf_reader_create(module, &problems);
    for (uint64_t i = 0; reader && i < LOOKUPS; i++, places.count = 0) {
        dwarf_reader_lookup(reader, CODE_SVMA + i * LOOKUP_STEP, i % 2 ? "symbol" : NULL, &places);
        vector_for_each (place, &places) {
            REQUIRE(*place->function && !place->file == !place->line);
            touch_text(place->function);
            touch_text(place->file);
        }
    }
    dwarf_reader_destroy(reader);
    vector_for_each (problem, &problems)
        failed(*problem);
}

void fuzz_dwarf(struct span input)
{
    struct elf_file *file = take_sections(&input);
    if (!input.size) {
        look_up_all(file, NULL);
        return;
    }
    char folder[] = "/tmp/sps-fuzz-XXXXXX";
    REQUIRE(mkdtemp(folder));
    SCOPED(free_guard) char *dwo = xasprintf("%s/app.dwo", folder);
    SCOPED(free_guard) char *dwp = xasprintf("%s/app.dwp", folder);
    SCOPED(fd_guard) int fd = open(dwo, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(!file_write_all(fd, input.data, input.size) && !link(dwo, dwp));
    SCOPED(debug_search_guard) struct debug_search *search = debug_search_create();
    REQUIRE(!failed(debug_search_add(search, folder)));
    look_up_all(file, search);
    REQUIRE(!unlink(dwo) && !unlink(dwp) && !rmdir(folder));
}
