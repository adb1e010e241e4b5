#include "module/member.h"

#include <inttypes.h>

#include "base/alloc.h"

/** The least to which a loader can align a member. */
#define ALIGNMENT (4 * KIB)
/** From the start of a member to its code. */
#define MAX_DISTANCE (256 * MIB)
#define MAX_HEADERS_SIZE (4 * KIB)

// A zip has a header before each member. It ends in the sizes of a name and of padding, which
// follow.
#define ZIP_MAGIC 0x04034b50
#define ZIP_HEADER_SIZE 30

static bool has_code_within(const struct elf_file *file, uint64_t start, uint64_t offset,
                            uint64_t size)
{
    vector_for_each (segment, &file->segments)
        if (segment->type == PT_LOAD && segment->flags & PF_X &&
            start + segment->offset < offset + size &&
            offset < start + segment->offset + segment->file_size)
            return true;
    return false;
}

bool elf_file_has_code_at(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return has_code_within(file, file->image.offset, offset, size);
}

uint64_t member_find(struct span container, uint64_t offset, uint64_t size)
{
    for (uint64_t start = offset - offset % ALIGNMENT; start && offset - start < MAX_DISTANCE;
         start -= ALIGNMENT) {
        struct cursor rest = cursor_at(container, start);
        if (cursor_left(&rest) < SELFMAG)
            return 0;
        if (memcmp(rest.at, ELFMAG, SELFMAG) != 0)
            continue;
        size_t length = MIN(cursor_left(&rest), MAX_HEADERS_SIZE);
        SCOPED(elf_file_guard) struct elf_file *headers = NULL;
        error_destroy(
            elf_file_create("", file_image_adopt(xmemdup(rest.at, length), length), &headers));
        return headers && has_code_within(headers, start, offset, size) ? start : 0;
    }
    return 0;
}

char *member_path(const struct elf_file *member)
{
    uint64_t start = member->image.offset;
    struct span container = file_image_whole(&member->image);
    for (uint64_t distance = ZIP_HEADER_SIZE; distance <= MIN(start, 2 * UINT16_MAX); distance++) {
        struct cursor header = cursor_at(container, start - distance);
        if (cursor_u32(&header) != ZIP_MAGIC)
            continue;
        cursor_skip(&header, ZIP_HEADER_SIZE - 2 * sizeof(uint32_t));
        uint16_t name_size = cursor_u16(&header);
        if ((uint64_t)ZIP_HEADER_SIZE + name_size + cursor_u16(&header) == distance)
            return xasprintf("%s!/%.*s", member->path, name_size, (const char *)header.at);
    }
    return xasprintf("%s!/0x%" PRIx64, member->path, start);
}
