#include "profile/live/excerpt.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/heap.h"
#include "profile/memory/copier.h"
#include "profile/query/measure.h"

struct excerpt {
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
    size_t seen_waits;
    size_t seen_markers;
    size_t seen_renames;
    size_t seen_blocks;
    size_t seen_residents;
};

static bool keeps_thread(const struct excerpt *excerpt, thread_id id)
{
    return !excerpt->pid || id == NO_THREAD ||
           excerpt->copier.from->threads.items[id].pid == excerpt->pid;
}

static void add_threads(struct excerpt *excerpt)
{
    const struct profile *live = excerpt->copier.from;
    for (thread_id id = 0; id < live->threads.count; id++) {
        const struct profile_thread *thread = &live->threads.items[id];
        if (thread->start >= excerpt->to || (thread->end && thread->end <= excerpt->from))
            continue;
        if (keeps_thread(excerpt, id))
            copy_thread(&excerpt->copier, id);
        else
            excerpt->leaves_out_threads = true;
    }
}

static void add_samples(struct excerpt *excerpt)
{
    const struct samples *live = &excerpt->copier.from->samples;
    while (excerpt->seen_samples < live->count) {
        struct profile_sample sample = live->items[excerpt->seen_samples++];
        if (!clip_sample(&sample, excerpt->from, excerpt->to))
            continue;
        uint64_t weight = sample.measure == MAIN_MEASURE ? sample.weight : 0;
        excerpt->all_weight += weight;
        if (!keeps_thread(excerpt, sample.thread))
            continue;
        excerpt->kept_weight += weight;
        sample.time -= excerpt->from;
        copy_references(&excerpt->copier, ROWS(samples), &sample);
        vector_push(&excerpt->copier.to->samples, sample);
    }
}

static void add_waits(struct excerpt *excerpt)
{
    const struct profile_waits *live = &excerpt->copier.from->waits;
    while (excerpt->seen_waits < live->count) {
        struct profile_wait wait = live->items[excerpt->seen_waits++];
        if (!clip_wait(&wait, excerpt->from, excerpt->to) || !keeps_thread(excerpt, wait.thread))
            continue;
        wait.time -= excerpt->from;
        copy_references(&excerpt->copier, ROWS(waits), &wait);
        vector_push(&excerpt->copier.to->waits, wait);
    }
}

static uint64_t time_in(const struct excerpt *excerpt, uint64_t time)
{
    return MAX(time, excerpt->from) - excerpt->from;
}

/** With those that are older than the excerpt, and still live at its start. */
static void add_blocks(struct excerpt *excerpt)
{
    const struct block_log *live = &excerpt->copier.from->blocks;
    SCOPED(vector_guard) struct block_log added = { 0 };
    for (; excerpt->seen_blocks < live->count; excerpt->seen_blocks++) {
        const struct profile_block *block = &live->items[excerpt->seen_blocks];
        if (block->time < excerpt->to && keeps_thread(excerpt, block->thread))
            vector_push(&added, *block);
    }
    heap_forget(&added, excerpt->from);
    vector_for_each (block, &added) {
        block->time = time_in(excerpt, block->time);
        copy_references(&excerpt->copier, ROWS(blocks), block);
        vector_push(&excerpt->copier.to->blocks, *block);
    }
}

static void add_residents(struct excerpt *excerpt)
{
    __auto_type live = &excerpt->copier.from->residents;
    size_t earlier = vector_count_up_to(live, time, excerpt->from);
    // They are of all processes together.
    for (size_t i = MAX(excerpt->seen_residents, earlier - (earlier > 0));
         i < live->count && live->items[i].time < excerpt->to && !excerpt->leaves_out_threads; i++)
        vector_push(&excerpt->copier.to->residents,
                    { time_in(excerpt, live->items[i].time), live->items[i].bytes });
    excerpt->seen_residents = live->count;
}

static void call_unfinished(struct profile *profile, struct profile_marker *marker)
{
    SCOPED(free_guard) char *detail = xstrdup(profile_string(profile, marker->detail));
    if (!strstr(detail, UNFINISHED_SPAN))
        text_append(&detail, " ", UNFINISHED_SPAN);
    marker->detail = profile_intern_string(profile, detail);
}

static void add_markers(struct excerpt *excerpt)
{
    const struct profile *live = excerpt->copier.from;
    while (excerpt->seen_markers < live->markers.count) {
        const struct profile_marker *old = &live->markers.items[excerpt->seen_markers++];
        bool is_open = old->end > excerpt->to;
        if (!marker_ends_after(old, excerpt->from) || !keeps_thread(excerpt, old->thread) ||
            (is_open && (!excerpt->has_open_markers || old->start >= excerpt->to)))
            continue;
        struct profile_marker marker = *old;
        marker.start = time_in(excerpt, marker.start);
        marker.end = time_in(excerpt, MIN(marker.end, excerpt->to));
        copy_references(&excerpt->copier, ROWS(markers), &marker);
        if (is_open && marker.thread != NO_THREAD)
            call_unfinished(excerpt->copier.to, &marker);
        vector_push(&excerpt->copier.to->markers, marker);
        if (marker.thread == NO_THREAD &&
            strcmp(profile_string(live, old->name), "sps:paused") == 0)
            excerpt->paused_ns += marker.end - marker.start;
    }
}

/** One that comes after the excerpt's end tells the name that the thread had at that end. */
static void add_renames(struct excerpt *excerpt)
{
    const struct profile *live = excerpt->copier.from;
    while (excerpt->seen_renames < live->renames.count) {
        struct profile_rename rename = live->renames.items[excerpt->seen_renames++];
        if (rename.time <= excerpt->from || !copier_has_thread(&excerpt->copier, rename.thread))
            continue;
        rename.time -= excerpt->from;
        copy_references(&excerpt->copier, ROWS(renames), &rename);
        vector_push(&excerpt->copier.to->renames, rename);
    }
}

static void move_threads(const struct excerpt *excerpt, struct profile *profile)
{
    vector_for_each (thread, &profile->threads) {
        bool has_ended = thread->end && thread->end <= excerpt->to;
        thread->start = time_in(excerpt, thread->start);
        thread->end = has_ended ? MAX(time_in(excerpt, thread->end), 1) : 0;
    }
}

/** The kernel counts for all processes together, so a process gets its share by its samples. */
static int64_t share_unsampled(const struct excerpt *excerpt, struct profile *profile,
                               int64_t unsampled)
{
    if (!excerpt->leaves_out_threads)
        return unsampled;
    if (unsampled >
        (int64_t)(excerpt->all_weight / 10 + 10 * measure_of(profile, MAIN_MEASURE).period_ns))
        profile_note(profile, NOTE_RECORDING, 0,
                     "the unsampled CPU time is this process's share of its family's, by samples",
                     "Record the process alone, with --wall or as root, to see its own.");
    double share =
        excerpt->all_weight ? (double)excerpt->kept_weight / (double)excerpt->all_weight : 0;
    return (int64_t)((double)unsampled * share);
}

static void set_facts(const struct excerpt *excerpt, const struct window *window,
                      struct profile *profile)
{
    struct profile_facts *facts = &profile->facts;
    int64_t unsampled = window_facts_between(window, excerpt->from, excerpt->to, facts);
    int64_t cpu_ns =
        share_unsampled(excerpt, profile, unsampled) +
        (measure_of(profile, MAIN_MEASURE).is_cpu_time ? (int64_t)excerpt->kept_weight : 0);
    facts->cpu_ns = (uint64_t)MAX(cpu_ns, 0);
    facts->start_unix_ns += excerpt->from;
    facts->wall_ns = excerpt->to - excerpt->from;
    facts->ready_ns = time_in(excerpt, facts->ready_ns);
    facts->paused_ns = excerpt->paused_ns;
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

static stack_id add_unsampled_stack(struct profile *profile)
{
    frame_id frame = profile_add_frame(profile, FRAME_KIND_UNSAMPLED, 0, 0, 0);
    struct profile_place place = { .function = profile_intern_function(profile, "[unsampled]", 0) };
    profile_name_frame(profile, frame, &place, 1);
    return profile_intern_stack(profile, STACK_ROOT, frame);
}

/**
 * A sample stands for the time around it, which may lie before the excerpt. This makes the wall
 * time of each thread that is older than that add up all the same: its first samples give up what
 * is too much, and what is missing is unsampled.
 */
static void trim_wall_time(struct profile *profile)
{
    const struct profile_measure *intervals = profile_find_measure(profile, MEASURE_INTERVALS);
    if (!intervals || profile->facts.paused_ns || profile->facts.ready_ns)
        return;
    measure_id wall = (measure_id)(intervals - profile->measures.items);
    SCOPED(free_guard) uint64_t *sums = xcalloc(profile->threads.count, sizeof *sums);
    vector_for_each (sample, &profile->samples)
        if (sample->measure == MAIN_MEASURE || sample->measure == wall)
            sums[sample->thread] += sample->weight;

    stack_id unsampled = STACK_ROOT;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        uint64_t life = thread->end ?: profile->facts.wall_ns;
        if (!thread->start && sums[id] && sums[id] < life) {
            unsampled = unsampled ?: add_unsampled_stack(profile);
            vector_push(&profile->samples, { 0, life - sums[id], unsampled, id,
                                             .state = SAMPLE_UNSEEN, .measure = wall });
        }
        sums[id] = thread->start ? 0 : sums[id] - MIN(sums[id], life);
    }
    vector_for_each (sample, &profile->samples) {
        if (sample->state != SAMPLE_TAKEN ||
            (sample->measure != MAIN_MEASURE && sample->measure != wall))
            continue;
        uint64_t taken = MIN(sums[sample->thread], sample->weight - (sample->weight > 0));
        sample->weight -= taken;
        sums[sample->thread] -= taken;
    }
}

static uint64_t process_start(const struct profile *profile, uint32_t pid)
{
    vector_for_each (thread, &profile->threads)
        if (thread->pid == pid)
            return thread->start;
    return 0;
}

struct profile *excerpt_create(const struct window *window, struct excerpt_part part)
{
    uint64_t born = part.pid ? process_start(window->profile, part.pid) : 0;
    uint64_t from = MAX(MAX(part.from, window->start.time), born);
    struct excerpt excerpt = { .from = from,
                               .to = MAX(from, part.to),
                               .pid = part.pid,
                               .has_open_markers = part.has_open_markers };
    copier_init(&excerpt.copier, window->profile);
    copy_description(&excerpt.copier);
    add_threads(&excerpt);
    add_samples(&excerpt);
    add_waits(&excerpt);
    add_blocks(&excerpt);
    add_residents(&excerpt);
    add_markers(&excerpt);
    add_renames(&excerpt);
    copy_owned_rows(&excerpt.copier);
    struct profile *profile = TAKE(excerpt.copier.to);
    copier_deinit(&excerpt.copier);
    move_threads(&excerpt, profile);
    set_facts(&excerpt, window, profile);
    // Periods make up for each other.
    if (part.has_open_markers)
        trim_wall_time(profile);
    profile->facts.finished = true;
    recount_notes(profile);
    return profile;
}

struct excerpt_draft {
    struct excerpt excerpt;
    /** As they were at the last update. */
    VECTOR(struct profile_thread) threads;
    VECTOR(struct profile_process) processes;
};

struct excerpt_draft *excerpt_draft_create(const struct window *window)
{
    struct excerpt_draft *draft = xcalloc(1, sizeof *draft);
    draft->excerpt.from = window->start.time;
    copier_init(&draft->excerpt.copier, window->profile);
    return draft;
}

void excerpt_draft_destroy(struct excerpt_draft *draft)
{
    if (!draft)
        return;
    copier_deinit(&draft->excerpt.copier);
    vector_deinit(&draft->threads);
    vector_deinit(&draft->processes);
    free(draft);
}

static void update_threads(struct excerpt_draft *draft, struct profile *profile)
{
    vector_extend_to(&draft->threads, profile->threads.count);
    for (thread_id id = 0; id < profile->threads.count; id++) {
        struct profile_thread *thread = &profile->threads.items[id];
        struct profile_thread *last = &draft->threads.items[id];
        if (thread->name != last->name || thread->end != last->end ||
            thread->cgroup != last->cgroup)
            profile_change_thread(profile, id);
        *last = *thread;
    }
}

static void update_processes(struct excerpt_draft *draft, struct profile *profile)
{
    vector_extend_to(&draft->processes, profile->processes.count);
    for (process_id id = 0; id < profile->processes.count; id++) {
        struct profile_process *process = &profile->processes.items[id];
        struct profile_process *last = &draft->processes.items[id];
        if (process->arguments != last->arguments || process->fate != last->fate ||
            process->parent_pid != last->parent_pid)
            profile_change_process(profile, id);
        *last = *process;
    }
}

struct profile *excerpt_draft_update(struct excerpt_draft *draft, const struct window *window)
{
    struct excerpt *excerpt = &draft->excerpt;
    struct profile *profile = excerpt->copier.to;
    copier_catch_up(&excerpt->copier);
    copy_description(&excerpt->copier);
    excerpt->to = UINT64_MAX;
    add_threads(excerpt);
    add_samples(excerpt);
    add_waits(excerpt);
    add_blocks(excerpt);
    add_residents(excerpt);
    add_markers(excerpt);
    add_renames(excerpt);
    move_threads(excerpt, profile);
    update_threads(draft, profile);
    update_processes(draft, profile);

    copy_owned_rows(&excerpt->copier);
    // Their counts are of the whole recording, and the samples to count anew are gone.
    vector_for_each (note, &profile->notes)
        note->samples = 0;
    excerpt->to = MAX(excerpt->from, window->profile->facts.wall_ns);
    set_facts(excerpt, window, profile);
    return profile;
}
