#include "profile/live/history.h"

#include "base/units.h"
#include "profile/counters.h"
#include "profile/file/writer.h"
#include "profile/heap.h"
#include "profile/source_files.h"

// Samples on their way from the kernel make a live gap this uncertain.
#define LEAST_LIVE_GAP 0.1

void history_deinit(struct history *history)
{
    sample_counts_deinit(&history->counts);
    vector_deinit(&history->checkpoints);
}

static void add_checkpoint(struct history *history)
{
    if (history->checkpoints.count == HISTORY_CHECKPOINTS)
        vector_erase(&history->checkpoints, 0, 1);
    vector_push(&history->checkpoints,
                { history->profile->facts, history->counts.samples, history->counts.weight });
}

static void count_new_samples(void *self)
{
    struct history *history = self;
    sample_counts_add(&history->counts, history->profile, history->counted);
    history->counted = history->profile->samples.count;
}

void history_update(struct history *history)
{
    count_new_samples(history);
    add_checkpoint(history);
    outbox_clear(&history->profile->outbox);
}

static void follow(void *self, const struct renumbering *renumbering)
{
    struct history *history = self;
    history->thinned |= history->profile->samples.count < history->counted;
    history->counted = history->profile->samples.count;
    if (renumbering)
        renumber_weights(renumbering, ROWS(frames), &history->counts.by_leaf);
}

const struct id_holder_ops history_holder = { .settle = count_new_samples, .follow = follow };

void history_reset(struct history *history)
{
    struct profile *profile = history->profile;
    heap_forget(&profile->blocks, UINT64_MAX);
    size_t live_blocks = profile->blocks.count;
    profile_clear_logs(profile);
    profile->blocks.count = live_blocks;
    vector_for_each (note, &profile->notes)
        note->samples = MIN(note->samples, 1); // 0 would mean that they are not counted
    history_deinit(history);
    *history = (struct history){ .profile = profile, .start = profile->facts };
    add_checkpoint(history);
}

static struct profile_facts facts_since(struct profile_facts now, const struct profile_facts *then)
{
    now.cpu_ns -= MIN(now.cpu_ns, then->cpu_ns);
    // The profiler's own cost is told for its whole run.
    for_each_counter (counter)
        if (counter->accrues && counter->group != COUNTERS_OF_PROFILER)
            *counter_in(&now, counter) -= counter_value(then, counter);
    for (measure_id measure = MAIN_MEASURE + 1; measure < PROFILE_MAX_MEASURES; measure++)
        now.lost_samples[measure] -= then->lost_samples[measure];
    return now;
}

struct stretch history_stretch(const struct history *history, uint64_t length_ns)
{
    struct checkpoint first = { .facts = history->start };
    struct checkpoint last =
        history->checkpoints.count ? vector_last(&history->checkpoints) : first;
    // Updates come a little early or late.
    vector_for_each (checkpoint, &history->checkpoints)
        if (length_ns &&
            checkpoint->facts.wall_ns + length_ns - length_ns / 8 <= last.facts.wall_ns)
            first = *checkpoint;

    struct profile_facts facts = facts_since(last.facts, &first.facts);
    struct measure measure = measure_of(history->profile, history->counts.measure);
    struct stretch stretch = {
        .time = { first.facts.wall_ns, last.facts.wall_ns + 1 },
        .samples = last.samples - first.samples,
        .gaps = gaps_find(history->profile, &measure, &facts, last.weight - first.weight),
    };
    if (share_of(stretch.gaps.total_ns, facts.cpu_ns) < LEAST_LIVE_GAP)
        stretch.gaps = (struct gaps){ 0 };
    return stretch;
}

struct profile history_view(const struct history *history)
{
    // The CPU time has gone on since the samples were counted, and the rest would seem unsampled.
    struct profile view = *history->profile;
    if (history->checkpoints.count)
        view.facts.cpu_ns = vector_last(&history->checkpoints).facts.cpu_ns;
    view.facts = facts_since(view.facts, &history->start);
    return view;
}

struct error *history_save(struct history *history, const char *path, char **saved_ret)
{
    if (history->thinned)
        profile_note(history->profile, NOTE_RECORDING, 0,
                     "sps-top kept only some of the older samples, with the weight of all",
                     "Times and shares hold, but counts of samples are too low.");
    profile_checksum_sources(history->profile);
    struct profile view = *history->profile;
    view.facts = facts_since(view.facts, &history->start);
    view.facts.finished = true;

    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    struct error *error;
    if ((error = profile_writer_create(path, &writer)) ||
        (error = profile_writer_flush(writer, &view)) || (error = profile_writer_commit(writer)))
        return error;
    *saved_ret = xstrdup(profile_writer_output(writer)->path);
    return NULL;
}
