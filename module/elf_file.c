#include "module/elf_file.h"

#include <gelf.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/thread.h"
#include "module/cache.h"
#include "module/inflate.h"

#define SMALLEST_CACHED (128 * KIB)
#define LARGEST_CACHED (CACHE_MAX_SIZE / 8)

/** As much of the `size` bytes at `offset` as the file has. */
static struct span bytes_in_file(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor cursor = cursor_at(file->image.bytes, offset);
    return cursor_span(&cursor, MIN(size, cursor_left(&cursor)));
}

static void read_segments(struct elf_file *file)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
        vector_push(&file->segments,
                    (struct elf_segment){
                        .type = header.p_type,
                        .flags = header.p_flags,
                        .svma = header.p_vaddr,
                        .offset = header.p_offset,
                        .file_size = header.p_filesz,
                        .memory_size = header.p_memsz,
                        .bytes = bytes_in_file(file, header.p_offset, header.p_filesz),
                    });
}

static void read_sections(struct elf_file *file)
{
    size_t count;
    size_t names;
    if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names))
        return;
    GElf_Shdr header;
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        uint64_t stored_size = header.sh_type == SHT_NOBITS ? 0 : header.sh_size;
        vector_push(&file->sections,
                    (struct elf_section){
                        .name = name ? name : "",
                        .type = header.sh_type,
                        .link = header.sh_link,
                        .flags = header.sh_flags,
                        .svma = header.sh_addr,
                        .size = header.sh_size,
                        .stored = bytes_in_file(file, header.sh_offset, stored_size),
                    });
    }
}

static bool find_note(struct span notes, const char *owner, uint32_t wanted_type, struct span *ret)
{
    struct cursor cursor = cursor_over(notes);
    while (cursor_left(&cursor)) {
        uint32_t name_size = cursor_u32(&cursor);
        uint32_t value_size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        struct span name = cursor_span(&cursor, name_size);
        cursor_skip(&cursor, -name_size % 4);
        *ret = cursor_span(&cursor, value_size);
        if (!cursor.failed && type == wanted_type && name.size == strlen(owner) + 1 &&
            memcmp(name.data, owner, name.size) == 0)
            return true;
        cursor_skip(&cursor, -value_size % 4);
    }
    return false;
}

bool elf_file_note(const struct elf_file *file, const char *owner, uint32_t type, struct span *ret)
{
    // Sections first: the segments of a separate debug file describe bytes that it doesn't have.
    vector_for_each (section, &file->sections)
        if (section->type == SHT_NOTE && find_note(section->stored, owner, type, ret))
            return true;
    vector_for_each (segment, &file->segments)
        if (segment->type == PT_NOTE && find_note(segment->bytes, owner, type, ret))
            return true;
    return false;
}

static void init_libelf(void)
{
    elf_version(EV_CURRENT);
}

struct error *elf_file_create(const char *path, struct file_image image, struct elf_file **ret)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_libelf);

    SCOPED(elf_file_guard) struct elf_file *file = xcalloc(1, sizeof *file);
    file->path = xstrdup(path);
    file->image = image;
    pthread_mutex_init(&file->inflate_lock, NULL);

    if (image.bytes.size < EI_NIDENT || memcmp(image.bytes.data, ELFMAG, SELFMAG) != 0)
        return error_create("%s is not an ELF file", path);
    if (image.bytes.data[EI_DATA] != ELFDATA2LSB)
        return error_create("%s is not a little-endian ELF file", path);
    GElf_Ehdr header;
    file->elf = elf_memory((char *)image.bytes.data, image.bytes.size);
    if (!file->elf || !gelf_getehdr(file->elf, &header))
        return error_create("%s is a damaged ELF file: %s", path, elf_errmsg(-1));
    file->machine = header.e_machine;
    file->address_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    file->entry_svma = header.e_entry;
    read_segments(file);
    read_sections(file);

    struct span build_id;
    if (elf_file_note(file, "GNU", NT_GNU_BUILD_ID, &build_id))
        file->build_id = build_id_from_bytes(build_id);
    *ret = TAKE(file);
    return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **ret)
{
    struct file_image image;
    struct error *error = file_image_open(path, &image);
    return error ? error : elf_file_create(path, image, ret);
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    vector_for_each (image, &file->inflated_images)
        file_image_deinit(image);
    vector_deinit(&file->inflated_images);
    vector_deinit(&file->sections);
    vector_deinit(&file->segments);
    elf_end(file->elf);
    file_image_deinit(&file->image);
    pthread_mutex_destroy(&file->inflate_lock);
    free(file->path);
    free(file);
}

static bool has_gnu_compression(const struct elf_section *section)
{
    return starts_with(section->name, ".zdebug");
}

struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    vector_for_each (section, &file->sections)
        if (section->stored.size &&
            (strcmp(section->name, name) == 0 ||
             (has_gnu_compression(section) && strcmp(section->name + 2, name + 1) == 0)))
            return section;
    return NULL;
}

static struct error *inflate(struct elf_file *file, struct elf_section *section)
{
    struct span *bytes = &section->inflated;
    struct error *error = has_gnu_compression(section)
                              ? inflate_gnu_section(section->stored, bytes)
                              : inflate_elf_section(section->stored, file->address_size, bytes);
    if (error)
        return error_prefix(error, "%s in %s", section->name, file->path);
    vector_push(&file->inflated_images, file_image_adopt((void *)bytes->data, bytes->size));
    return NULL;
}

/** Another user's file could be made to pass for one of ours. */
static bool is_for_cache(const struct elf_file *file, const struct elf_section *section)
{
    uid_t owner = file->image.status.st_uid;
    return (owner == 0 || owner == geteuid()) && section->stored.size >= SMALLEST_CACHED &&
           section->stored.size <= LARGEST_CACHED;
}

/** Inflating libc's debug file would be an eighth of the work of a short recording. */
static struct error *inflate_through_cache(struct elf_file *file, struct elf_section *section)
{
    uint64_t key = hash_bytes(section->stored.data, section->stored.size);
    SCOPED(free_guard) char *name = xasprintf("section-%016" PRIx64, key);
    struct file_image cached;
    section->inflated = cache_load(name, key, &cached);
    if (section->inflated.data) {
        vector_push(&file->inflated_images, cached);
        return NULL;
    }
    struct error *error = inflate(file, section);
    if (!error && section->inflated.size <= LARGEST_CACHED)
        cache_store(name, key, &section->inflated, 1);
    return error;
}

struct error *elf_file_section_bytes(struct elf_file *file, struct elf_section *section,
                                     struct span *ret)
{
    if (!(section->flags & SHF_COMPRESSED) && !has_gnu_compression(section)) {
        *ret = section->stored;
        return NULL;
    }
    LOCK_SCOPE(&file->inflate_lock);
    if (!section->inflated.data) {
        struct error *error = is_for_cache(file, section) ? inflate_through_cache(file, section)
                                                          : inflate(file, section);
        if (error)
            return error;
    }
    *ret = section->inflated;
    return NULL;
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    vector_for_each (segment, &file->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

bool elf_file_can_start(const struct elf_file *file)
{
    const struct elf_segment *dynamic = elf_file_segment(file, PT_DYNAMIC);
    if (!dynamic || elf_file_segment(file, PT_INTERP))
        return true;
    // Linkers give libraries an entry point too. But a loader needs no other library.
    for (struct cursor entries = cursor_over(dynamic->bytes); cursor_left(&entries);) {
        if (cursor_uint(&entries, file->address_size) == DT_NEEDED)
            return false;
        cursor_skip(&entries, file->address_size);
    }
    return file->entry_svma != 0;
}

struct span elf_file_bytes_at(const struct elf_file *file, uint64_t svma)
{
    vector_for_each (segment, &file->segments) {
        uint64_t offset = svma - segment->svma;
        if (segment->type == PT_LOAD && offset < segment->bytes.size)
            return (struct span){ segment->bytes.data + offset, segment->bytes.size - offset };
    }
    return (struct span){ 0 };
}

bool elf_file_load_bias(const struct elf_file *file, struct address_range avmas, uint64_t offset,
                        uint64_t *ret)
{
    // lld and mold let segments share a page of the file, each with its own distance from offset
    // to address. So take the executable segment, and of several the one that fills most of it.
    uint64_t end = offset + (avmas.end - avmas.start);
    uint64_t best = 0;
    vector_for_each (segment, &file->segments) {
        uint64_t from = MAX(offset, segment->offset);
        uint64_t to = MIN(end, segment->offset + segment->bytes.size);
        if (segment->type != PT_LOAD || from >= to)
            continue;
        uint64_t score = segment->flags & PF_X ? 1 + (to - from) : 1;
        if (score > best) {
            best = score;
            *ret = (avmas.start - offset) - (segment->svma - segment->offset);
        }
    }
    return best > 0;
}
