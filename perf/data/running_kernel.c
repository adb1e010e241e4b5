#include "perf/data/running_kernel.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"

/** `_text` is among the first symbols, after those of data for each CPU. */
#define MAX_LINES 4096

static uint64_t running_text_avma(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file)
        return 0;
    uint64_t avma = 0;
    char line[256];
    for (int i = 0; i < MAX_LINES && !avma && fgets(line, sizeof line, file); i++)
        if (strstr(line, " _text\n"))
            avma = strtoull(line, NULL, 16);
    fclose(file);
    return avma;
}

bool is_running_kernel(uint64_t text_avma, const struct build_id *build_id)
{
    if (!text_avma || text_avma != running_text_avma())
        return false;
    if (!build_id)
        return true;
    char notes[4 * KIB];
    SCOPED(fd_guard) int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof notes);
    return size > 0 && memmem(notes, (size_t)size, build_id->bytes, build_id->size);
}
