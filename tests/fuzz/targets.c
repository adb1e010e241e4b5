#include "tests/fuzz/targets.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/file.h"

#define PART_END "--part--"

const struct fuzz_target fuzz_targets[] = {
    { "breakpad", fuzz_breakpad },
    { "cfi", fuzz_cfi },
    { "dwarf", fuzz_dwarf },
    { "elf", fuzz_elf },
    { "expression", fuzz_expression },
    { "folded", fuzz_import },
    { "java", fuzz_java },
    { "java_image", fuzz_java_image },
    { "jitdump", fuzz_jitdump },
    { "markers", fuzz_markers },
    { "names", fuzz_names },
    { "perf_data", fuzz_import },
    { "perf_map", fuzz_perf_map },
    { "profile", fuzz_profile },
    { "python", fuzz_python },
    { "ring", fuzz_ring },
    { "split_dwarf", fuzz_dwarf },
    { "trace", fuzz_trace },
    { "unwinder", fuzz_unwinder },
    { 0 },
};

const struct fuzz_target *fuzz_target_named(const char *name)
{
    for (const struct fuzz_target *target = fuzz_targets; name && target->name; target++)
        if (strcmp(target->name, name) == 0)
            return target;
    return NULL;
}

const char *file_with(struct span bytes)
{
    static int fd;
    static char path[32];
    if (!*path) {
        fd = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(!ftruncate(fd, 0) && !lseek(fd, 0, SEEK_SET) &&
            !file_write_all(fd, bytes.data, bytes.size));
    return path;
}

struct span take_part(struct span *input)
{
    struct cursor rest = cursor_over(*input);
    const uint8_t *end = memmem(input->data, input->size, PART_END, strlen(PART_END));
    struct span part = cursor_span(&rest, end ? (size_t)(end - input->data) : input->size);
    cursor_skip(&rest, end ? strlen(PART_END) : 0);
    *input = (struct span){ rest.at, cursor_left(&rest) };
    return (struct span){ xmemdup(part.data, part.size), part.size };
}

void part_guard(struct span *part)
{
    free((void *)part->data);
}

void touch(struct span bytes)
{
    void *volatile copy = bytes.size ? xmemdup(bytes.data, bytes.size) : NULL;
    free(copy);
}

void touch_text(const char *text)
{
    touch((struct span){ (const uint8_t *)text, text ? strlen(text) : 0 });
}

bool failed(struct error *error)
{
    if (!error)
        return false;
    REQUIRE(*error->message);
    error_destroy(error);
    return true;
}
