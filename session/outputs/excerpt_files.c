#include "session/outputs/excerpt_files.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/file/numbered.h"
#include "profile/source_files.h"
#include "session/message.h"
#include "session/outputs/sink.h"

#define DRAFT_ENDING ".part"

struct error *excerpt_files_open(struct excerpt_files *files)
{
    struct stat status;
    bool is_stream =
        stat(files->path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    if (is_stream || strcmp(files->path, "-") == 0)
        return error_advise(
            error_create("cannot number profiles after %s, which is not a file", files->path),
            "With --keep-last and --rotate, give -o the name of a file.");
    SCOPED(sink_deinit) struct sink sink = { 0 };
    struct error *error = sink_open(&sink, files->path);
    if (error)
        return error;
    const struct output *output = profile_writer_output(sink.writer);
    files->earlier = output->earlier;
    files->number = numbered_last(output->folder, basename(files->path));
    return NULL;
}

void excerpt_files_deinit(struct excerpt_files *files)
{
    kept_files_deinit(&files->kept);
    map_free_all(&files->sources);
}

/** The first path from `*number` on that is free now. Another recorder may yet take it. */
static char *free_path(const struct excerpt_files *files, const char *ending, unsigned *number)
{
    for (;; ++*number) {
        SCOPED(free_guard) char *path = xasprintf("%s.%u%s", files->path, *number, ending);
        if (!shelf_stamp(AT_FDCWD, path).inode)
            return TAKE(path);
    }
}

/** Leaves the commit, so that the file gets its name only when it is whole. */
static struct error *write_whole(struct sink *sink, const char *path, struct profile *profile)
{
    tally_add(&sink->tally, profile);
    return sink_open(sink, path) ?: profile_writer_flush(sink->writer, profile);
}

/** It is all that is left of a period that could not be written. */
static void leave_draft(struct excerpt_files *files)
{
    if (!files->draft)
        return;
    const struct output *output = profile_writer_output(files->draft);
    text_print_line(stderr, "sps: kept the unfinished %s", output->path);
    kept_files_add(&files->kept, output);
    profile_writer_destroy(TAKE(files->draft));
}

/** For the draft, and for a whole file, which is likely to be as large as that or as the last. */
static void make_room(struct excerpt_files *files)
{
    uint64_t draft = files->draft ? output_size(profile_writer_output(files->draft)) : 0;
    uint64_t last = files->kept.files.count ? vector_last(&files->kept.files).size : 0;
    kept_files_trim(&files->kept, draft + MAX(draft, last));
}

bool excerpt_files_add(struct excerpt_files *files, struct profile *profile)
{
    profile_checksum_sources_again(profile, &files->sources);
    files->number++;
    SCOPED(free_guard) char *path = free_path(files, "", &files->number);
    SCOPED(sink_deinit) struct sink sink = { 0 };
    struct error *error = write_whole(&sink, path, profile)
                              ?: output_commit_numbered(profile_writer_output(sink.writer),
                                                        files->path, "", &files->number);
    uint64_t samples = sink.tally.counts.samples;
    files->draft_has_failed = false;
    bool is_written = files->draft_is_spent = !error;
    if (error) {
        error_print(error);
        leave_draft(files);
    } else if (!files->quiet) {
        text_print_line(stderr, "sps: wrote %s: %s sample%s in %s",
                        profile_writer_output(sink.writer)->path, format_count(samples).text,
                        plural(samples), format_duration(profile->facts.wall_ns).text);
    }
    if (is_written)
        kept_files_add(&files->kept, profile_writer_output(sink.writer));
    make_room(files);
    return is_written;
}

struct error *excerpt_files_write_last(const struct excerpt_files *files, struct profile *profile)
{
    SCOPED(sink_deinit) struct sink sink = { 0 };
    profile_checksum_sources(profile);
    struct error *error = write_whole(&sink, files->path, profile);
    if (error)
        return error;
    profile_writer_output(sink.writer)->earlier = files->earlier;
    if (!(error = sink_commit(&sink)) && !files->quiet)
        sink_print_summary(&sink, profile);
    return error;
}

static void drop_draft(struct excerpt_files *files)
{
    if (files->draft)
        output_remove(profile_writer_output(files->draft));
    profile_writer_destroy(TAKE(files->draft));
    files->draft_is_spent = false;
}

/** The earlier draft goes only once the new one is on disk. */
static struct error *begin_draft(struct excerpt_files *files, const struct profile *draft)
{
    unsigned number = files->number + 1;
    SCOPED(free_guard) char *path = free_path(files, DRAFT_ENDING, &number);
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    struct error *error;
    if ((error = profile_writer_create(path, &writer)) ||
        (error = profile_writer_flush(writer, draft)))
        return error;
    drop_draft(files);
    number = files->number + 1;
    error =
        output_commit_numbered(profile_writer_output(writer), files->path, DRAFT_ENDING, &number);
    if (!error)
        files->draft = TAKE(writer);
    return error;
}

void excerpt_files_flush_draft(struct excerpt_files *files, struct profile *draft, bool is_new)
{
    struct error *error = NULL;
    if (!files->draft_has_failed)
        error = is_new ? begin_draft(files, draft) : profile_writer_flush(files->draft, draft);
    profile_clear_logs(draft);
    make_room(files);
    if (error) {
        error_print(error);
        files->draft_has_failed = true;
    }
}

void excerpt_files_drop_spent_draft(struct excerpt_files *files)
{
    if (files->draft_is_spent)
        drop_draft(files);
}
