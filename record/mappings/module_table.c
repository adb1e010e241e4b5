#include "record/mappings/module_table.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "module/member.h"
#include "record/mappings/mapped_file.h"
#include "record/names/naming.h"
#include "source/system/procfs.h"

/** A build or a test suite runs thousands of programs once, and a few dozen all the time. */
#define MAX_IDLE_MODULES 64

void module_table_deinit(struct module_table *modules)
{
    vector_for_each (module, &modules->all) {
        module_cfi_deinit(&(*module)->cfi);
        module_destroy((*module)->cfi.module);
        free(*module);
    }
    vector_deinit(&modules->all);
    vector_deinit(&modules->idle);
    id_index_deinit(&modules->index);
}

static bool is_same_file(const struct known_module *known, const struct mapped_file_query *query)
{
    const struct module *module = known->cfi.module;
    const struct mapping_event *mapping = query->mapping;
    if (mapping->build_id ? !build_id_equal(mapping->build_id, &known->build_id)
                          : known->inode != mapping->inode)
        return false;
    const struct elf_file *file = module->file;
    if (file && file->image.offset && !mapping_shows_code_of(mapping, file))
        return false;
    return !file || mapped_file_is(query, file, *module->root, known->uses);
}

/** By `build_id`, or by `inode` where that is NULL. One path can have had many files. */
static uint64_t hash_file(const char *path, const struct build_id *build_id, uint64_t inode)
{
    return secret_hash(secret_hash_bytes(path, strlen(path)),
                       build_id ? secret_hash_bytes(build_id->bytes, sizeof build_id->bytes)
                                : inode);
}

static void index_module(struct module_table *modules, size_t position)
{
    const struct known_module *known = modules->all.items[position];
    const struct module *module = known->cfi.module;
    if (known->is_by_inode)
        id_index_add(&modules->index, hash_file(module->path, NULL, known->inode), position);
    if (known->build_id.size)
        id_index_add(&modules->index, hash_file(module->path, &known->build_id, 0), position);
}

static bool has_code_for(const struct known_module *known, const struct mapping_event *mapping)
{
    return known->cfi.module->file && mapping_shows_code_of(mapping, known->cfi.module->file);
}

static struct known_module *find_known(const struct module_table *modules, const char *path,
                                       const struct mapped_file_query *query)
{
    struct known_module *second_best = NULL;
    uint64_t hash = hash_file(path, query->mapping->build_id, query->mapping->inode);
    id_index_for_each_match (id, &modules->index, hash) {
        struct known_module *known = modules->all.items[id];
        if (!known->cfi.module || strcmp(known->cfi.module->path, path) != 0 ||
            !is_same_file(known, query))
            continue;
        if (has_code_for(known, query->mapping))
            return known;
        if (!second_best || known->cfi.module->file)
            second_best = known;
    }
    return second_best;
}

static struct known_module *add_module(struct module_table *modules, const char *path,
                                       const struct mapped_file_query *query, struct elf_file *file)
{
    struct profile *profile = modules->profile;
    const struct mapping_event *mapping = query->mapping;
    SCOPED(free_guard) char *root = procfs_root(query->tid);
    struct build_id no_id = { 0 };
    struct module *module =
        module_create(path, root, mapping->build_id ?: &no_id, file, modules->copies);

    struct known_module *added = xcalloc(1, sizeof *added);
    added->cfi.module = module;
    bool is_member = file && file->image.offset;
    added->build_id = !is_member          ? module->build_id
                      : mapping->build_id ? *mapping->build_id
                                          : no_id;
    added->inode = mapping->inode;
    added->is_by_inode = mapping->inode || !mapping->build_id;
    added->entry_svma = file && elf_file_can_start(file) ? file->entry_svma : 0;
    if (file)
        added->claims = runtimes_claim(file);
    SCOPED(free_guard) char *shown_path = is_member ? member_path(file) : xstrdup(path);
    added->id = profile_add_module(profile, shown_path, build_id_to_hex(&module->build_id).text);
    profile->modules.items[added->id].base_svma = module->base_svma;
    vector_push(&modules->all, added);
    index_module(modules, modules->all.count - 1);
    return added;
}

struct known_module *module_table_find(struct module_table *modules, const struct event *event)
{
    if (!mapping_has_file(&event->mapping))
        return NULL;
    const struct source *source = modules->source;
    bool is_live = source->is_live;
    SCOPED(free_guard) char *path = mapping_plain_path(&event->mapping);
    struct mapped_file_query query = {
        .mapping = &event->mapping,
        .tid = is_live ? (pid_t)event->tid : 0,
        .unix_ns =
            is_live ? timeline_unix_time(modules->timeline, event->mapping.seen_at ?: event->time)
                    : source->written_unix_ns,
        .copies = modules->copies,
    };
    struct known_module *known = find_known(modules, path, &query);
    // A file that was lost with one process may be within reach through this one.
    if (known && (known->cfi.module->file ? has_code_for(known, &event->mapping) : !is_live))
        return known;

    uint64_t started = clock_now();
    struct elf_file *file;
    struct error *error = mapped_file_open(&query, &file);
    // The mapping is of that file's data, and not of a member.
    if (known && known->cfi.module->file && !(file && file->image.offset)) {
        elf_file_destroy(file);
        error_destroy(error);
        return known;
    }
    if (!file && !error)
        return NULL;
    if (file || !known)
        known = add_module(modules, path, &query, file);
    note_problem(modules->profile, NOTE_NAMES, known->id, error);
    timeline_mark(modules->timeline, "sps:module", basename(path), started, clock_now());
    return known;
}

uint64_t known_module_load_bias(const struct known_module *module,
                                const struct mapping_event *mapping)
{
    const struct elf_file *file = module->cfi.module->file;
    uint64_t bias;
    if (file &&
        elf_file_load_bias(file, mapping->avmas, mapping->offset - file->image.offset, &bias))
        return bias;
    return mapping->avmas.start - mapping->offset;
}

void module_table_hold(struct module_table *modules, struct known_module *module)
{
    modules->mapping_count++;
    if (!module || module->uses++ || !module->is_idle)
        return;
    module->is_idle = false;
    size_t position = modules->idle.count - 1;
    while (modules->idle.items[position] != module)
        position--;
    vector_erase(&modules->idle, position, 1);
}

void module_table_release(struct module_table *modules, struct known_module *module)
{
    modules->mapping_count--;
    if (!module || --module->uses)
        return;
    module->is_idle = true;
    vector_push(&modules->idle, module);
}

static void drop_retired_modules(struct module_table *modules)
{
    id_index_deinit(&modules->index);
    size_t kept = 0;
    vector_for_each (module, &modules->all) {
        if (!(*module)->cfi.module) {
            free(*module);
            continue;
        }
        modules->all.items[kept] = *module;
        index_module(modules, kept++);
    }
    modules->all.count = kept;
    modules->retired_count = 0;
}

static void retire_idle_modules(struct module_table *modules)
{
    size_t excess = modules->idle.count - MIN(modules->idle.count, MAX_IDLE_MODULES);
    for (size_t i = 0; i < excess; i++) {
        struct known_module *module = modules->idle.items[i];
        modules->retired_cfi_bytes += module_cfi_stats(&module->cfi).memory_bytes;
        module_cfi_deinit(&module->cfi);
        namer_retire(modules->namer, TAKE(module->cfi.module), module->id);
    }
    vector_erase(&modules->idle, 0, excess);
    modules->retired_count += excess;
    if (modules->retired_count > modules->all.count / 2)
        drop_retired_modules(modules);
}

const struct elf_file *module_table_file(const struct module_table *modules,
                                         struct known_module *module)
{
    const struct elf_file *file = module->cfi.module->file;
    if (file && module->checked_batch != modules->timeline->batch && !module->is_spoiled) {
        module->checked_batch = modules->timeline->batch;
        module->is_spoiled = file_image_is_spoiled(&file->image);
    }
    return module->is_spoiled ? NULL : file;
}

enum lul_status module_table_find_rule(struct module_table *modules, struct known_module *module,
                                       uint64_t svma, struct lul_row *ret)
{
    if (!module_table_file(modules, module))
        return LUL_UNCOVERED;

    uint64_t started = modules->cfi_started ?: clock_now();
    enum lul_status status = module_cfi_find(&module->cfi, svma, ret);
    if (status == LUL_FOUND && ret->is_new) {
        modules->cfi_started = started;
        modules->cfi_ended = clock_now();
    }
    return status;
}

void module_table_end_batch(struct module_table *modules)
{
    if (modules->cfi_started)
        timeline_mark(modules->timeline, "sps:cfi", NULL, modules->cfi_started, modules->cfi_ended);
    modules->cfi_started = 0;
    retire_idle_modules(modules);
}

size_t module_table_cfi_bytes(const struct module_table *modules)
{
    size_t bytes = modules->retired_cfi_bytes;
    vector_for_each (module, &modules->all)
        bytes += module_cfi_stats(&(*module)->cfi).memory_bytes;
    return bytes;
}

void module_table_copy_rows(struct module_table *modules, struct copier *copier)
{
    drop_retired_modules(modules);
    vector_for_each (module, &modules->all)
        (*module)->id = copy_module(copier, (*module)->id);
}
