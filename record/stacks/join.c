#include "record/stacks/join.h"

#include "base/alloc.h"
#include "base/hash.h"

/** With the time between flushes, this is what a recorder that is killed can lose. */
#define HOLD_TIME (400 * NS_PER_MS)
#define MAX_HELD_FRAMES (1024 * 1024)
/** How much of the thread's time one read vouches for, until there have been enough. */
#define TIME_PER_READ (32 * NS_PER_MS)
#define ENOUGH_READS 24
/** Between reads: while an anchor is being proven, once it is settled, and by their cost. */
#define EAGER_READ_INTERVAL (2 * NS_PER_MS)
#define CALM_READ_INTERVAL (10 * NS_PER_MS)
#define EAGER_COST_FACTOR 4
#define CALM_COST_FACTOR 20
#define HURRY_TIME (50 * NS_PER_MS)

void join_history_deinit(struct join_history *history)
{
    stack_chain_deinit(&history->last);
    stack_chain_deinit(&history->read);
    *history = (struct join_history){ 0 };
}

void joiner_deinit(struct joiner *joiner)
{
    vector_deinit(&joiner->read_stack.frames);
    free(joiner->pages);
    vector_deinit(&joiner->held_frames);
    vector_deinit(&joiner->held);
    anchors_deinit(&joiner->anchors);
}

/** Hashes the last `size` bytes of `window`, with no branch: this runs for every frame. */
static uint64_t hash_saved_bytes(const uint8_t window[MAX_SAVED_SIZE], size_t size)
{
    typedef uint64_t part __attribute__((vector_size(16), aligned(1), may_alias));
    static const uint64_t masks[] = { [MAX_SAVED_SIZE / 8 ... MAX_SAVED_SIZE / 4 - 1] =
                                          UINT64_MAX };
    const part *mask = (const part *)((const uint8_t *)masks + size);
    part sum = { 0 };
#pragma GCC unroll 4
    for (size_t i = 0; i < MAX_SAVED_SIZE / sizeof sum; i++)
        sum = (sum << 10) - sum + (((const part *)window)[i] & mask[i]);
    return sum[0] * 31 + sum[1];
}

/** Of the caller of `callee`: its registers at the call, which stay put while the callee runs. */
static uint32_t fingerprint(const struct unwind_input *input, const struct unwind_frame *callee)
{
    const struct stack_memory *memory = &input->memory;
    size_t word = input->arch->address_size;
    size_t size = MAX(callee->saved_size, word);
    uint64_t top = callee->cfa - callee->saved_gap;
    uint64_t end = top - memory->avma;
    if (!callee->saved_size && input->arch->link)
        return 0; // even the return address may be in a register
    uint8_t fetched[MAX_SAVED_SIZE];
    const uint8_t *window = fetched;
    if (LIKELY(end >= MAX_SAVED_SIZE && end <= memory->bytes.size)) {
        window = memory->bytes.data + end - MAX_SAVED_SIZE;
    } else {
        memset(fetched, 0, sizeof fetched);
        for (uint64_t below = word, value; below <= size; below += word) {
            if (!stack_read(memory, top - below, word, &value))
                return 0;
            memcpy(fetched + sizeof fetched - below, &value, word);
        }
    }
    return (uint32_t)hash_u64(hash_saved_bytes(window, size) * 31 + callee->cfa) | 1;
}

static void take_fingerprints(struct stack_chain *chain, size_t from,
                              const struct unwind_input *input)
{
    for (size_t i = from; i < chain->links.count; i++) {
        struct stack_link *link = &chain->links.items[i];
        uint32_t taken = i + 1 < chain->links.count ? fingerprint(input, &link[1].frame) : 0;
        link->is_observed &= link->fingerprint == taken;
        link->fingerprint = taken;
    }
}

/** One more than the position of the link that is `frame`, or 0. */
static size_t links_up_to(const struct stack_chain *chain, const struct unwind_frame *frame)
{
    // Addresses fall from link to link, except at the root, which has none.
    size_t low = 0;
    for (size_t high = chain->links.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t cfa = chain->links.items[middle].frame.cfa;
        if (!cfa || cfa >= frame->cfa)
            low = middle + 1;
        else
            high = middle;
    }
    const struct unwind_frame *found = low ? &chain->links.items[low - 1].frame : NULL;
    return found && frame->cfa && found->cfa == frame->cfa && found->function == frame->function
               ? low
               : 0;
}

static size_t shared_links(const struct stack_chain *chain, const struct unwind_stack *stack)
{
    vector_for_each (frame, &stack->frames) {
        size_t count = links_up_to(chain, frame);
        if (count)
            return count;
    }
    return 0;
}

/** Believes as much of the pending read as the samples on either side of it bear out. */
static void settle_read(struct joiner *joiner, const struct walked_sample *walked)
{
    struct join_history *history = walked->history;
    if (!history->read_time)
        return;
    size_t shared = shared_links(&history->read, walked->stack);
    if (walked->time < history->read_time) {
        history->read_shared = shared;
        return;
    }
    size_t borne_out = MIN(shared, history->read_shared);
    bool is_disguised = false;
    for (size_t i = 0; i < borne_out; i++) {
        struct anchor *anchor =
            anchors_observe(&joiner->anchors, walked->sample.thread, &history->read, i);
        anchor->reads += anchor->reads < ENOUGH_READS;
        is_disguised = anchor->trust == ANCHOR_DISGUISED;
    }
    // The rest may be stale, so it vouches for nothing. But below a disguised frame it is reason
    // for doubt: a frame that comes and goes between samples would seldom be found out otherwise.
    for (size_t i = borne_out; is_disguised && i < history->read.links.count; i++)
        anchors_observe(&joiner->anchors, walked->sample.thread, &history->read, i);
    history->read_time = 0;
}

static bool fetch_live(void *context, uint64_t avma, size_t size, uint64_t *ret)
{
    const struct joiner *joiner = context;
    struct cursor cursor = cursor_over(
        remote_cache_read(joiner->pages, joiner->read_tid, joiner->read_generation, avma));
    *ret = cursor_uint(&cursor, size);
    return !cursor.failed;
}

void joiner_go_live(struct joiner *joiner, const struct process *process,
                    struct stack_memory *memory)
{
    if (!joiner->pages)
        joiner->pages = xcalloc(1, sizeof *joiner->pages);
    joiner->read_tid = process_tid(process);
    joiner->read_generation = joiner->read_generation % UINT32_MAX + 1;
    memory->fetch = fetch_live;
    memory->context = joiner;
}

static const struct unwind_frame *callee_in_read(const struct join_history *history, size_t link)
{
    return link + 1 < history->read.links.count ? &history->read.links.items[link + 1].frame
                                                : &history->read_callee;
}

/** The first link of the last read, from number `from` on, that the live stack no longer has. */
static size_t first_link_gone(const struct join_history *history, size_t from,
                              const struct unwind_input *live)
{
    const struct stack_link *links = history->read.links.items;
    while (from < history->read.links.count && links[from].fingerprint &&
           links[from].fingerprint == fingerprint(live, callee_in_read(history, from)))
        from++;
    return from;
}

/**
 * Keeps the stack that was read from its anchor out. Deeper frames of the last read stay while they
 * are still there, or only the reads that begin deepest could tell of their callers.
 */
static void keep_read(struct joiner *joiner, struct join_history *history, size_t anchor_position,
                      const struct unwind_input *live)
{
    const struct unwind_frame *anchor = &joiner->read_stack.frames.items[anchor_position];
    size_t up_to_anchor = links_up_to(&history->read, anchor);
    size_t end = up_to_anchor ? first_link_gone(history, up_to_anchor - 1, live) : 0;
    SCOPED(vector_guard) VECTOR(struct unwind_frame) frames = { 0 };
    if (end > up_to_anchor) {
        history->read_callee = *callee_in_read(history, end - 1);
        while (end >= up_to_anchor)
            vector_push(&frames, history->read.links.items[--end].frame);
    } else {
        history->read_callee = anchor_position ? anchor[-1] : (struct unwind_frame){ 0 };
        vector_push(&frames, *anchor);
    }
    vector_append(&frames, anchor + 1, joiner->read_stack.frames.count - anchor_position - 1);
    stack_chain_intern(&history->read, &joiner->walker->callees, STACK_ROOT, frames.items,
                       frames.count);
    take_fingerprints(&history->read, 0, live);
    if (history->read_callee.cfa)
        vector_last(&history->read.links).fingerprint = fingerprint(live, &history->read_callee);
}

static void read_live_stack(struct joiner *joiner, const struct walked_sample *walked,
                            size_t anchor_position, bool is_settled)
{
    struct join_history *history = walked->history;
    uint64_t started = system_now();
    if (!joiner->source->is_live || history->read_time || started < joiner->next_read)
        return;

    uint64_t cpu_before = system_clock(CLOCK_THREAD_CPUTIME_ID);
    struct unwind_stack *stack = &joiner->read_stack;
    struct unwind_input input = *walked->input;
    input.may_be_stale = true;
    joiner_go_live(joiner, walked->process, &input.memory);
    walker_walk(joiner->walker, walked->process, &input, stack);
    if (stack->end == UNWIND_ROOT && stack->frames.count > anchor_position) {
        // All from the live stack: the copy may be of an earlier visit to the same depth.
        input.memory.bytes.size = 0;
        keep_read(joiner, history, anchor_position, &input);
        history->read_time = started;
        history->read_shared = history->read.links.count;
        if (!is_settled)
            joiner->hurry_until = started + HURRY_TIME;
    }
    uint64_t interval = is_settled ? CALM_READ_INTERVAL : EAGER_READ_INTERVAL;
    uint64_t cost = system_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    uint64_t rest = cost * (is_settled ? CALM_COST_FACTOR : EAGER_COST_FACTOR);
    joiner->next_read = started + MAX(interval, rest);
}

/** Notes the callers of each frame from link number `from` on. */
static void observe_last(struct joiner *joiner, const struct walked_sample *walked, size_t from)
{
    struct stack_chain *last = &walked->history->last;
    take_fingerprints(last, from, walked->input);
    for (size_t i = from; i < last->links.count; i++) {
        if (!last->links.items[i].is_observed)
            anchors_observe(&joiner->anchors, walked->sample.thread, last, i);
        last->links.items[i].is_observed = true;
    }
}

static stack_id with_kernel_frames(struct joiner *joiner, const struct walked_sample *walked)
{
    const struct stack_chain *last = &walked->history->last;
    return extend_stack(joiner->profile, stack_chain_prefix(last, last->links.count),
                        walked->kernel_frames->items, walked->kernel_frames->count);
}

void joiner_add_whole(struct joiner *joiner, const struct walked_sample *walked)
{
    struct join_history *history = walked->history;
    const struct unwind_stack *stack = walked->stack;
    struct profile *profile = joiner->profile;
    settle_read(joiner, walked);
    stack_chain_intern(&history->last, &joiner->walker->callees, STACK_ROOT, stack->frames.items,
                       stack->frames.count);

    // The root has no CFA, so the frame before it tells how much of the copy the stack took.
    uint64_t top = stack->frames.count > 1 ? stack->frames.items[stack->frames.count - 2].cfa : 0;
    uint64_t depth = top - MIN(top, walked->input->memory.avma);
    uint64_t room = joiner->source->stack_bytes;
    history->runs_deep |= depth > room / 2;
    if (depth > room / 4 * 3)
        observe_last(joiner, walked, 0);
    else if (history->runs_deep)
        take_fingerprints(&history->last, 0, walked->input);

    struct profile_sample sample = walked->sample;
    sample.stack = with_kernel_frames(joiner, walked);
    sample.kind = stack->guessed ? STACK_KIND_GUESSED : STACK_KIND_COMPLETE;
    vector_push(&profile->samples, sample);
}

/** Makes the sample the thread's last stack, if that has the same anchor. */
static bool continue_last(struct joiner *joiner, const struct walked_sample *walked,
                          size_t anchor_position)
{
    struct stack_chain *last = &walked->history->last;
    const struct unwind_frame *frames = walked->stack->frames.items;
    size_t count = anchor_position ? links_up_to(last, &frames[anchor_position]) : 0;
    if (!count || !last->links.items[count - 1].fingerprint ||
        last->links.items[count - 1].fingerprint !=
            fingerprint(walked->input, &frames[anchor_position - 1]))
        return false;
    stack_chain_replace(last, &joiner->walker->callees, count, frames, anchor_position);
    last->links.items[count - 1].is_observed = false; // the table may have been thinned out since
    observe_last(joiner, walked, count - 1);
    return true;
}

/**
 * The kernel's copy also ends at a page that the thread has never touched, as in a large buffer.
 * Reading such a page maps the shared page of zeros there, and later copies go past it.
 */
static void fill_hole(const struct joiner *joiner, const struct walked_sample *walked, uint64_t cfa)
{
    const struct source *source = joiner->source;
    const struct stack_memory *copy = &walked->input->memory;
    if (!source->is_live || cfa - copy->avma > source->stack_bytes)
        return;
    for (uint64_t avma = copy->avma + copy->bytes.size; avma < cfa; avma += REMOTE_PAGE_SIZE)
        system_read_memory(process_tid(walked->process), avma, &(char){ 0 }, 1);
}

static void make_room(struct joiner *joiner)
{
    if (joiner->held_frames.count > MAX_HELD_FRAMES)
        joiner_release(joiner,
                       joiner->held.items[joiner->held.count / 2].sample.time + 1 + HOLD_TIME);
}

bool joiner_add_cut(struct joiner *joiner, const struct walked_sample *walked)
{
    const struct unwind_stack *stack = walked->stack;
    size_t count = stack->frames.count;
    while (count && !stack->frames.items[count - 1].cfa)
        count--;
    if (!count)
        return false;
    const struct unwind_frame *anchor_frame = &stack->frames.items[count - 1];
    joiner->last_cut = walked->time;
    make_room(joiner);
    fill_hole(joiner, walked, anchor_frame->cfa);
    walked->history->runs_deep = true;
    settle_read(joiner, walked);

    struct held_sample held = { .sample = walked->sample, .continued = NO_STACK };
    bool guessed = stack->guessed;
    if (continue_last(joiner, walked, count - 1)) {
        held.continued = with_kernel_frames(joiner, walked);
        guessed = vector_last(&walked->history->last.links).frame.guessed;
    }
    held.sample.kind = guessed ? STACK_KIND_GUESSED : STACK_KIND_JOINED;
    held.frame_count = (uint32_t)(walked->kernel_frames->count + count);
    vector_append(&joiner->held_frames, walked->kernel_frames->items, walked->kernel_frames->count);
    for (size_t i = 0; i < count; i++)
        vector_push(&joiner->held_frames, stack->frames.items[i].tag);

    const struct anchor *anchor =
        anchors_get(&joiner->anchors, walked->sample.thread, anchor_frame);
    held.anchor = (uint32_t)(anchor - joiner->anchors.items);
    vector_push(&joiner->held, held);
    if (anchor->trust != ANCHOR_DISGUISED)
        read_live_stack(joiner, walked, count - 1, anchor->reads == ENOUGH_READS);
    return true;
}

static bool reads_vouch_for(const struct joiner *joiner, struct anchor *anchor)
{
    if (anchor->trust != ANCHOR_UNIQUE || anchor->callers == NO_STACK)
        return false;
    uint64_t per_read = 1 + joiner->source->hz * TIME_PER_READ / NS_PER_SECOND;
    if (anchor->reads < ENOUGH_READS && anchor->joins >= anchor->reads * per_read)
        return false;
    anchor->joins++;
    return true;
}

static void release(struct joiner *joiner, const struct held_sample *held, const frame_id *frames)
{
    struct profile *profile = joiner->profile;
    struct anchor *anchor = &joiner->anchors.items[held->anchor];
    struct profile_sample sample = held->sample;
    if (held->continued != NO_STACK && anchor->trust != ANCHOR_DISGUISED) {
        sample.stack = held->continued;
    } else if (reads_vouch_for(joiner, anchor)) {
        sample.stack = extend_stack(profile, anchor->callers, frames, held->frame_count);
        sample.kind = anchor->callers_are_guessed ? STACK_KIND_GUESSED : sample.kind;
    } else {
        sample.stack = extend_stack(profile, STACK_TRUNCATED, frames, held->frame_count);
        sample.kind = STACK_KIND_TRUNCATED;
    }
    vector_push(&profile->samples, sample);
}

void joiner_release_before(struct joiner *joiner, uint64_t time, uint32_t pid)
{
    const struct profile_thread *threads = joiner->profile->threads.items;
    size_t samples = 0, frames = 0, kept_samples = 0, kept_frames = 0;
    for (; samples < joiner->held.count && joiner->held.items[samples].sample.time < time;
         samples++) {
        struct held_sample held = joiner->held.items[samples];
        frame_id *all_frames = joiner->held_frames.items;
        if (!pid || threads[held.sample.thread].pid == pid) {
            release(joiner, &held, all_frames + frames);
        } else {
            joiner->held.items[kept_samples++] = held;
            memmove(all_frames + kept_frames, all_frames + frames,
                    held.frame_count * sizeof *all_frames);
            kept_frames += held.frame_count;
        }
        frames += held.frame_count;
    }
    vector_erase(&joiner->held, kept_samples, samples - kept_samples);
    vector_erase(&joiner->held_frames, kept_frames, frames - kept_frames);
}

void joiner_release(struct joiner *joiner, uint64_t now)
{
    joiner_release_before(joiner, now > HOLD_TIME ? now - HOLD_TIME : 0, 0);
    if (joiner->anchors.count > MAX_ANCHORS) {
        joiner_release_all(joiner); // they refer to anchors by position
        anchors_thin_out(&joiner->anchors);
    }
}

void joiner_release_all(struct joiner *joiner)
{
    joiner_release_before(joiner, UINT64_MAX, 0);
}

bool joiner_holds_before(const struct joiner *joiner, uint64_t time)
{
    return joiner->held.count && joiner->held.items[0].sample.time < time;
}

void joiner_copy_rows(struct joiner *joiner, struct copier *copier)
{
    vector_for_each (frame, &joiner->held_frames)
        *frame = copy_frame(copier, *frame);
    vector_for_each (held, &joiner->held) {
        held->sample.thread = copy_thread(copier, held->sample.thread);
        if (held->continued != NO_STACK)
            held->continued = copy_stack(copier, held->continued);
        if (joiner->anchors.items[held->anchor].callers != NO_STACK)
            copy_stack(copier, joiner->anchors.items[held->anchor].callers);
    }
    anchors_copy_rows(&joiner->anchors, copier);
}
