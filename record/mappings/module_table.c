#include "record/mappings/module_table.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "record/labeller.h"
#include "record/mappings/mapped_file.h"
#include "record/names/naming.h"

/** A build or a test suite runs thousands of programs once, and a few dozen all the time. */
#define MAX_IDLE_MODULES 64

struct error *module_table_init(struct module_table *module_table, struct record_context *context,
                                bool use_dwarf)
{
    *module_table = (struct module_table){ .context = context };
    return namer_create(context, use_dwarf, &module_table->namer);
}

void module_table_deinit(struct module_table *module_table)
{
    labeller_destroy(module_table->labeller);
    namer_destroy(module_table->namer);
    vector_for_each (module, &module_table->modules) {
        module_cfi_deinit(&(*module)->cfi);
        module_destroy((*module)->cfi.module);
        free(*module);
    }
    vector_deinit(&module_table->modules);
    vector_deinit(&module_table->idle);
    id_index_deinit(&module_table->module_index);
    id_index_deinit(&module_table->frame_index);
    id_index_deinit(&module_table->label_index);
}

static bool is_same_file(const struct known_module *known, const struct mapped_file_query *query)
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

static void index_module(struct module_table *module_table, size_t position)
{
    const struct known_module *known = module_table->modules.items[position];
    const struct module *module = known->cfi.module;
    if (known->is_by_inode)
        id_index_add(&module_table->module_index, hash_file(module->path, NULL, known->inode),
                     position);
    if (module->build_id.size)
        id_index_add(&module_table->module_index, hash_file(module->path, &module->build_id, 0),
                     position);
}

static struct known_module *find_known(const struct module_table *module_table, const char *path,
                                       const struct mapped_file_query *query)
{
    struct known_module *lost = NULL;
    uint64_t hash = hash_file(path, query->mapping->build_id, query->mapping->inode);
    id_index_for_each_match (id, &module_table->module_index, hash) {
        struct known_module *known = module_table->modules.items[id];
        if (!known->cfi.module || strcmp(known->cfi.module->path, path) != 0 ||
            !is_same_file(known, query))
            continue;
        if (known->cfi.module->file)
            return known;
        lost = known;
    }
    return lost;
}

static struct known_module *add_module(struct module_table *module_table, const char *path,
                                       const struct mapped_file_query *query, struct elf_file *file)
{
    struct profile *profile = module_table->context->profile;
    const struct mapping_event *mapping = query->mapping;
    SCOPED(free_guard) char *root = process_root(query->tid);
    struct build_id no_id = { 0 };
    struct module *module = module_create(path, root, mapping->build_id ?: &no_id, file, NULL);

    struct known_module *added = xcalloc(1, sizeof *added);
    added->cfi.module = module;
    added->inode = mapping->inode;
    added->is_by_inode = mapping->inode || !mapping->build_id;
    added->entry_svma = file && elf_file_can_start(file) ? file->entry_svma : 0;
    added->is_go = file && elf_file_section(file, ".go.buildinfo");
    added->has_labels = file && elf_file_note(file, "sps", LABEL_NOTE_TYPE, &(struct span){ 0 });
    if (added->has_labels && !module_table->labeller)
        module_table->labeller = xcalloc(1, sizeof *module_table->labeller);
    added->id = profile_add_module(profile, path, build_id_to_hex(&module->build_id).text);
    profile->modules.items[added->id].base_svma = module->base_svma;
    vector_push(&module_table->modules, added);
    index_module(module_table, module_table->modules.count - 1);
    return added;
}

struct known_module *module_table_find(struct module_table *module_table, const struct event *event)
{
    if (!mapping_has_file(&event->mapping))
        return NULL;
    const struct record_context *context = module_table->context;
    bool is_live = context->source->is_live;
    SCOPED(free_guard) char *path = mapping_plain_path(&event->mapping);
    struct mapped_file_query query = {
        .mapping = &event->mapping,
        .tid = is_live ? (pid_t)event->tid : 0,
        .unix_ns = is_live ? context_unix_time(context, event->mapping.seen_at ?: event->time)
                           : context->source->written_unix_ns,
    };
    struct known_module *known = find_known(module_table, path, &query);
    // A file that was lost with one process may be within reach through this one.
    if (known && (known->cfi.module->file || !is_live))
        return known;

    uint64_t started = clock_now();
    struct elf_file *file;
    struct error *error = mapped_file_open(&query, &file);
    if (!file && !error)
        return NULL;
    if (file || !known)
        known = add_module(module_table, path, &query, file);
    note_problem(context->profile, NOTE_NAMES, known->id, error);
    context_mark(context, "sps:module", basename(path), started, clock_now());
    return known;
}

void module_table_hold(struct module_table *module_table, struct known_module *module)
{
    if (!module || module->uses++ || !module->is_idle)
        return;
    module->is_idle = false;
    size_t position = module_table->idle.count - 1;
    while (module_table->idle.items[position] != module)
        position--;
    vector_erase(&module_table->idle, position, 1);
}

void module_table_release(struct module_table *module_table, struct known_module *module)
{
    if (!module || --module->uses)
        return;
    module->is_idle = true;
    vector_push(&module_table->idle, module);
}

static void drop_retired_modules(struct module_table *module_table)
{
    id_index_deinit(&module_table->module_index);
    size_t kept = 0;
    vector_for_each (module, &module_table->modules) {
        if (!(*module)->cfi.module) {
            free(*module);
            continue;
        }
        module_table->modules.items[kept] = *module;
        index_module(module_table, kept++);
    }
    module_table->modules.count = kept;
    module_table->retired_count = 0;
}

static void retire_idle_modules(struct module_table *module_table)
{
    size_t excess = module_table->idle.count - MIN(module_table->idle.count, MAX_IDLE_MODULES);
    for (size_t i = 0; i < excess; i++) {
        struct known_module *module = module_table->idle.items[i];
        module_table->retired_cfi_bytes += module_cfi_stats(&module->cfi).memory_bytes;
        module_cfi_deinit(&module->cfi);
        namer_retire(module_table->namer, TAKE(module->cfi.module), module->id);
    }
    vector_erase(&module_table->idle, 0, excess);
    module_table->retired_count += excess;
    if (module_table->retired_count > module_table->modules.count / 2)
        drop_retired_modules(module_table);
}

const struct elf_file *module_table_file(const struct module_table *module_table,
                                         struct known_module *module)
{
    const struct elf_file *file = module->cfi.module->file;
    if (file && module->checked_batch != module_table->context->batch && !module->is_spoiled) {
        module->checked_batch = module_table->context->batch;
        module->is_spoiled = file_image_is_spoiled(&file->image);
    }
    return module->is_spoiled ? NULL : file;
}

enum lul_status module_table_find_rule(struct module_table *module_table,
                                       struct known_module *module, uint64_t svma,
                                       struct lul_row *ret)
{
    if (!module_table_file(module_table, module))
        return LUL_UNCOVERED;

    uint64_t started = module_table->cfi_started ?: clock_now();
    enum lul_status status = module_cfi_find(&module->cfi, svma, ret);
    if (status == LUL_FOUND && ret->is_new) {
        module_table->cfi_started = started;
        module_table->cfi_ended = clock_now();
    }
    return status;
}

static frame_id intern_frame(struct module_table *module_table, struct name_request request)
{
    struct profile *profile = module_table->context->profile;
    uint64_t hash = hash_combine(request.module_id, request.svma);
    id_index_for_each_match (id, &module_table->frame_index, hash)
        if (profile->frames.items[id].svma == request.svma &&
            profile->frames.items[id].module == request.module_id)
            return id;
    request.frame =
        profile_add_frame(profile, request.module ? FRAME_KIND_NATIVE : FRAME_KIND_KERNEL,
                          request.module_id, request.svma, request.start_svma);
    id_index_add(&module_table->frame_index, hash, request.frame);
    // Without its file, a module's addresses are only offsets, which no name can be trusted for.
    if ((!request.module || request.module->file) &&
        module_table->context->profile->facts.stack_content != STACKS_LABELS)
        namer_ask(module_table->namer, request);
    return request.frame;
}

frame_id module_table_frame(struct module_table *module_table, struct known_module *module,
                            uint64_t svma, uint64_t start_svma)
{
    return intern_frame(module_table, (struct name_request){ .module = module->cfi.module,
                                                             .module_id = module->id,
                                                             .svma = svma,
                                                             .start_svma = start_svma });
}

static module_id kernel_module(struct module_table *module_table)
{
    if (!module_table->kernel)
        module_table->kernel = profile_add_module(module_table->context->profile, KERNEL_NAME, "");
    return module_table->kernel;
}

frame_id module_table_kernel_frame(struct module_table *module_table, uint64_t avma)
{
    return intern_frame(module_table,
                        (struct name_request){ .module_id = kernel_module(module_table),
                                               .svma = avma,
                                               .start_svma = avma });
}

frame_id module_table_label(struct module_table *module_table, const char *name)
{
    struct profile *profile = module_table->context->profile;
    // Interned names are distinct numbers, so they serve as hashes that never collide.
    string_id key = profile_intern_string(profile, name);
    id_index_for_each_match (id, &module_table->label_index, key)
        return id;
    module_id module = strcmp(name, KERNEL_NAME) == 0 ? kernel_module(module_table) : 0;
    frame_id frame = profile_add_frame(profile, FRAME_KIND_UNKNOWN, module, 0, 0);
    name_frame(profile, frame, &(struct source_place){ .function = name }, 1);
    profile->frames.items[frame].kind = profile_infer_frame_kind(profile, frame);
    id_index_add(&module_table->label_index, key, frame);
    return frame;
}

void module_table_end_batch(struct module_table *module_table)
{
    if (module_table->cfi_started)
        context_mark(module_table->context, "sps:cfi", NULL, module_table->cfi_started,
                     module_table->cfi_ended);
    module_table->cfi_started = 0;
    retire_idle_modules(module_table);
    namer_exchange(module_table->namer);
}

size_t module_table_cfi_bytes(const struct module_table *module_table)
{
    size_t bytes = module_table->retired_cfi_bytes;
    vector_for_each (module, &module_table->modules)
        bytes += module_cfi_stats(&(*module)->cfi).memory_bytes;
    return bytes;
}

static void copy_modules(struct module_table *module_table, struct copier *copier)
{
    drop_retired_modules(module_table);
    vector_for_each (module, &module_table->modules)
        (*module)->id = copy_module(copier, (*module)->id);
    module_table->kernel = copy_module(copier, module_table->kernel);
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

static void copy_index(struct id_index *index, struct copier *copier,
                       uint64_t (*hash)(const struct profile *, const struct profile_frame *))
{
    SCOPED(id_index_deinit) struct id_index old = *index;
    *index = (struct id_index){ 0 };
    for (size_t i = 0; old.slots && i <= old.mask; i++) {
        uint32_t id_plus_one = old.slots[i].id_plus_one;
        if (!id_plus_one || !copier_has_frame(copier, id_plus_one - 1))
            continue;
        frame_id frame = copy_frame(copier, id_plus_one - 1);
        id_index_add(index, hash(copier->to, &copier->to->frames.items[frame]), frame);
    }
}

void module_table_copy_rows(struct module_table *module_table, struct copier *copier)
{
    copy_modules(module_table, copier);
    copy_index(&module_table->frame_index, copier, hash_by_address);
    copy_index(&module_table->label_index, copier, hash_by_name);
    if (module_table->labeller)
        labeller_copy_rows(module_table->labeller, copier);
}
