#include "perf/data/perf_cache.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/file.h"

/** Replaces `*folder` if the file names one. */
static void read_configuration(const char *path, char **folder)
{
    SCOPED(free_guard) char *text = file_read_text(path);
    char section[16] = "";
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char value[PATH_MAX];
        if (sscanf(line, " [%15[^]]", section) == 1 || strcasecmp(section, "buildid") != 0)
            continue;
        if (sscanf(line, " dir = \"%4095[^\"]", value) == 1 ||
            sscanf(line, " dir = %4095[^ \t\r#;]", value) == 1) {
            free(*folder);
            *folder = xstrdup(value);
        }
    }
}

char *perf_cache_folder(void)
{
    const char *home = getenv("HOME") ?: ".";
    const char *only = getenv("PERF_CONFIG");
    SCOPED(free_guard) char *own = xasprintf("%s/.perfconfig", home);
    char *folder = xasprintf("%s/.debug", home);
    if (!only)
        read_configuration("/etc/perfconfig", &folder);
    read_configuration(only ?: own, &folder);
    return folder;
}
