#include "session/outputs/kept_files.h"

#include "base/alloc.h"
#include "session/message.h"

void kept_files_deinit(struct kept_files *kept)
{
    vector_for_each (file, &kept->files)
        free(file->path);
    vector_deinit(&kept->files);
}

uint64_t output_size(const struct output *output)
{
    struct stat status;
    return fstat(output->fd, &status) ? 0 : (uint64_t)status.st_size;
}

void kept_files_add(struct kept_files *kept, const struct output *output)
{
    if (!kept->keep.ns && !kept->keep.bytes)
        return;
    vector_push(&kept->files, { xstrdup(output->path), shelf_stamp(output->fd, ""),
                                output_size(output), clock_read(CLOCK_BOOTTIME) });
    kept->size += vector_last(&kept->files).size;
}

static bool is_beyond(const struct kept_files *kept, const struct kept_file *file, uint64_t coming)
{
    return (kept->keep.bytes && kept->size + coming > kept->keep.bytes) ||
           (kept->keep.ns && clock_read(CLOCK_BOOTTIME) - file->written_at > kept->keep.ns);
}

void kept_files_trim(struct kept_files *kept, uint64_t coming)
{
    size_t gone = 0;
    for (; gone + 1 < kept->files.count && is_beyond(kept, &kept->files.items[gone], coming);
         gone++) {
        struct kept_file *file = &kept->files.items[gone];
        if (shelf_still_has(AT_FDCWD, file->path, file->stamp) && unlink(file->path))
            error_print(error_os(errno, "cannot remove %s", file->path));
        kept->size -= file->size;
        free(file->path);
    }
    vector_erase(&kept->files, 0, gone);
}
