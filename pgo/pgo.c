#include "pgo/pgo.h"

#include <strings.h>

#include "base/text.h"

/** With fewer, much code that ran has none, and is then compiled as if it were cold. */
#define ENOUGH_SAMPLES 5000

const struct pgo_format *const pgo_formats[] = { &llvm_sample_format, &bolt_format, NULL };

const struct pgo_format *pgo_format_named(const char *name)
{
    const struct pgo_format *const *format = pgo_formats;
    while (*format && strcasecmp((*format)->name, name) != 0)
        format++;
    return *format;
}

const struct pgo_format *pgo_format_of_path(const char *path)
{
    const char *suffix = strrchr(path, '.') ?: "";
    const struct pgo_format *const *format = pgo_formats;
    while (*format && strcasecmp((*format)->suffix, suffix) != 0)
        format++;
    return *format;
}

/** By its build id, or else by its name. */
static struct error *find_named(const struct binaries *binaries, const char *name,
                                struct binary **ret, const char **path_ret)
{
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    error_destroy(elf_file_open(name, &file));
    SCOPED(free_guard) char *names = xstrdup("");
    *ret = NULL;
    vector_for_each (binary, binaries) {
        struct build_id id = build_id_from_hex(binary->build_id);
        if ((file && id.size && build_id_equal(&id, &file->build_id)) ||
            (!*ret && !strcmp(basename(binary->path), basename(name))))
            *ret = binary;
        text_append(&names, ", ", "%s", basename(binary->path));
    }
    if (!*ret)
        return error_advise(error_create("the profile has no samples of %s", name),
                            "Choose one of %s.", names);
    *path_ret = file ? name : (*ret)->path;
    return NULL;
}

static struct binary *heaviest_own(const struct binaries *binaries)
{
    vector_for_each (binary, binaries)
        if (binary->is_own)
            return binary;
    return binaries->items;
}

static struct error *write_binary(const struct pgo_format *format, const struct pgo_job *job,
                                  struct binary *binary, const char *path)
{
    return binary_open(binary, path, &job->query->profile->facts) ?: format->write(job, binary);
}

static void write_further(const struct pgo_format *format, const struct pgo_job *job,
                          struct binary *binary)
{
    struct error *error =
        format->takes_several
            ? write_binary(format, job, binary, binary->path)
            : error_advise(error_create("this format holds one binary"),
                           "Export it apart, with --binary %s.", basename(binary->path));
    if (error)
        job->warn(error_prefix(error, "left out %s", basename(binary->path)));
}

struct error *pgo_write(const struct pgo_format *format, const struct pgo_job *job)
{
    SCOPED(binaries_deinit) struct binaries binaries;
    binaries_init(&binaries, job->query);
    if (!binaries.count)
        return error_advise(error_create("no sample has an address in a program or library"),
                            "Record compiled code, with sps record or perf record.");
    struct binary *first = heaviest_own(&binaries);
    const char *path = first->path;
    struct error *error = job->binary ? find_named(&binaries, job->binary, &first, &path) : NULL;
    if (error || (error = write_binary(format, job, first, path)))
        return error;
    vector_for_each (binary, &binaries)
        if (!job->binary && binary != first && binary->is_own)
            write_further(format, job, binary);
    if (first->samples < ENOUGH_SAMPLES)
        job->warn(error_advise(error_create("%s has only %.0f samples, which may mislead",
                                            basename(first->path), first->samples),
                               "Record for longer, with -F 4999 or --repeat."));
    return NULL;
}
