#include "cli/cut_files.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/program.h"
#include "cli/sink.h"
#include "profile/sources.h"

struct error *cut_files_check(const struct cut_files *files)
{
    struct stat status;
    bool is_stream =
        stat(files->path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    if (is_stream || strcmp(files->path, "-") == 0)
        return error_advise(
            error_create("cannot number profiles after %s, which is not a file", files->path),
            "With --keep-last and --rotate, give -o the name of a file.");
    SCOPED(sink_deinit) struct sink sink = { 0 };
    return sink_open(&sink, files->path);
}

void cut_files_skip_existing(struct cut_files *files)
{
    const char *name = basename(files->path);
    size_t length = strlen(name);
    SCOPED(free_guard) char *folder = xasprintf("%.*s.", (int)(name - files->path), files->path);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        uint64_t number;
        if (strncmp(entry->d_name, name, length) == 0 && entry->d_name[length] == '.' &&
            parse_count(entry->d_name + length + 1, &number) && number < INT_MAX)
            files->number = MAX(files->number, (unsigned)number);
    }
    if (listing)
        closedir(listing);
}

/** The file gets its name only when it is whole. */
static struct error *save(struct sink *sink, const char *path, struct profile *profile)
{
    profile_checksum_sources(profile);
    struct error *error;
    if ((error = sink_open(sink, path)) || (error = profile_writer_flush(sink->writer, profile)))
        return error;
    tally_add(&sink->tally, profile);
    return profile_writer_commit(sink->writer);
}

void cut_files_add(struct cut_files *files, struct profile *profile)
{
    SCOPED(free_guard) char *path = xasprintf("%s.%u", files->path, ++files->number);
    SCOPED(sink_deinit) struct sink sink = { 0 };
    struct error *error = save(&sink, path, profile);
    uint64_t samples = sink.tally.counts.samples;
    if (error)
        print_error(error);
    else if (!files->quiet)
        text_print_line(stderr, "sps: wrote %s: %s sample%s in %s", path,
                        format_count(samples).text, plural(samples),
                        format_duration(profile->facts.wall_ns).text);
    files->has_failed |= error != NULL;
}

struct error *cut_files_write_last(const struct cut_files *files, struct profile *profile)
{
    SCOPED(sink_deinit) struct sink sink = { 0 };
    struct error *error = save(&sink, files->path, profile);
    if (!error && !files->quiet)
        sink_print_summary(&sink, profile);
    return error;
}
