#include "record/heap/unseen.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "module/elf_file.h"
#include "profile/heap.h"
#include "source/system/system.h"
#include "symbols/dynamic.h"

#define MOST_SEARCHED (16 * MIB)

struct cause {
    const char *text;
    const char *advice;
};

static const struct cause no_cause;
static const struct cause is_go = { "it is a Go program, with a heap of its own",
                                    "Use Go's own heap profile, from runtime/pprof." };
static const struct cause is_static = { "it is linked statically", "Link it without -static." };
static const struct cause is_musl = { "it uses musl", "Build it with glibc." };
static const struct cause is_32_bit = { "it is a 32-bit program", "Build it without -m32." };
static const struct cause is_setuid = { "it changes its user, so the loader preloads nothing",
                                        "Record a plain copy of it." };
static const struct cause is_sanitized = { "it is built with a sanitizer",
                                           "Build it without -fsanitize." };
static const struct cause has_allocator = {
    "it has an allocator linked in, whose calls sps can't see",
    "Link the allocator as a shared library, or use the system's."
};
static const struct cause calls_allocator = {
    "it also calls its allocator's own functions, such as mallocx or mi_free, which sps can't see",
    "Build it to use malloc and free alone. Else a block that those free seems to be live."
};
static const struct cause is_unjoined = {
    "it did not load the hooks of sps, or they could not reach sps",
    "Pass LD_PRELOAD and SPS_HEAP on to it, and run it as the same user, with the same /proc."
};

static bool is_any_of(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (*name == **names && strcmp(name, *names) == 0)
            return true;
    return false;
}

static const struct cause *cause_in_symbols(const struct elf_file *file,
                                            const struct elf_section *table)
{
    static const char *const sanitizers[] = { "__asan_init", "__hwasan_init", "__lsan_init",
                                              "__msan_init", "__tsan_init",   NULL };
    static const char *const allocators[] = { "malloc",    "je_malloc", "_rjem_malloc",
                                              "tc_malloc", "mi_malloc", "mi_malloc_aligned",
                                              NULL };
    static const char *const own_functions[] = { "mallocx",           "dallocx", "sdallocx",
                                                 "tc_malloc",         "tc_free", "mi_malloc",
                                                 "mi_malloc_aligned", "mi_free", NULL };
    const struct cause *cause = NULL;
    bool is_python = false;
    size_t count = table->link < file->sections.count ? table->stored.size / sizeof(Elf64_Sym) : 0;
    for (size_t i = 0; i < count; i++) {
        struct elf_symbol symbol = elf_symbol_at(table->stored, sizeof(uint64_t), i);
        const char *name = string_at(file->sections.items[table->link].stored, symbol.name);
        if (is_any_of(name, sanitizers))
            return &is_sanitized;
        if (symbol.section != SHN_UNDEF && is_any_of(name, allocators))
            cause = &has_allocator;
        if (!cause && symbol.section == SHN_UNDEF && ELF64_ST_BIND(symbol.info) != STB_WEAK &&
            is_any_of(name, own_functions))
            cause = &calls_allocator;
        // CPython's mimalloc, like its other pool, shows as the mappings that it is made of.
        if (strcmp(name, "PyEval_EvalCode") == 0 && symbol.section != SHN_UNDEF &&
            table->type == SHT_DYNSYM)
            is_python = true;
    }
    return cause ?: is_python ? &no_cause : NULL;
}

/** For a stripped program. Each text is in two parts, or sps would find it in itself. */
static bool has_texts_of_allocator(const struct elf_file *file)
{
    static const struct {
        char first;
        const char *rest;
    } texts[] = { { '<', "jemalloc>: Error in " },
                  { 'm', "imalloc: warning: " },
                  { 't', "cmalloc: allocation failed" } };
    const struct elf_section *data = elf_file_section(file, ".rodata");
    for (size_t i = 0; data && data->stored.size && i < ARRAY_SIZE(texts); i++) {
        SCOPED(free_guard) char *text = xasprintf("%c%s", texts[i].first, texts[i].rest);
        if (memmem(data->stored.data, MIN(data->stored.size, MOST_SEARCHED), text, strlen(text)))
            return true;
    }
    return false;
}

static const struct cause *find_cause(const char *path)
{
    int fd = -1;
    struct file_image image;
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    error_destroy(system_open(path, &fd) ?: file_image_read(fd, path, &image) ?: elf_file_create(path, image, &file));
    if (!file)
        return &no_cause;
    if (elf_file_section(file, ".go.buildinfo"))
        return &is_go;
    if (!elf_file_segment(file, PT_INTERP))
        return starts_with(basename(path), "ld-") ? &no_cause : &is_static;
    if (file->address_size != sizeof(void *))
        return &is_32_bit;
    const struct elf_section *loader = elf_file_section(file, ".interp");
    if (loader && loader->stored.size &&
        memmem(loader->stored.data, loader->stored.size, "ld-musl", strlen("ld-musl")))
        return &is_musl;
    if (file->image.status.st_mode & S_ISUID && file->image.status.st_uid != getuid())
        return &is_setuid;
    vector_for_each (section, &file->sections) {
        const struct cause *cause = section->type == SHT_DYNSYM || section->type == SHT_SYMTAB
                                        ? cause_in_symbols(file, section)
                                        : NULL;
        if (cause)
            return cause;
    }
    return !elf_file_section(file, ".symtab") && has_texts_of_allocator(file) ? &has_allocator
                                                                              : &no_cause;
}

static void note(struct profile *profile, const char *path, const struct cause *cause)
{
    SCOPED(free_guard)
    char *text = xasprintf(UNSEEN_HEAP "%s is %s: %s", basename(path),
                           cause == &calls_allocator ? "incomplete" : "missing", cause->text);
    profile_note(profile, NOTE_RECORDING, 0, text, cause->advice);
}

bool unseen_heaps_check(struct unseen_heaps *unseen, struct profile *profile, const char *path)
{
    uint64_t key = hash_bytes(path, strlen(path));
    const struct cause *cause = map_get(&unseen->by_path, key) ?: find_cause(path);
    map_put(&unseen->by_path, key, (void *)cause);
    if (cause->text)
        note(profile, path, cause);
    return cause->text;
}

void note_unjoined(struct profile *profile, const char *path)
{
    note(profile, path, &is_unjoined);
}

void unseen_heaps_deinit(struct unseen_heaps *unseen)
{
    map_deinit(&unseen->by_path);
}
