#include "session/outputs/file.h"

#include "base/alloc.h"
#include "profile/sources.h"
#include "session/outputs/sink.h"

struct file {
    struct session_output output;
    struct sink sink;
    bool quiet;
    uint64_t next_flush;
};

bool take_turn_to_flush(const struct session *session, uint64_t *next_flush)
{
    uint64_t now = session_time(session);
    if (now < *next_flush)
        return false;
    // Samples that are held have used up a part of their second.
    bool holds = session_holds_samples_before(session, now);
    *next_flush = now + (holds ? FLUSH_INTERVAL / 2 : FLUSH_INTERVAL);
    return true;
}

static struct error *flush(struct file *file)
{
    struct session *session = file->output.session;
    struct profile *profile = session_profile(session);
    uint64_t started = session_time(session);
    struct error *error = sink_flush(&file->sink, profile);
    profile_mark(profile, "sps:flush", NULL, started, session_time(session));
    return error;
}

static struct error *begin(struct session_output *output)
{
    struct file *file = (struct file *)output;
    sink_hold_ids(&file->sink, session_retain(output->session, RETENTION_OF_FILE));
    return sink_commit(&file->sink);
}

static struct error *update(struct session_output *output)
{
    struct file *file = (struct file *)output;
    return take_turn_to_flush(output->session, &file->next_flush) ? flush(file) : NULL;
}

static struct error *finish(struct session_output *output, struct error *error)
{
    struct file *file = (struct file *)output;
    struct profile *profile = session_profile(output->session);
    profile_checksum_sources(profile);

    // The last flush can't mark its own end, so it is left with only the facts to write.
    profile->facts.finished = false;
    error = error_first(error, flush(file));
    profile->facts.finished = !error;
    error = error_first(error, sink_flush(&file->sink, profile));
    if (!error && !file->quiet)
        sink_print_summary(&file->sink, profile);
    sink_deinit(&file->sink); // a launched program may run on for long
    return error;
}

static void close_file(struct session_output *output)
{
    sink_deinit(&((struct file *)output)->sink);
    free(output);
}

struct error *file_output_create(const char *path, bool quiet, struct session_output **ret)
{
    static const struct session_output_ops ops = {
        .begin = begin,
        .update = update,
        .finish = finish,
        .close = close_file,
        .needs_names = true,
    };
    struct file *file = xmalloc(sizeof *file);
    *file = (struct file){ .output.ops = &ops, .quiet = quiet };
    return session_output_opened(&file->output, sink_open(&file->sink, path), ret);
}
