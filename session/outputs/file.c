#include "session/outputs/file.h"

#include <malloc.h>

#include "base/alloc.h"
#include "profile/source_files.h"
#include "session/outputs/sink.h"

/** A trace's single calls are written sooner, once they fill this many blocks. */
#define BLOCKS_PER_FLUSH 8

struct file {
    struct session_output output;
    struct sink sink;
    bool quiet;
    uint64_t next_flush;
    uint64_t compaction_started;
};

bool take_turn_to_flush(const struct session *session, uint64_t *next_flush)
{
    uint64_t now = session_time(session);
    // A source that dozes brings news so rarely that none can wait, and nothing else is worth it.
    if (session_source(session)->urgency == URGENCY_LEAST
            ? !session_has_events_until(session, *next_flush - MIN(*next_flush, FLUSH_INTERVAL))
            : now < *next_flush)
        return false;
    *next_flush = now + FLUSH_INTERVAL;
    return true;
}

static struct error *flush(struct file *file)
{
    struct session *session = file->output.session;
    uint64_t started = session_time(session);
    session_settle(session);
    struct error *error = sink_flush(&file->sink, session_profile(session));
    session_mark(session, "sps:flush", started);
    return error;
}

static void time_compaction(void *self)
{
    struct file *file = self;
    file->compaction_started = session_time(file->output.session);
}

/** It begins with a flush, and counts as part of that. */
static void mark_compaction(void *self, const struct renumbering *renumbering)
{
    (void)renumbering;
    const struct file *file = self;
    session_mark(file->output.session, "sps:flush", file->compaction_started);
}

/** By itself, malloc() would come to keep the tables in its heap, with each old copy beside them.
 */
static void map_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, MIB);
    mallopt(M_TRIM_THRESHOLD, 4 * MIB);
}

static struct error *begin(struct session_output *output)
{
    static const struct id_holder_ops marking = { .settle = time_compaction,
                                                  .follow = mark_compaction };
    struct file *file = (struct file *)output;
    bool is_trace = session_source(output->session)->traces_calls;
    struct retention *retention =
        session_retain(output->session, is_trace ? RETENTION_OF_TRACE : RETENTION_OF_FILE);
    map_large_blocks();
    retention_add_holder(retention, &marking, file);
    sink_hold_ids(&file->sink, retention);
    return sink_commit(&file->sink);
}

static struct error *update(struct session_output *output)
{
    struct file *file = (struct file *)output;
    if (take_turn_to_flush(output->session, &file->next_flush))
        return flush(file);
    struct profile *profile = session_profile(output->session);
    return profile->call_blocks.count >= BLOCKS_PER_FLUSH ? sink_flush(&file->sink, profile) : NULL;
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
    bool is_empty_trace = profile_is_trace(profile) && !profile->threads.count;
    if (!error && !file->quiet && !is_empty_trace)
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
