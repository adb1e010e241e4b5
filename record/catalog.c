#include "record/catalog.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "record/labeller.h"
#include "record/mapped_file.h"
#include "record/naming.h"

/** A build or a test suite runs thousands of programs once, and a few dozen all the time. */
#define MAX_IDLE_MODULES 64

struct error *catalog_init(struct catalog *catalog, struct record_context *context, bool use_dwarf)
{
    *catalog = (struct catalog){ .context = context };
    return namer_create(context, use_dwarf, &catalog->namer);
}

void catalog_deinit(struct catalog *catalog)
{
    labeller_destroy(catalog->labeller);
    namer_destroy(catalog->namer);
    vector_for_each (module, &catalog->modules) {
        module_cfi_deinit(&(*module)->cfi);
        module_destroy((*module)->cfi.module);
        free(*module);
    }
    vector_deinit(&catalog->modules);
    vector_deinit(&catalog->idle);
    id_index_deinit(&catalog->module_index);
    id_index_deinit(&catalog->frame_index);
    id_index_deinit(&catalog->label_index);
}

static bool is_same_file(const struct catalog_module *known, const struct mapped_file_query *query)
{
    const struct module *module = known->cfi.module;
    const struct mapping_event *mapping = query->mapping;
    if (mapping->build_id ? !build_id_equal(mapping->build_id, &module->build_id)
                          : known->inode != mapping->inode)
        return false;
    return !module->file || mapped_file_is(query, module->file, *module->root);
}

/** By `build_id`, or by `inode` where that is NULL. One path can have had many files. */
static uint64_t hash_file(const char *path, const struct build_id *build_id, uint64_t inode)
{
    return hash_combine(hash_bytes(path, strlen(path)),
                        build_id ? hash_bytes(build_id->bytes, sizeof build_id->bytes) : inode);
}

static void index_module(struct catalog *catalog, size_t position)
{
    const struct catalog_module *known = catalog->modules.items[position];
    const struct module *module = known->cfi.module;
    if (known->is_by_inode)
        id_index_add(&catalog->module_index, hash_file(module->path, NULL, known->inode), position);
    if (module->build_id.size)
        id_index_add(&catalog->module_index, hash_file(module->path, &module->build_id, 0),
                     position);
}

static struct catalog_module *find_known(const struct catalog *catalog, const char *path,
                                         const struct mapped_file_query *query)
{
    struct catalog_module *lost = NULL;
    uint64_t hash = hash_file(path, query->mapping->build_id, query->mapping->inode);
    id_index_for_each_match (id, &catalog->module_index, hash) {
        struct catalog_module *known = catalog->modules.items[id];
        if (!known->cfi.module || strcmp(known->cfi.module->path, path) != 0 ||
            !is_same_file(known, query))
            continue;
        if (known->cfi.module->file)
            return known;
        lost = known;
    }
    return lost;
}

static struct catalog_module *add_module(struct catalog *catalog, const char *path,
                                         const struct mapped_file_query *query,
                                         struct elf_file *file)
{
    struct profile *profile = catalog->context->profile;
    const struct mapping_event *mapping = query->mapping;
    SCOPED(free_guard) char *root = process_root(query->tid);
    struct build_id no_id = { 0 };
    struct module *module = module_create(path, root, mapping->build_id ?: &no_id, file, NULL);

    struct catalog_module *added = xcalloc(1, sizeof *added);
    added->cfi.module = module;
    added->inode = mapping->inode;
    added->is_by_inode = mapping->inode || !mapping->build_id;
    added->entry_svma = file && elf_file_can_start(file) ? file->entry_svma : 0;
    added->is_go = file && elf_file_section(file, ".go.buildinfo");
    added->has_labels = file && elf_file_note(file, "sps", LABEL_NOTE_TYPE, &(struct span){ 0 });
    if (added->has_labels && !catalog->labeller)
        catalog->labeller = xcalloc(1, sizeof *catalog->labeller);
    added->id = profile_add_module(profile, path, build_id_to_hex(&module->build_id).text);
    profile->modules.items[added->id].base_svma = module->base_svma;
    vector_push(&catalog->modules, added);
    index_module(catalog, catalog->modules.count - 1);
    return added;
}

struct catalog_module *catalog_module_of(struct catalog *catalog, const struct event *event)
{
    if (!mapping_has_file(&event->mapping))
        return NULL;
    const struct record_context *context = catalog->context;
    bool is_live = context->source->is_live;
    SCOPED(free_guard) char *path = mapping_plain_path(&event->mapping);
    struct mapped_file_query query = {
        .mapping = &event->mapping,
        .tid = is_live ? (pid_t)event->tid : 0,
        .unix_ns = is_live ? context_unix_time(context, event->mapping.seen_at ?: event->time)
                           : context->source->written_unix_ns,
    };
    struct catalog_module *known = find_known(catalog, path, &query);
    // A file that was lost with one process may be within reach through this one.
    if (known && (known->cfi.module->file || !is_live))
        return known;

    uint64_t started = clock_now();
    struct elf_file *file;
    struct error *error = mapped_file_open(&query, &file);
    if (!file && !error)
        return NULL;
    if (file || !known)
        known = add_module(catalog, path, &query, file);
    note_problem(context->profile, NOTE_NAMES, known->id, error);
    context_mark(context, "sps:module", basename(path), started, clock_now());
    return known;
}

void catalog_hold(struct catalog *catalog, struct catalog_module *module)
{
    if (!module || module->uses++ || !module->is_idle)
        return;
    module->is_idle = false;
    size_t position = catalog->idle.count - 1;
    while (catalog->idle.items[position] != module)
        position--;
    vector_erase(&catalog->idle, position, 1);
}

void catalog_release(struct catalog *catalog, struct catalog_module *module)
{
    if (!module || --module->uses)
        return;
    module->is_idle = true;
    vector_push(&catalog->idle, module);
}

static void drop_retired_modules(struct catalog *catalog)
{
    id_index_deinit(&catalog->module_index);
    size_t kept = 0;
    vector_for_each (module, &catalog->modules) {
        if (!(*module)->cfi.module) {
            free(*module);
            continue;
        }
        catalog->modules.items[kept] = *module;
        index_module(catalog, kept++);
    }
    catalog->modules.count = kept;
    catalog->retired_count = 0;
}

static void retire_idle_modules(struct catalog *catalog)
{
    size_t excess = catalog->idle.count - MIN(catalog->idle.count, MAX_IDLE_MODULES);
    for (size_t i = 0; i < excess; i++) {
        struct catalog_module *module = catalog->idle.items[i];
        catalog->retired_cfi_bytes += module_cfi_stats(&module->cfi).memory_bytes;
        module_cfi_deinit(&module->cfi);
        namer_retire(catalog->namer, TAKE(module->cfi.module), module->id);
    }
    vector_erase(&catalog->idle, 0, excess);
    catalog->retired_count += excess;
    if (catalog->retired_count > catalog->modules.count / 2)
        drop_retired_modules(catalog);
}

const struct elf_file *catalog_file(const struct catalog *catalog, struct catalog_module *module)
{
    const struct elf_file *file = module->cfi.module->file;
    if (file && module->checked_batch != catalog->context->batch && !module->is_spoiled) {
        module->checked_batch = catalog->context->batch;
        module->is_spoiled = file_image_is_spoiled(&file->image);
    }
    return module->is_spoiled ? NULL : file;
}

enum lul_status catalog_find_rule(struct catalog *catalog, struct catalog_module *module,
                                  uint64_t svma, struct lul_row *ret)
{
    if (!catalog_file(catalog, module))
        return LUL_UNCOVERED;

    uint64_t started = catalog->cfi_started ?: clock_now();
    enum lul_status status = module_cfi_find(&module->cfi, svma, ret);
    if (status == LUL_FOUND && ret->is_new) {
        catalog->cfi_started = started;
        catalog->cfi_ended = clock_now();
    }
    return status;
}

static frame_id intern_frame(struct catalog *catalog, struct name_request request)
{
    struct profile *profile = catalog->context->profile;
    uint64_t hash = hash_combine(request.module_id, request.svma);
    id_index_for_each_match (id, &catalog->frame_index, hash)
        if (profile->frames.items[id].svma == request.svma &&
            profile->frames.items[id].module == request.module_id)
            return id;
    request.frame = profile_add_frame(profile, request.module_id, request.svma, request.start_svma);
    id_index_add(&catalog->frame_index, hash, request.frame);
    // Without its file, a module's addresses are only offsets, which no name can be trusted for.
    if ((!request.module || request.module->file) &&
        catalog->context->profile->facts.stack_content != STACKS_LABELS)
        namer_ask(catalog->namer, request);
    return request.frame;
}

frame_id catalog_frame(struct catalog *catalog, struct catalog_module *module, uint64_t svma,
                       uint64_t start_svma)
{
    return intern_frame(catalog, (struct name_request){ .module = module->cfi.module,
                                                        .module_id = module->id,
                                                        .svma = svma,
                                                        .start_svma = start_svma });
}

static module_id kernel_module(struct catalog *catalog)
{
    if (!catalog->kernel)
        catalog->kernel = profile_add_module(catalog->context->profile, KERNEL_NAME, "");
    return catalog->kernel;
}

frame_id catalog_kernel_frame(struct catalog *catalog, uint64_t avma)
{
    return intern_frame(catalog, (struct name_request){ .module_id = kernel_module(catalog),
                                                        .svma = avma,
                                                        .start_svma = avma });
}

frame_id catalog_label(struct catalog *catalog, const char *name)
{
    struct profile *profile = catalog->context->profile;
    // Interned names are distinct numbers, so they serve as hashes that never collide.
    string_id key = profile_intern_string(profile, name);
    id_index_for_each_match (id, &catalog->label_index, key)
        return id;
    module_id module = strcmp(name, KERNEL_NAME) == 0 ? kernel_module(catalog) : 0;
    frame_id frame = profile_add_frame(profile, module, 0, 0);
    name_frame(profile, frame, &(struct source_place){ .function = name }, 1);
    id_index_add(&catalog->label_index, key, frame);
    return frame;
}

void catalog_end_batch(struct catalog *catalog)
{
    if (catalog->cfi_started)
        context_mark(catalog->context, "sps:cfi", NULL, catalog->cfi_started, catalog->cfi_ended);
    catalog->cfi_started = 0;
    retire_idle_modules(catalog);
    namer_exchange(catalog->namer);
}

size_t catalog_cfi_bytes(const struct catalog *catalog)
{
    size_t bytes = catalog->retired_cfi_bytes;
    vector_for_each (module, &catalog->modules)
        bytes += module_cfi_stats(&(*module)->cfi).memory_bytes;
    return bytes;
}

static void transfer_modules(struct catalog *catalog, struct transfer *transfer)
{
    drop_retired_modules(catalog);
    vector_for_each (module, &catalog->modules)
        (*module)->id = transfer_module(transfer, (*module)->id);
    catalog->kernel = transfer_module(transfer, catalog->kernel);
}

static uint64_t hash_by_address(const struct profile *profile, const struct profile_frame *frame)
{
    (void)profile;
    return hash_combine(frame->module, frame->svma);
}

static uint64_t hash_by_name(const struct profile *profile, const struct profile_frame *frame)
{
    return profile->functions.items[profile->places.items[frame->first_place].function].name;
}

static void transfer_index(struct id_index *index, struct transfer *transfer,
                           uint64_t (*hash)(const struct profile *, const struct profile_frame *))
{
    SCOPED(id_index_deinit) struct id_index old = *index;
    *index = (struct id_index){ 0 };
    for (size_t i = 0; old.slots && i <= old.mask; i++) {
        uint32_t id_plus_one = old.slots[i].id_plus_one;
        if (!id_plus_one || !transfer_has_frame(transfer, id_plus_one - 1))
            continue;
        frame_id frame = transfer_frame(transfer, id_plus_one - 1);
        id_index_add(index, hash(transfer->to, &transfer->to->frames.items[frame]), frame);
    }
}

void catalog_transfer(struct catalog *catalog, struct transfer *transfer)
{
    transfer_modules(catalog, transfer);
    transfer_index(&catalog->frame_index, transfer, hash_by_address);
    transfer_index(&catalog->label_index, transfer, hash_by_name);
    if (catalog->labeller)
        labeller_transfer(catalog->labeller, transfer);
}
