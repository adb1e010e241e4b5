#include "module/module.h"

#include "base/alloc.h"

struct module *module_create(const char *path, const char *root, const struct build_id *build_id,
                             struct elf_file *file, const struct debug_search *search)
{
    struct module *module = xcalloc(1, sizeof *module);
    module->path = xstrdup(path);
    module->root = xstrdup(root);
    module->build_id = file ? file->build_id : *build_id;
    module->file = file;
    const struct elf_segment *first = file ? elf_file_segment(file, PT_LOAD) : NULL;
    module->base_svma = first ? first->svma : 0;
    module->search = search;
    pthread_mutex_init(&module->debug_lock, NULL);
    pthread_mutex_init(&module->symbols_lock, NULL);
    return module;
}

void module_destroy(struct module *module)
{
    if (!module)
        return;
    if (module->symbols)
        module->destroy_symbols(module->symbols);
    pthread_mutex_destroy(&module->symbols_lock);
    error_destroy(module->debug_problem);
    elf_file_destroy(module->debug_file);
    elf_file_destroy(module->file);
    pthread_mutex_destroy(&module->debug_lock);
    free(module->root);
    free(module->path);
    free(module);
}
