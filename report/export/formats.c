#include <strings.h>

#include "report/export/export.h"

#define GZIP_SUFFIX ".gz"

const struct export_format *const export_formats[] = {
    &html_format,       &svg_format,        &firefox_format, &pprof_format,
    &speedscope_format, &trace_json_format, &folded_format,  NULL,
};

const struct export_format *export_format_named(const char *name)
{
    const struct export_format *const *format = export_formats;
    while (*format && strcasecmp((*format)->name, name) != 0)
        format++;
    return *format;
}

/** A suffix may also be the whole name, as in "trace.json", or follow a dash. */
static bool has_suffix(const char *name, size_t length, const char *suffix)
{
    size_t wanted = strlen(suffix) - strlen(".");
    return length >= wanted && strncasecmp(name + length - wanted, suffix + 1, wanted) == 0 &&
           (length == wanted || strchr(".-_", name[length - wanted - 1]));
}

bool path_is_gzipped(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, GZIP_SUFFIX) == 0;
}

const struct export_format *export_format_of_path(const char *path)
{
    const char *name = basename(path);
    size_t length = strlen(name) - (path_is_gzipped(name) ? strlen(GZIP_SUFFIX) : 0), longest = 0;
    const struct export_format *best = NULL;
    for (const struct export_format *const *format = export_formats; *format; format++) {
        for (const char *const *suffix = (*format)->suffixes; *suffix; suffix++) {
            if (strlen(*suffix) > longest && has_suffix(name, length, *suffix)) {
                longest = strlen(*suffix);
                best = *format;
            }
        }
    }
    return best;
}
