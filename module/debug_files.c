#include "module/debug_files.h"

#include <errno.h>
#include <libdeflate.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "module/inflate.h"

/** How to know the right file. */
struct wanted_file {
    struct build_id id;
    bool has_crc;
    uint32_t crc;
};

static bool is_also_ours(const struct module *module)
{
    struct stat status;
    return !*module->root || (module->file && stat(module->path, &status) == 0 &&
                              file_image_matches(&module->file->image, &status));
}

void debug_paths_add(struct debug_paths *paths, const struct module *module, const char *format,
                     ...)
{
    SCOPED(free_guard) char *path = FORMAT_ARGUMENTS(format);
    if (*module->root && *path == '/')
        vector_push(paths, xasprintf("%s%s", module->root, path));
    if (is_also_ours(module))
        vector_push(paths, TAKE(path));
}

/** The length of `path` up to and with its last slash. */
static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

void debug_paths_add_beside(struct debug_paths *paths, const struct module *module,
                            const char *name)
{
    debug_paths_add(paths, module, "%.*s%s", folder_length(module->path), module->path, name);
}

void debug_paths_add_namesakes(struct debug_paths *paths, const struct module *module,
                               const char *path)
{
    size_t position = 0;
    for (const char *found; (found = debug_search_by_name(module->search, path, &position));)
        vector_push(paths, xstrdup(found));
}

void debug_paths_deinit(struct debug_paths *paths)
{
    vector_free_all(paths);
}

static void add_by_id(struct debug_paths *paths, const struct module *module,
                      const struct build_id *id)
{
    const char *given = debug_search_by_id(module->search, id, DEBUG_DWARF | DEBUG_SYMTAB);
    if (given)
        vector_push(paths, xstrdup(given));
    struct build_id_text hex = build_id_to_hex(id);
    if (id->size < 2)
        return;
    char *path = xasprintf(SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
    if (*module->root)
        vector_push(paths, xasprintf("%s%s", module->root, path));
    vector_push(paths, path);
    char *cached = debug_search_in_cache(module->search, id, "debug");
    if (cached)
        vector_push(paths, cached);
}

static void add_by_debuglink(struct debug_paths *paths, const struct module *module,
                             struct wanted_file *wanted)
{
    struct elf_section *section =
        module->file ? elf_file_section(module->file, ".gnu_debuglink") : NULL;
    if (!section)
        return;
    struct cursor link = cursor_over(section->stored);
    const char *name = cursor_string(&link);
    cursor_skip(&link, -(strlen(name) + 1) % 4);
    wanted->crc = cursor_u32(&link);
    wanted->has_crc = !link.failed;
    if (link.failed)
        return;

    int folder = folder_length(module->path);
    if (strcmp(name, basename(module->path)) != 0)
        debug_paths_add_beside(paths, module, name);
    debug_paths_add(paths, module, "%.*s.debug/%s", folder, module->path, name);
    debug_paths_add(paths, module, SYSTEM_DEBUG_FOLDER "%.*s%s", folder, module->path, name);
}

/** The id that .debug_sup gives: a shared file's own, or that of the file that it names. */
static struct build_id supplement_id(struct elf_file *file, bool of_itself, const char **path_ret)
{
    struct elf_section *section = elf_file_section(file, ".debug_sup");
    struct span bytes = { 0 };
    if (section)
        error_destroy(elf_file_section_bytes(file, section, &bytes));
    struct cursor cursor = cursor_at(bytes, sizeof(uint16_t)); // the version
    bool is_shared_file = cursor_u8(&cursor);
    *path_ret = cursor_string(&cursor);
    struct span id = cursor_span(&cursor, cursor_uleb(&cursor));
    return build_id_from_bytes(is_shared_file == of_itself ? id : (struct span){ 0 });
}

static bool is_wanted(struct elf_file *file, const struct wanted_file *wanted)
{
    const char *unused;
    struct build_id id = file->build_id.size ? file->build_id : supplement_id(file, true, &unused);
    // The id first: the CRC takes reading the whole file.
    if (wanted->id.size && id.size)
        return build_id_equal(&id, &wanted->id);
    return wanted->has_crc &&
           libdeflate_crc32(0, file->image.bytes.data, file->image.bytes.size) == wanted->crc;
}

static struct error *open_checked(const char *path, const struct wanted_file *wanted,
                                  struct elf_file **ret)
{
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    struct error *error = elf_file_open(path, &file);
    if (error)
        return error;
    if (!file->sections.count)
        return error_create("%s is cut short or damaged", path);
    if (!is_wanted(file, wanted))
        return error_create("%s is of another build", path);
    *ret = TAKE(file);
    return NULL;
}

static struct error *open_first(const struct debug_paths *paths, const struct wanted_file *wanted,
                                struct elf_file **ret)
{
    *ret = NULL;
    SCOPED(error_guard) struct error *refusal = NULL;
    vector_for_each (path, paths) {
        SCOPED(error_guard) struct error *error = open_checked(*path, wanted, ret);
        if (!error)
            return NULL;
        // A path that can't even be looked at, as under the root of another user, is no finding.
        if (!refusal && access(*path, F_OK) == 0)
            refusal = TAKE(error);
    }
    return TAKE(refusal);
}

/**
 * By build id, then by .gnu_debuglink. Where there is none, `*ret` is NULL, and the error, if any,
 * tells of a file that was refused.
 */
static struct error *open_separate(const struct module *module, struct elf_file **ret)
{
    SCOPED(debug_paths_deinit) struct debug_paths paths = { 0 };
    struct wanted_file wanted = { .id = module->build_id };
    add_by_id(&paths, module, &wanted.id);
    add_by_debuglink(&paths, module, &wanted);
    struct error *error = open_first(&paths, &wanted, ret);
    if (!error)
        return NULL;
    return error_advise(
        error_prefix(error, "the debug file of %s is unusable", basename(module->path)),
        "Replace it with the one that was made from this build.");
}

bool debug_file_names_shared(struct elf_file *holder, const char **path_ret,
                             struct build_id *id_ret)
{
    struct elf_section *section = elf_file_section(holder, ".gnu_debugaltlink");
    if (!section) {
        *id_ret = supplement_id(holder, false, path_ret);
        return id_ret->size;
    }
    struct cursor link = cursor_over(section->stored);
    *path_ret = cursor_string(&link);
    *id_ret = build_id_from_bytes(cursor_span(&link, cursor_left(&link)));
    return true;
}

/** Whether `holder` was found among our files, for a module under another root. */
static bool is_our_debug_file(const struct module *module, const struct elf_file *holder)
{
    return holder != module->file && !starts_with(holder->path, module->root);
}

/** As its own root has it. A debug file is mostly reached by a link from its build id. */
static char *real_path_of(const struct module *module, const struct elf_file *holder)
{
    if (*module->root && !is_our_debug_file(module, holder))
        return xstrdup(holder->path + (holder == module->file ? 0 : strlen(module->root)));
    return realpath(holder->path, NULL) ?: xstrdup(holder->path);
}

struct error *debug_file_open_shared(const struct module *module, struct elf_file *holder,
                                     struct elf_file **ret)
{
    *ret = NULL;
    const char *path;
    struct wanted_file wanted = { 0 };
    if (!debug_file_names_shared(holder, &path, &wanted.id))
        return NULL;

    SCOPED(debug_paths_deinit) struct debug_paths paths = { 0 };
    if (*path == '/') {
        debug_paths_add(&paths, module, "%s", path);
        if (is_our_debug_file(module, holder))
            vector_push(&paths, xstrdup(path));
    } else {
        SCOPED(free_guard) char *from = real_path_of(module, holder);
        debug_paths_add(&paths, module, "%.*s%s", folder_length(from), from, path);
        if (is_our_debug_file(module, holder))
            vector_push(&paths, xasprintf("%.*s%s", folder_length(from), from, path));
        debug_paths_add_beside(&paths, module, path);
    }
    add_by_id(&paths, module, &wanted.id);
    debug_paths_add_namesakes(&paths, module, path);
    struct error *error = open_first(&paths, &wanted, ret);
    if (*ret)
        return NULL;
    if (!error)
        error = error_os(ENOENT, "cannot open %s", path);
    return error_advise(error_prefix(error, "part of the debug information of %s is missing",
                                     basename(module->path)),
                        "Install the file that dwz made along with the debug file.");
}

struct error *debug_file_open_embedded(const struct elf_file *holder, struct elf_file **ret)
{
    *ret = NULL;
    struct elf_section *section = elf_file_section(holder, ".gnu_debugdata");
    if (!section)
        return NULL;
    SCOPED(free_guard) char *name = xasprintf(".gnu_debugdata in %s", holder->path);
    struct span bytes;
    struct error *error = inflate_xz(section->stored, &bytes);
    if (error)
        return error_prefix(error, "%s", name);
    return elf_file_create(name, file_image_adopt((void *)bytes.data, bytes.size), ret);
}

struct elf_file *module_debug_file(struct module *module)
{
    LOCK_SCOPE(&module->debug_lock);
    if (!module->debug_searched)
        module->debug_problem = open_separate(module, &module->debug_file);
    module->debug_searched = true;
    return module->debug_file;
}

static bool has_dwarf(const struct elf_file *file)
{
    return file && elf_file_section(file, ".debug_info");
}

struct elf_file *module_dwarf_file(struct module *module)
{
    struct elf_file *file = has_dwarf(module->file) ? module->file : module_debug_file(module);
    return has_dwarf(file) ? file : NULL;
}

struct error *module_take_debug_problem(struct module *module)
{
    LOCK_SCOPE(&module->debug_lock);
    return TAKE(module->debug_problem);
}
