#include "profile/memory/history.h"

#include "base/hash.h"
#include "base/units.h"
#include "profile/file/writer.h"
#include "profile/sources.h"

// Samples on their way from the kernel make a live gap this uncertain.
#define LEAST_LIVE_GAP 0.1

void history_deinit(struct history *history)
{
    sample_counts_deinit(&history->counts);
    vector_deinit(&history->checkpoints);
}

/**
 * Replaces each run of light samples in one state by one of them, drawn by weight. Heavy ones come
 * from earlier rounds and stay, so that all of the past has the same resolution.
 */
static void thin_samples(struct history *history)
{
    struct profile_sample *samples = history->profile->samples.items;
    size_t old = history->profile->samples.count - HISTORY_MAX_SAMPLES / 4, kept = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < old; i++)
        total += samples[i].weight;
    uint64_t heavy = total / (HISTORY_MAX_SAMPLES / 4) + 1;

    struct profile_sample *open[SAMPLE_STATE_COUNT] = { 0 };
    for (size_t i = 0; i < old; i++) {
        struct profile_sample sample = samples[i], **run = &open[sample.state];
        if (sample.weight >= heavy) {
            samples[kept++] = sample;
        } else if (!*run || (*run)->weight >= heavy) {
            samples[kept] = sample;
            *run = &samples[kept++];
        } else {
            uint64_t weight = (*run)->weight + sample.weight;
            if (weight && hash_u64(history->draws++) % weight < sample.weight)
                **run = sample;
            (*run)->weight = weight;
        }
    }
    vector_erase(&history->profile->samples, kept, old - kept);
    history->thinned = true;
}

static void add_checkpoint(struct history *history)
{
    if (history->checkpoints.count == HISTORY_CHECKPOINTS)
        vector_erase(&history->checkpoints, 0, 1);
    vector_push(&history->checkpoints,
                { history->profile->facts, history->counts.samples, history->counts.weight });
}

void history_update(struct history *history)
{
    struct profile *profile = history->profile;
    sample_counts_add(&history->counts, profile, history->counted);
    add_checkpoint(history);
    if (profile->samples.count > HISTORY_MAX_SAMPLES)
        thin_samples(history);
    history->counted = profile->samples.count;
    if (profile->markers.count > HISTORY_MAX_MARKERS)
        vector_erase(&profile->markers, 0, profile->markers.count - HISTORY_MAX_MARKERS / 2);
    profile->named_frames.count = profile->changed_threads.count = 0;
}

bool history_wants_copy(struct history *history)
{
    return table_meter_has_grown(&history->meter, history->profile);
}

void history_copy_rows(struct history *history, struct copier *copier)
{
    copy_logs(copier, history->profile->facts.wall_ns);
    SCOPED(vector_guard) struct u64_vector old = history->counts.by_leaf;
    struct u64_vector *by_leaf = &history->counts.by_leaf;
    *by_leaf = (struct u64_vector){ 0 };
    vector_extend_to(by_leaf, copier->to->frames.count);
    for (frame_id frame = 0; frame < old.count; frame++)
        if (copier_has_frame(copier, frame))
            by_leaf->items[copy_frame(copier, frame)] = old.items[frame];
    history->meter = (struct table_meter){ 0 };
}

void history_reset(struct history *history)
{
    struct profile *profile = history->profile;
    profile_clear_logs(profile);
    vector_for_each (note, &profile->notes)
        note->samples = MIN(note->samples, 1); // 0 would mean that they are not counted
    history_deinit(history);
    *history = (struct history){ .profile = profile, .start = profile->facts };
    add_checkpoint(history);
}

static struct profile_facts facts_since(struct profile_facts now, const struct profile_facts *then)
{
    now.cpu_ns -= MIN(now.cpu_ns, then->cpu_ns);
    now.lost_samples -= then->lost_samples;
    now.lost_records -= then->lost_records;
    now.lost_markers -= then->lost_markers;
    now.plan.unwatched_ns -= then->plan.unwatched_ns;
    now.throttles -= then->throttles;
    now.throttled_ns -= then->throttled_ns;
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
    struct stretch stretch = {
        .time = { first.facts.wall_ns, last.facts.wall_ns + 1 },
        .samples = last.samples - first.samples,
        .gaps = gaps_find(history->profile, &facts, last.weight - first.weight),
    };
    if (share_of(stretch.gaps.total_ns, facts.cpu_ns) < LEAST_LIVE_GAP)
        stretch.gaps = (struct gaps){ 0 };
    return stretch;
}

struct profile history_view(const struct history *history)
{
    struct profile view = *history->profile;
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
    struct profile view = history_view(history);
    view.facts.finished = true;

    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    struct error *error;
    if ((error = profile_writer_create(path, &writer)) ||
        (error = profile_writer_flush(writer, &view)) || (error = profile_writer_commit(writer)))
        return error;
    *saved_ret = xstrdup(profile_writer_output(writer)->path);
    return NULL;
}
