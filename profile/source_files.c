#include "profile/source_files.h"

#include <errno.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define SOURCE_MAX_SIZE (64 * MIB)
#define TRUST_ADVICE "If its text is the same, --trust-sources shows it."

uint64_t file_changed_at(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : ns_from_timespec(status.st_mtim);
}

static struct error *read_lines(const char *path, bool is_trusted, struct source_text *ret)
{
    SCOPED(fd_guard) int fd = -1;
    struct error *error = file_open_regular(path, &fd);
    if (error)
        return error;
    struct stat status;
    if (fstat(fd, &status) != 0 || (size_t)status.st_size > SOURCE_MAX_SIZE)
        return error_create("%s is larger than %zu MiB", path, SOURCE_MAX_SIZE / MIB);
    // A stranger's binary or profile may give any path, such as /etc/shadow, as its source.
    if (!is_trusted && geteuid() == 0 && !(status.st_mode & S_IROTH))
        return error_advise(error_create("%s is private, so root does not read it unasked", path),
                            "If it is the program's source, --trust-sources shows it.");
    ret->bytes = xmalloc((size_t)status.st_size + 1);
    ssize_t size = read(fd, ret->bytes, (size_t)status.st_size);
    if (size < 0)
        return error_os(errno, "cannot read %s", path);

    char *line = ret->bytes, *end = line + size;
    *end = '\0';
    line += prefix_length(line, BYTE_ORDER_MARK);
    while (line < end) {
        char *line_end = memchr(line, '\n', (size_t)(end - line));
        line_end = line_end ? line_end : end;
        *line_end = '\0';
        if (line_end > line && line_end[-1] == '\r')
            line_end[-1] = '\0';
        vector_push(&ret->lines, line);
        line = line_end + 1;
    }
    return NULL;
}

void source_text_deinit(struct source_text *text)
{
    free(TAKE(text->bytes));
    vector_deinit(&text->lines);
}

/** Never 0. It is stored. */
static uint64_t checksum(const struct source_text *text)
{
    uint64_t sum = 0;
    vector_for_each (line, &text->lines)
        sum = XXH3_64bits_withSeed(*line, strlen(*line), sum);
    return sum | 1;
}

static bool is_newer_than_binary(const struct profile *profile, const char *path, module_id module)
{
    uint64_t built = file_changed_at(profile_string(profile, profile->modules.items[module].path));
    return built && file_changed_at(path) > built;
}

struct known_source {
    struct timespec changed;
    ino_t inode;
    uint64_t checksum;
};

/** 0 if it can't be read. */
static uint64_t checksum_file(const char *path, struct map *memo)
{
    struct stat status;
    if (stat(path, &status))
        return 0;
    uint64_t key = XXH3_64bits(path, strlen(path));
    struct known_source *known = map_get(memo, key);
    if (known && known->inode == status.st_ino &&
        ns_from_timespec(known->changed) == ns_from_timespec(status.st_ctim))
        return known->checksum;
    SCOPED(source_text_deinit) struct source_text text = { 0 };
    SCOPED(error_guard) struct error *error = read_lines(path, false, &text);
    if (!known)
        map_put(memo, key, known = xmalloc(sizeof *known));
    *known = (struct known_source){ status.st_ctim, status.st_ino, error ? 0 : checksum(&text) };
    return known->checksum;
}

void profile_checksum_sources(struct profile *profile)
{
    SCOPED(map_free_all) struct map memo = { 0 };
    profile_checksum_sources_again(profile, &memo);
}

void profile_checksum_sources_again(struct profile *profile, struct map *memo)
{
    SCOPED(free_guard) bool *seen = xcalloc(profile->strings.count, sizeof *seen);
    seen[0] = true;
    vector_for_each (source, &profile->sources)
        seen[source->path] = true;
    vector_for_each (place, &profile->places) {
        if (seen[place->file])
            continue;
        seen[place->file] = true;
        const char *path = profile_string(profile, place->file);
        uint64_t sum = checksum_file(path, memo);
        if (!sum)
            continue;
        bool is_stale =
            is_newer_than_binary(profile, path, profile->functions.items[place->function].module);
        vector_push(&profile->sources, { place->file, is_stale ? 0 : sum });
    }
}

static char *mapped_path(const char *path, const struct source_rules *rules)
{
    vector_for_each (map, &rules->maps) {
        size_t length = strcspn(*map, "=");
        const char *replacement = *map + length + 1;
        while (length > 0 && (*map)[length - 1] == '/')
            length--;
        if (strncmp(path, *map, length) != 0 || (length && path[length] && path[length] != '/'))
            continue;
        const char *rest = path + length + (path[length] == '/');
        return xasprintf("%s%s%s", replacement, *rest && *replacement ? "/" : "", rest);
    }
    return xstrdup(path);
}

static const struct profile_source *stored_source(const struct profile *profile, string_id file)
{
    vector_for_each (source, &profile->sources)
        if (source->path == file)
            return source;
    return NULL;
}

struct error *source_text_load(const struct profile *profile, string_id file, module_id module,
                               const struct source_rules *rules, struct source_text *ret)
{
    SCOPED(free_guard) char *path = mapped_path(profile_string(profile, file), rules);
    struct error *error = read_lines(path, rules->trust_times, ret);
    if (error && error->advice)
        return error;
    if (error)
        return error_advise(error_prefix(error, "the source is missing"),
                            "If it is elsewhere, give --source-map OLD=NEW.");

    const struct profile_source *stored = stored_source(profile, file);
    if (stored && stored->checksum) {
        if (stored->checksum == checksum(ret))
            return NULL;
        return error_advise(error_create("%s has changed since the recording", path),
                            "Record again, or point --source-map OLD=NEW at the old version.");
    }
    if (rules->trust_times)
        return NULL;
    if (stored || is_newer_than_binary(profile, path, module))
        return error_advise(error_create("%s has changed since %s was built", path,
                                         profile_module_name(profile, module)),
                            "Rebuild, and record again. " TRUST_ADVICE);
    uint64_t recorded = profile->facts.start_unix_ns;
    if (recorded && file_changed_at(path) > recorded)
        return error_advise(error_create("%s has changed since the recording", path), TRUST_ADVICE);
    return NULL;
}
