#include "session/outputs/sink.h"

#include "base/text.h"
#include "profile/file/repeats.h"
#include "report/summary.h"
#include "session/launch.h"

struct error *sink_open(struct sink *sink, const char *path)
{
    survive_failed_writes();
    sink->path = path;
    return profile_writer_create(path, &sink->writer);
}

void sink_deinit(struct sink *sink)
{
    tally_deinit(&sink->tally);
    sink->tally = (struct tally){ 0 };
    profile_writer_destroy(TAKE(sink->writer));
}

struct error *sink_commit(struct sink *sink)
{
    struct output *output = profile_writer_output(sink->writer);
    bool is_file = output->temporary_name;
    struct error *error = output_commit(output);
    if (!error && is_file && strcmp(output->path, sink->path) != 0) {
        text_print_line(stderr, "sps: another recording has taken %s, so this one goes to %s",
                        sink->path, output->path);
        sink->path = output->path;
    }
    return error;
}

struct error *sink_flush(struct sink *sink, struct profile *profile)
{
    struct error *error = profile_writer_flush(sink->writer, profile);
    tally_add(&sink->tally, profile);
    profile_clear_logs(profile);
    return error;
}

/** A stack also has a word in the profile's index, and one in a compaction's table of new ids. */
static size_t weigh(void *self)
{
    const struct sink *sink = self;
    return sink->live->stacks.count * (tally_bytes_a_stack(&sink->tally) + 2 * sizeof(stack_id));
}

static bool allows_compaction(void *self, bool is_urgent)
{
    ((struct sink *)self)->is_short_of_memory = is_urgent;
    return true;
}

static void settle(void *self)
{
    struct sink *sink = self;
    sink->live->facts.has_repeats = true;
    error_destroy(sink_flush(sink, sink->live)); // the next flush fails in the same way
}

static void copy_rows(void *self, struct copier *copier)
{
    struct sink *sink = self;
    tally_copy_rows(&sink->tally, copier, !sink->is_short_of_memory);
}

static void follow(void *self, const struct renumbering *renumbering)
{
    struct sink *sink = self;
    if (!renumbering)
        return;
    profile_writer_follow(sink->writer, renumbering);
    tally_follow(&sink->tally, renumbering);
}

void sink_hold_ids(struct sink *sink, struct retention *retention)
{
    static const struct id_holder_ops ops = {
        .weigh = weigh,
        .allows_compaction = allows_compaction,
        .settle = settle,
        .copy_rows = copy_rows,
        .follow = follow,
    };
    sink->live = retention->window.profile;
    retention_add_holder(retention, &ops, sink);
}

void sink_print_summary(struct sink *sink, struct profile *profile)
{
    if (profile->runs.count > 1) {
        profile_merge_repeats(profile);
        profile_merge_notes(profile);
    }
    profile_fill_unnamed_frames(profile);
    report_summary(stderr, profile, &sink->tally, sink->path);
}
