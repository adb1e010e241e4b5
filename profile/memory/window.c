#include "profile/memory/window.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/memory/copier.h"
#include "profile/query/gaps.h"

#define COUNT_INTERVAL (100 * NS_PER_MS)

#define FACT(name) offsetof(struct profile_facts, name)
static const size_t counted_facts[] = {
    FACT(lost_samples), FACT(lost_records), FACT(lost_markers),      FACT(throttles),
    FACT(throttled_ns), FACT(own_cpu_ns),   FACT(plan.unwatched_ns),
};
#define UNSAMPLED ARRAY_SIZE(counted_facts)
_Static_assert(UNSAMPLED < WINDOW_COUNTS, "all counts have room");

static uint64_t *counted_fact(struct profile_facts *facts, size_t index)
{
    return (uint64_t *)((char *)facts + counted_facts[index]);
}

void window_deinit(struct window *window)
{
    vector_deinit(&window->counts);
}

void window_count(struct window *window, uint64_t time, int64_t unsampled_ns)
{
    struct window_counts counts = { time, .values[UNSAMPLED] = unsampled_ns };
    for (size_t i = 0; i < ARRAY_SIZE(counted_facts); i++)
        counts.values[i] = (int64_t)*counted_fact(&window->profile->facts, i);
    size_t count = window->counts.count;
    if (time <= window->start.time) {
        memcpy(window->start.values, counts.values, sizeof counts.values);
    } else if (count &&
               (time == vector_last(&window->counts).time ||
                (count > 1 && time < window->counts.items[count - 2].time + COUNT_INTERVAL))) {
        vector_last(&window->counts) = counts;
    } else {
        vector_push(&window->counts, counts);
    }
}

/** Between two counts, each value is taken to have grown evenly. */
static struct window_counts counts_at(const struct window *window, uint64_t time)
{
    size_t earlier = vector_count_up_to(&window->counts, time, time);
    struct window_counts counts = earlier ? window->counts.items[earlier - 1] : window->start;
    if (earlier < window->counts.count && time > counts.time) {
        const struct window_counts *next = &window->counts.items[earlier];
        double share = (double)(time - counts.time) / (double)(next->time - counts.time);
        for (size_t i = 0; i < WINDOW_COUNTS; i++)
            counts.values[i] += (int64_t)((double)(next->values[i] - counts.values[i]) * share);
    }
    counts.time = time;
    return counts;
}

/** Returns false if nothing of it is left. */
static bool clip_sample(struct profile_sample *sample, uint64_t from, uint64_t to)
{
    if (sample->state == SAMPLE_TAKEN)
        return sample->time >= from && sample->time < to;
    uint64_t end = MIN(sample->time + sample->weight, to);
    sample->time = MAX(sample->time, from);
    sample->weight = end - MIN(end, sample->time);
    return sample->weight;
}

static bool ends_after(const struct profile_marker *marker, uint64_t time)
{
    return marker->end > time || !time;
}

void window_forget(struct window *window, uint64_t time)
{
    if (time <= window->start.time)
        return;
    struct profile *profile = window->profile;
    size_t kept = 0;
    vector_for_each (sample, &profile->samples)
        if (clip_sample(sample, time, UINT64_MAX))
            profile->samples.items[kept++] = *sample;
    profile->samples.count = kept;
    kept = 0;
    vector_for_each (marker, &profile->markers)
        if (ends_after(marker, time))
            profile->markers.items[kept++] = *marker;
    profile->markers.count = kept;
    window->start = counts_at(window, time);
    vector_erase(&window->counts, 0, vector_count_up_to(&window->counts, time, time));
}

struct cut {
    struct copier copier;
    uint64_t from;
    uint64_t to;
    uint32_t pid;
    bool has_open_markers;
    /** The weight of the samples taken in that time: in all processes, and in those kept. */
    uint64_t all_weight;
    uint64_t kept_weight;
    bool leaves_out_threads;
    uint64_t paused_ns;
    /** The rows of the live logs that have been gone through. */
    size_t seen_samples;
    size_t seen_markers;
};

static bool keeps_thread(const struct cut *cut, thread_id id)
{
    return !cut->pid || id == NO_THREAD || cut->copier.from->threads.items[id].pid == cut->pid;
}

static void cut_threads(struct cut *cut)
{
    const struct profile *live = cut->copier.from;
    for (thread_id id = 0; id < live->threads.count; id++) {
        const struct profile_thread *thread = &live->threads.items[id];
        if (thread->start >= cut->to || (thread->end && thread->end <= cut->from))
            continue;
        if (keeps_thread(cut, id))
            copy_thread(&cut->copier, id);
        else
            cut->leaves_out_threads = true;
    }
}

static void cut_samples(struct cut *cut)
{
    const struct samples *live = &cut->copier.from->samples;
    while (cut->seen_samples < live->count) {
        struct profile_sample sample = live->items[cut->seen_samples++];
        if (!clip_sample(&sample, cut->from, cut->to))
            continue;
        uint64_t weight = sample.state == SAMPLE_TAKEN ? sample.weight : 0;
        cut->all_weight += weight;
        if (!keeps_thread(cut, sample.thread))
            continue;
        cut->kept_weight += weight;
        sample.time -= cut->from;
        copy_sample(&cut->copier, sample);
    }
}

static uint64_t time_in(const struct cut *cut, uint64_t time)
{
    return MAX(time, cut->from) - cut->from;
}

static void call_unfinished(struct profile *profile, struct profile_marker *marker)
{
    SCOPED(free_guard) char *detail = xstrdup(profile_string(profile, marker->detail));
    if (!strstr(detail, UNFINISHED_SPAN))
        text_append(&detail, " ", UNFINISHED_SPAN);
    marker->detail = profile_intern_string(profile, detail);
}

static void cut_markers(struct cut *cut)
{
    const struct profile *live = cut->copier.from;
    while (cut->seen_markers < live->markers.count) {
        const struct profile_marker *old = &live->markers.items[cut->seen_markers++];
        bool is_open = old->end > cut->to;
        if (!ends_after(old, cut->from) || !keeps_thread(cut, old->thread) ||
            (is_open && (!cut->has_open_markers || old->start >= cut->to)))
            continue;
        struct profile_marker marker = *old;
        marker.start = time_in(cut, marker.start);
        marker.end = time_in(cut, MIN(marker.end, cut->to));
        copy_marker(&cut->copier, marker);
        if (is_open && marker.thread != NO_THREAD)
            call_unfinished(cut->copier.to, &vector_last(&cut->copier.to->markers));
        if (marker.thread == NO_THREAD &&
            strcmp(profile_string(live, marker.name), "sps:paused") == 0)
            cut->paused_ns += marker.end - marker.start;
    }
}

static void move_thread(const struct cut *cut, struct profile_thread *thread)
{
    thread->start = time_in(cut, thread->start);
    thread->end = thread->end && thread->end <= cut->to ? MAX(time_in(cut, thread->end), 1) : 0;
}

/** The kernel counts for the whole family, so a process gets its share by its samples. */
static int64_t share_unsampled(const struct cut *cut, struct profile *profile, int64_t unsampled)
{
    if (!cut->leaves_out_threads)
        return unsampled;
    if (unsampled > (int64_t)(cut->all_weight / 10 + 10 * sampling_period_ns(profile)))
        profile_note(profile, NOTE_RECORDING, 0,
                     "the unsampled CPU time is this process's share of its family's, by samples",
                     "Record the process alone, with --wall or as root, to see its own.");
    double share = cut->all_weight ? (double)cut->kept_weight / (double)cut->all_weight : 0;
    return (int64_t)((double)unsampled * share);
}

static void cut_facts(const struct cut *cut, const struct window *window, struct profile *profile)
{
    struct window_counts first = counts_at(window, cut->from), last = counts_at(window, cut->to);
    struct profile_facts *facts = &profile->facts;
    for (size_t i = 0; i < ARRAY_SIZE(counted_facts); i++)
        *counted_fact(facts, i) = (uint64_t)MAX(last.values[i] - first.values[i], 0);
    int64_t cpu_ns =
        share_unsampled(cut, profile, last.values[UNSAMPLED] - first.values[UNSAMPLED]) +
        (weighs_time(profile) ? (int64_t)cut->kept_weight : 0);
    facts->cpu_ns = (uint64_t)MAX(cpu_ns, 0);
    facts->start_unix_ns += cut->from;
    facts->wall_ns = cut->to - cut->from;
    facts->ready_ns = time_in(cut, facts->ready_ns);
    facts->paused_ns = cut->paused_ns;
}

/** A note on stacks has counted since the start. Its module is that of their outermost frame. */
static void recount_notes(struct profile *profile)
{
    const struct profile_stack *stacks = profile->stacks.items;
    SCOPED(free_guard) uint64_t *broken = xcalloc(profile->modules.count, sizeof *broken);
    SCOPED(free_guard) uint64_t *noted = xcalloc(profile->modules.count, sizeof *noted);
    vector_for_each (sample, &profile->samples) {
        if (sample->kind != STACK_KIND_BROKEN)
            continue;
        stack_id stack = sample->stack;
        while (stacks[stack].parent >= STACK_BUILT_IN_COUNT)
            stack = stacks[stack].parent;
        broken[profile->frames.items[stacks[stack].frame].module]++;
    }
    vector_for_each (note, &profile->notes)
        noted[note->module] += note->topic == NOTE_STACKS ? note->samples : 0;

    size_t kept = 0;
    vector_for_each (note, &profile->notes) {
        bool is_counted = note->topic == NOTE_STACKS && note->samples;
        if (is_counted)
            note->samples = note->samples * MIN(broken[note->module], noted[note->module]) /
                            noted[note->module];
        if (!is_counted || note->samples)
            profile->notes.items[kept++] = *note;
    }
    profile_keep_notes(profile, kept);
}

static uint64_t process_start(const struct profile *profile, uint32_t pid)
{
    vector_for_each (thread, &profile->threads)
        if (thread->pid == pid)
            return thread->start;
    return 0;
}

struct profile *window_cut(const struct window *window, struct window_part part)
{
    uint64_t born = part.pid ? process_start(window->profile, part.pid) : 0;
    uint64_t from = MAX(MAX(part.from, window->start.time), born);
    struct cut cut = { .from = from,
                       .to = MAX(from, part.to),
                       .pid = part.pid,
                       .has_open_markers = part.has_open_markers };
    copier_init(&cut.copier, window->profile);
    cut_threads(&cut);
    cut_samples(&cut);
    cut_markers(&cut);
    struct profile *profile = copier_finish(&cut.copier);
    copier_deinit(&cut.copier);
    vector_for_each (thread, &profile->threads)
        move_thread(&cut, thread);
    cut_facts(&cut, window, profile);
    profile->facts.finished = true;
    recount_notes(profile);
    return profile;
}

struct window_draft {
    struct cut cut;
    /** As they were at the last update. */
    VECTOR(struct profile_thread) threads;
};

struct window_draft *window_draft_create(const struct window *window)
{
    struct window_draft *draft = xcalloc(1, sizeof *draft);
    draft->cut.from = window->start.time;
    copier_init(&draft->cut.copier, window->profile);
    return draft;
}

void window_draft_destroy(struct window_draft *draft)
{
    if (!draft)
        return;
    copier_deinit(&draft->cut.copier);
    vector_deinit(&draft->threads);
    free(draft);
}

static void update_threads(struct window_draft *draft, struct profile *profile)
{
    vector_extend_to(&draft->threads, profile->threads.count);
    for (thread_id id = 0; id < profile->threads.count; id++) {
        struct profile_thread *thread = &profile->threads.items[id];
        struct profile_thread *last = &draft->threads.items[id];
        move_thread(&draft->cut, thread);
        if (thread->name != last->name || thread->end != last->end ||
            thread->cgroup != last->cgroup)
            profile_change_thread(profile, id);
        *last = *thread;
    }
}

struct profile *window_draft_update(struct window_draft *draft, const struct window *window)
{
    struct cut *cut = &draft->cut;
    struct profile *profile = cut->copier.to;
    copier_catch_up(&cut->copier);
    cut->to = UINT64_MAX;
    cut_threads(cut);
    cut_samples(cut);
    cut_markers(cut);
    update_threads(draft, profile);

    profile_keep_notes(profile, 0);
    copy_notes(&cut->copier);
    // Their counts are of the whole recording, and the samples to count anew are gone.
    vector_for_each (note, &profile->notes)
        note->samples = 0;
    cut->to = MAX(cut->from, window->profile->facts.wall_ns);
    cut_facts(cut, window, profile);
    return profile;
}
