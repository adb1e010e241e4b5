#include "perf/data/recorded_kernel.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "perf/data/perf_cache.h"

/** An anchor is among the first symbols, after those of data for each CPU. */
#define MAX_LINES 4096

static uint64_t running_avma(const char *anchor)
{
    FILE *file = fopen(KALLSYMS_PATH, "re");
    if (!file)
        return 0;
    SCOPED(free_guard) char *ending = xasprintf(" %s\n", anchor);
    uint64_t avma = 0;
    char line[256];
    for (int i = 0; i < MAX_LINES && !avma && fgets(line, sizeof line, file); i++)
        if (strstr(line, ending))
            avma = strtoull(line, NULL, 16);
    fclose(file);
    return avma;
}

static bool is_running_build(const struct build_id *build_id)
{
    char notes[4 * KIB];
    SCOPED(fd_guard) int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof notes);
    return size > 0 && memmem(notes, (size_t)size, build_id->bytes, build_id->size);
}

static char *find_cached_list(const struct build_id *build_id)
{
    SCOPED(free_guard) char *cache = perf_cache_folder();
    SCOPED(free_guard)
    char *path = xasprintf("%s/" KERNEL_PATH "/%s/kallsyms", cache, build_id_to_hex(build_id).text);
    return access(path, R_OK) == 0 ? TAKE(path) : NULL;
}

struct kernel_list find_kernel_list(const char *symbol, uint64_t symbol_avma,
                                    const struct build_id *build_id)
{
    const char *anchor = !strcmp(symbol, "_text")    ? "_text"
                         : !strcmp(symbol, "_stext") ? "_stext"
                                                     : NULL;
    if (!anchor || !symbol_avma)
        return (struct kernel_list){ 0 };
    uint64_t now = !build_id || is_running_build(build_id) ? running_avma(anchor) : 0;
    if (now == symbol_avma)
        return (struct kernel_list){ .path = xstrdup(KALLSYMS_PATH) };
    if (!build_id)
        return (struct kernel_list){ 0 };
    return (struct kernel_list){ now ? xstrdup(KALLSYMS_PATH) : find_cached_list(build_id), anchor,
                                 symbol_avma };
}
