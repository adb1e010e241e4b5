#include "tests/unwind/mapped_code.h"

#include <sys/auxv.h>

#include "base/alloc.h"

static struct mapped_code *code_of(struct code_space *space)
{
    return CONTAINER_OF(space, struct mapped_code, space);
}

struct mapped_module *mapped_code_find(const struct mapped_code *code, uint64_t avma)
{
    vector_for_each (module, &code->modules)
        if (range_contains(module->avmas, avma))
            return module;
    return NULL;
}

static bool find(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    struct mapped_module *module = mapped_code_find(code_of(space), avma);
    if (!module)
        return false;
    uint64_t entry_svma = module->cfi.module->file->entry_svma;
    *ret = (struct code_site){
        .load_bias = module->load_bias,
        .entry_avma = entry_svma ? entry_svma + module->load_bias : 0,
    };
    ret->cfi = module_cfi_find(&module->cfi, avma - module->load_bias, &ret->row);
    return true;
}

static struct span code_at(struct code_space *space, uint64_t avma)
{
    const struct mapped_module *module = mapped_code_find(code_of(space), avma);
    if (!module)
        return (struct span){ 0 };
    return elf_file_bytes_at(module->cfi.module->file, avma - module->load_bias);
}

static uint32_t tag(struct code_space *space, uint64_t avma, uint64_t start_avma)
{
    (void)start_avma;
    struct u64_vector *tagged = &code_of(space)->tagged;
    vector_push(tagged, avma);
    return tagged->count - 1;
}

static struct shared_code identify(struct code_space *space, uint64_t avma)
{
    const struct mapped_module *module = mapped_code_find(code_of(space), avma);
    return module ? (struct shared_code){ module->avmas, module->avmas.start }
                  : (struct shared_code){ 0 };
}

void mapped_code_init(struct mapped_code *code)
{
    static const struct code_space_ops ops = { find, code_at, tag, identify };
    *code = (struct mapped_code){ .space = { &ops, .generation = 2, .jit_generation = 1 } };
}

void mapped_code_deinit(struct mapped_code *code)
{
    vector_for_each (module, &code->modules) {
        struct module *owned = module->cfi.module;
        module_cfi_deinit(&module->cfi);
        module_destroy(owned);
    }
    vector_deinit(&code->modules);
    vector_deinit(&code->tagged);
}

static struct error *open_file(const struct mapping_event *mapping, struct elf_file **ret)
{
    if (strcmp(mapping->path, "[vdso]") != 0)
        return elf_file_open(mapping->path, ret);
    size_t size = mapping->avmas.end - mapping->avmas.start;
    void *copy = xmemdup((const void *)getauxval(AT_SYSINFO_EHDR), size);
    return elf_file_create(mapping->path, file_image_adopt(copy, size), ret);
}

void mapped_code_add(struct mapped_code *code, const struct mapping_event *mapping)
{
    if (mapped_code_find(code, mapping->avmas.start))
        return;
    struct mapped_module module = { .avmas = mapping->avmas };
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    SCOPED(error_guard) struct error *error = open_file(mapping, &file);
    if (error || !elf_file_load_bias(file, mapping->avmas, mapping->offset, &module.load_bias))
        return;
    module.cfi.module = module_create(mapping->path, "", &(struct build_id){ 0 }, TAKE(file), NULL);
    vector_push(&code->modules, module);
    code->space.last_avma = MAX(code->space.last_avma, mapping->avmas.end - 1);
    code->space.generation++;
}
