#include "module/module.h"

#include "base/alloc.h"
#include "base/thread.h"

struct module *module_create(const char *path, const char *root, const struct build_id *build_id,
                             struct elf_file *file, const struct debug_search *search)
{
    struct module *module = xcalloc(1, sizeof *module);
    module->path = xstrdup(path);
    module->root = xstrdup(root);
    module->build_id = file ? file->build_id : *build_id;
    module->file = file;
    module->search = search;
    pthread_mutex_init(&module->debug_lock, NULL);
    return module;
}

void module_destroy(struct module *module)
{
    if (!module)
        return;
    elf_file_destroy(module->debug_file);
    elf_file_destroy(module->file);
    pthread_mutex_destroy(&module->debug_lock);
    free(module->root);
    free(module->path);
    free(module);
}

static struct elf_file *open_by_build_id(const struct module *module)
{
    if (module->build_id.size < 2)
        return NULL;
    struct build_id_text id = build_id_to_hex(&module->build_id);
    SCOPED(free_guard)
    char *path =
        xasprintf("%s/usr/lib/debug/.build-id/%.2s/%s.debug", module->root, id.text, id.text + 2);
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    error_destroy(elf_file_open(path, &file));
    return file && build_id_equal(&file->build_id, &module->build_id) ? TAKE(file) : NULL;
}

struct elf_file *module_debug_file(struct module *module)
{
    LOCK_SCOPE(&module->debug_lock);
    if (!module->debug_searched)
        module->debug_file = open_by_build_id(module);
    module->debug_searched = true;
    return module->debug_file;
}
