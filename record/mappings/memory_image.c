#include "record/mappings/memory_image.h"

#include <gelf.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "module/elf_file.h"
#include "source/system/maps.h"
#include "source/system/procfs.h"
#include "source/system/remote_memory.h"

#define MAX_IMAGE_SIZE (1024 * MIB)

struct file_image memory_image_of_own_vdso(void)
{
    const ElfW(Ehdr) *header =
        (void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    if (!header)
        return file_image_adopt(NULL, 0);
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return file_image_adopt(xmemdup(header, size), size);
}

struct file_image memory_image_of_range(pid_t tid, struct address_range avmas)
{
    size_t size = tid ? MIN(avmas.end - avmas.start, MAX_IMAGE_SIZE) : 0;
    void *bytes = xmalloc(size);
    return file_image_adopt(bytes, system_read_memory(tid, avmas.start, bytes, size));
}

/** Where the start of the file that is mapped at `avma` is mapped; 0 if nowhere. */
static uint64_t find_header(pid_t tid, uint64_t avma)
{
    SCOPED(free_guard) char *maps = procfs_text(tid, "maps");
    uint64_t header = 0;
    uint64_t header_inode = 0;
    struct mapping_event mapping;
    for (char *rest = maps; maps_next(&rest, false, &mapping);) {
        // With lld, several segments of a small file begin in its first page.
        if (mapping.offset == 0 && mapping.inode != header_inode) {
            header = mapping.avmas.start;
            header_inode = mapping.inode;
        }
        if (mapping.avmas.start >= avma)
            return mapping.inode == header_inode ? header : 0;
    }
    return 0;
}

/** Section headers are not loaded: don't let anyone look for them. */
static void drop_section_headers(uint8_t *header)
{
    if (header[EI_CLASS] == ELFCLASS64)
        ((Elf64_Ehdr *)header)->e_shoff = ((Elf64_Ehdr *)header)->e_shnum = 0;
    else
        ((Elf32_Ehdr *)header)->e_shoff = ((Elf32_Ehdr *)header)->e_shnum = 0;
}

/** glibc's loader turns the addresses in the dynamic section into avmas. */
static void unrelocate(uint8_t *entries, size_t size, size_t word, uint64_t load_bias)
{
    struct cursor cursor = cursor_over((struct span){ entries, size });
    for (uint8_t *entry = entries; cursor_left(&cursor) >= 2 * word; entry += 2 * word) {
        uint64_t tag = cursor_uint(&cursor, word);
        uint64_t value = cursor_uint(&cursor, word);
        bool is_address = tag == DT_PLTGOT || tag == DT_HASH || tag == DT_STRTAB ||
                          tag == DT_SYMTAB || tag == DT_RELA || tag == DT_REL || tag == DT_JMPREL ||
                          tag == DT_GNU_HASH || tag == DT_VERSYM;
        if (is_address && value >= load_bias) {
            value -= load_bias;
            memcpy(entry + word, &value, word);
        }
    }
}

struct file_image memory_image_of_file(pid_t tid, uint64_t avma)
{
    uint64_t start = find_header(tid, avma);
    struct file_image page =
        memory_image_of_range(tid, (struct address_range){ start, start + REMOTE_PAGE_SIZE });
    if (page.bytes.size < sizeof(Elf64_Ehdr))
        return page;
    drop_section_headers((uint8_t *)page.bytes.data);
    SCOPED(elf_file_guard) struct elf_file *headers = NULL;
    error_destroy(elf_file_create("", page, &headers));
    const struct elf_segment *first = headers ? elf_file_segment(headers, PT_LOAD) : NULL;
    if (!first)
        return file_image_adopt(NULL, 0);

    uint64_t load_bias = start - (first->svma - first->offset);
    SCOPED(vector_guard) struct byte_vector image = { 0 };
    vector_for_each (segment, &headers->segments) {
        if (segment->type != PT_LOAD)
            continue;
        if (segment->offset > MAX_IMAGE_SIZE ||
            segment->file_size > MAX_IMAGE_SIZE - segment->offset)
            return file_image_adopt(NULL, 0);
        vector_extend_to(&image, segment->offset + segment->file_size);
        system_read_memory(tid, segment->svma + load_bias, image.items + segment->offset,
                           segment->file_size);
    }
    if (image.count < sizeof(Elf64_Ehdr))
        return file_image_adopt(NULL, 0);

    drop_section_headers(image.items);
    const struct elf_segment *dynamic = elf_file_segment(headers, PT_DYNAMIC);
    if (dynamic && dynamic->offset < image.count)
        unrelocate(image.items + dynamic->offset,
                   MIN(dynamic->file_size, image.count - dynamic->offset), headers->address_size,
                   load_bias);
    return file_image_adopt(TAKE(image.items), image.count);
}
