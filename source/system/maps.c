#include "source/system/maps.h"

#include "base/text.h"

/** The kernel escapes newlines in these paths, and nothing else. */
static void unescape_newlines(char *path)
{
    static const char escape[] = "\\012";
    for (char *at = path; (at = strstr(at, escape));) {
        const char *rest = at + strlen(escape);
        *at++ = '\n';
        memmove(at, rest, strlen(rest) + 1);
    }
}

/** "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
static bool parse_mapping(char *line, bool only_code, struct mapping_event *mapping)
{
    const char *range = strsep(&line, " ");
    const char *access = strsep(&line, " ");
    const char *offset = strsep(&line, " ");
    strsep(&line, " ");
    if (!line || (only_code && !strchr(access, 'x')))
        return false;
    char *rest;
    *mapping = (struct mapping_event){ 0 };
    mapping->avmas.start = strtoull(range, &rest, 16);
    mapping->avmas.end = strtoull(rest + 1, NULL, 16);
    mapping->offset = strtoull(offset, NULL, 16);
    mapping->inode = strtoull(line, &rest, 10);
    rest += strspn(rest, " ");
    unescape_newlines(rest);
    mapping->path = *rest && !starts_with(rest, "[anon:") ? rest : "//anon";
    return true;
}

bool maps_next(char **text, bool only_code, struct mapping_event *ret)
{
    for (char *line; (line = strsep(text, "\n"));)
        if (parse_mapping(line, only_code, ret))
            return true;
    return false;
}
