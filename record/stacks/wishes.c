#include "record/stacks/wishes.h"

#include <errno.h>

#include "base/alloc.h"

/** So that a read of whole words at the very end is still within the copy. */
#define MARGIN 64
/** A thread that needs guesses more often than this is never trimmed. */
#define WALKS_AFTER_A_GUESS 200
#define FOR_GOOD UINT32_MAX
/** A thread that has needed no read for this long gets none. */
#define NEED_LASTS_NS (10 * NS_PER_SECOND)
/** While rehearsals show nothing new, the time between them doubles, up to half a second. */
#define MAX_REHEARSAL_DOUBLINGS 10
/** A caller that is further off than this is taken to be on another stack. */
#define MAX_STEP_ON_ONE_STACK (1 * MIB)
/** The other stack has a different depth each time. */
#define WINDOW_SLACK (3 * REMOTE_PAGE_SIZE)

void thread_wishes_deinit(struct thread_wishes *wishes)
{
    if (wishes->reach)
        reach_forget(wishes->reach, wishes->tid);
}

static bool fetch_piece(void *context, uint64_t avma, size_t size, uint64_t *ret)
{
    struct walk_watch *watch = context;
    struct cursor word = cursor_over(sample_piece_at(watch->sample, avma, size));
    *ret = cursor_uint(&word, size);
    watch->missed_avma = word.failed ? avma : watch->missed_avma;
    watch->has_used_piece |= !word.failed;
    watch->has_missed_trimmed |=
        word.failed && avma + size > watch->trimmed.start && avma < watch->trimmed.end;
    return !word.failed;
}

void walk_watch_init(struct walk_watch *watch, const struct sample_event *sample,
                     struct stack_memory *memory)
{
    uint64_t end = memory->avma + memory->bytes.size;
    *watch = (struct walk_watch){ .sample = sample };
    if (sample->trimmed_bytes) {
        watch->trimmed = (struct address_range){ end, end + sample->trimmed_bytes };
        memory->base_avma = end;
    }
    memory->fetch = fetch_piece;
    memory->context = watch;
}

bool walk_watch_went_beyond(const struct walk_watch *watch, const struct unwind_input *input,
                            const struct unwind_stack *stack)
{
    if (watch->has_used_piece || !watch->sample->read_bytes)
        return watch->has_used_piece;
    uint64_t end = input->memory.avma + input->memory.bytes.size;
    for (size_t i = stack->frames.count; i--;)
        if (end - stack->frames.items[i].cfa < watch->sample->read_bytes)
            return true;
    return false;
}

void live_memory_deinit(struct live_memory *live)
{
    free(live->pages);
    vector_deinit(&live->asked);
    vector_deinit(&live->rehearsal.frames);
}

static struct span read_live(struct live_memory *live, uint64_t avma)
{
    return remote_cache_read(live->pages, live->tid, live->generation, avma);
}

static bool fetch_live(void *context, uint64_t avma, size_t size, uint64_t *ret)
{
    struct live_memory *live = context;
    struct cursor word = cursor_over(read_live(live, avma));
    *ret = cursor_uint(&word, size);
    if (!word.failed)
        vector_push(&live->asked, avma);
    return !word.failed;
}

void live_memory_lend(struct live_memory *live, const struct process *process,
                      struct stack_memory *memory)
{
    if (!live->pages)
        live->pages = xcalloc(1, sizeof *live->pages);
    live->tid = process_tid(process);
    live->generation = live->generation % UINT32_MAX + 1;
    live->asked.count = 0;
    memory->fetch = fetch_live;
    memory->context = live;
}

static bool is_in_window(const struct wish *wish, uint64_t avma)
{
    for (size_t i = 0; i < REACH_WINDOWS; i++)
        if (range_contains(wish->windows[i], avma) && avma + sizeof avma <= wish->windows[i].end)
            return true;
    return false;
}

static void add_window(struct thread_wishes *wishes, struct live_memory *live, uint64_t avma)
{
    struct address_range *windows = wishes->wish.windows;
    if (is_in_window(&wishes->wish, avma))
        return;
    // A read gives nothing if its first page is missing.
    uint64_t page = avma / REMOTE_PAGE_SIZE * REMOTE_PAGE_SIZE;
    struct address_range added = { page, page + 2 * REMOTE_PAGE_SIZE };
    while (page - added.start < WINDOW_SLACK && read_live(live, added.start - 1).size)
        added.start -= REMOTE_PAGE_SIZE;
    for (size_t i = 0; i < REACH_WINDOWS; i++) {
        struct address_range both = { MIN(windows[i].start, added.start),
                                      MAX(windows[i].end, added.end) };
        if (windows[i].start <= added.end && added.start <= windows[i].end &&
            both.end - both.start <= REACH_MAX_WINDOW_BYTES) {
            windows[i] = both;
            return;
        }
    }
    windows[wishes->next_window++ % REACH_WINDOWS] = added;
}

/** The process has moved on, so the frames are not used. But it is likely to go there again. */
static void rehearse(struct thread_wishes *wishes, struct walker *walker, struct live_memory *live,
                     const struct walked_sample *walked)
{
    struct unwind_input input = *walked->input;
    input.may_be_stale = true;
    input.memory.base_avma = 0;
    live_memory_lend(live, walked->process, &input.memory);
    walker_walk(walker, walked->process, &input, &live->rehearsal);

    uint64_t end = input.memory.avma + input.memory.bytes.size, top = end;
    vector_for_each (avma, &live->asked) {
        if (*avma + sizeof *avma > end && *avma < top + MAX_STEP_ON_ONE_STACK)
            top = MAX(top, *avma + MARGIN);
        else
            add_window(wishes, live, *avma);
    }
    if (top > end) {
        wishes->wish.top_avma = top;
        wishes->wish.top_is_root = live->rehearsal.end == UNWIND_ROOT;
    }
}

static bool may_read(struct walker *walker, const struct walked_sample *walked)
{
    if (system_read_memory(process_tid(walked->process), walked->input->memory.avma, &(char){ 0 },
                           1) ||
        errno != EPERM)
        return true;
    profile_note(walker->profile, NOTE_STACKS, 0,
                 "sps may not read the program, so stacks end with the kernel's copy",
                 "Start it under sps, or record as root: see 'sps doctor' on tracing.");
    return false;
}

/** Then the sample has only gone without its read. */
static bool was_wished_for(const struct wish *wish, const struct walked_sample *walked)
{
    const struct sample_event *sample = &walked->event->sample;
    uint64_t avma = walked->watch->missed_avma, sp = walked->input->memory.avma;
    uint64_t top = MAX(wish->top_avma, wish->base.end_avma);
    return !sample->read_bytes && !sample->pieces.size &&
           (is_in_window(wish, avma) ||
            (sample->stack_is_cut && top - sp < REACH_MAX_STACK_BYTES && avma - sp < top - sp));
}

/** Each of these returns whether the wish has changed. */
static bool learn_need(struct thread_wishes *wishes, struct walker *walker,
                       struct live_memory *live, const struct walked_sample *walked)
{
    struct wish *wish = &wishes->wish;
    uint64_t time = wishes->needed_at = walked->event->time;
    if (time < wishes->next_rehearsal || was_wished_for(wish, walked))
        return false;
    struct wish before = *wish;
    wish->is_content = !may_read(walker, walked);
    if (!wish->is_content)
        rehearse(wishes, walker, live, walked);
    bool has_learned = wish->top_avma != before.top_avma ||
                       memcmp(wish->windows, before.windows, sizeof wish->windows) != 0;
    wishes->futile_rehearsals =
        has_learned ? 0 : MIN(wishes->futile_rehearsals + 1, MAX_REHEARSAL_DOUBLINGS);
    wishes->next_rehearsal = time + (NS_PER_MS / 2 << wishes->futile_rehearsals);
    return true;
}

static bool learn_contentment(struct thread_wishes *wishes, const struct walked_sample *walked)
{
    const struct event *event = walked->event;
    bool had_need = wishes->needed_at, was_content = wishes->wish.is_content;
    if (had_need && event->time < wishes->needed_at + NEED_LASTS_NS)
        return false;
    if (had_need) {
        wishes->wish = (struct wish){ .base = wishes->wish.base };
        wishes->needed_at = wishes->futile_rehearsals = wishes->next_window = 0;
    }
    // It is on a stack whose end is not known, as a fiber is.
    bool is_elsewhere = wishes->wish.base.end_avma && !walked->stack->ends_at_thread_start;
    wishes->wish.is_content |=
        !event->sample.trimmed_bytes &&
        (is_elsewhere || (event->sample.stack_is_cut && !wishes->wish.base.end_avma));
    return had_need || wishes->wish.is_content != was_content;
}

/** Returns false where the walk shows none, or the copy ends there already. */
static bool find_base(const struct unwind_input *input, const struct unwind_stack *stack,
                      struct stack_base *ret)
{
    if (!stack->ends_at_thread_start || stack->frames.count < 2)
        return false;
    // The mark is the return address into the thread's first frame.
    const struct unwind_frame *second = &vector_last(&stack->frames) - 1;
    ret->end_avma = second->cfa + MARGIN;
    ret->mark_avma = second->cfa - (input->arch->link ? second->saved_gap + second->saved_size
                                                      : input->arch->address_size);
    return ret->end_avma - input->memory.avma < input->memory.bytes.size &&
           stack_read(&input->memory, ret->mark_avma, sizeof ret->mark, &ret->mark);
}

static bool may_have_looked_further(const struct unwind_stack *stack)
{
    for (size_t i = 0; stack->guessed && i < stack->frames.count; i++)
        if (stack->frames.items[i].guessed && !stack->frames.items[i].is_managed)
            return true;
    return false;
}

static bool learn_base(struct thread_wishes *wishes, const struct walked_sample *walked)
{
    struct stack_base base = { 0 };
    bool has_missed = walked->watch->has_missed_trimmed;
    if (has_missed || may_have_looked_further(walked->stack)) {
        wishes->probation = MAX(wishes->probation, has_missed ? FOR_GOOD : WALKS_AFTER_A_GUESS);
    } else if (wishes->probation) {
        wishes->probation--;
        return false;
    } else if (!find_base(walked->input, walked->stack, &base)) {
        return false;
    }
    bool is_new = memcmp(&base, &wishes->wish.base, sizeof base) != 0;
    wishes->wish.is_content &= !(is_new && base.end_avma); // that was for lack of a base
    wishes->wish.base = base;
    return is_new;
}

/** With the whole copy, each of them might have gone another way. */
static void cut_at_first_guess(struct unwind_stack *stack)
{
    vector_for_each (frame, &stack->frames) {
        if (frame->guessed) {
            frame->cfa = 0;
            stack->frames.count = (size_t)(frame - stack->frames.items) + 1;
            stack->end = UNWIND_CUT;
            return;
        }
    }
}

void thread_wishes_learn(struct thread_wishes *wishes, struct stack_reach *reach,
                         struct walker *walker, struct live_memory *live,
                         const struct walked_sample *walked)
{
    const struct unwind_stack *stack = walked->stack;
    // Where only labels count, their absence from a copy spares the walk that would miss them.
    bool has_changed =
        walker->profile->facts.stack_content == STACKS_NATIVE && learn_base(wishes, walked);
    if (walked->watch->has_missed_trimmed)
        cut_at_first_guess(walked->stack);
    else if (stack->end == UNWIND_CUT && stack->frames.count < UNWIND_MAX_FRAMES)
        has_changed |= learn_need(wishes, walker, live, walked);
    else if (walk_watch_went_beyond(walked->watch, walked->input, stack))
        wishes->needed_at = walked->event->time;
    else
        has_changed |= learn_contentment(wishes, walked);
    has_changed |= !wishes->reach;
    wishes->reach = reach;
    wishes->tid = walked->event->tid;
    if (has_changed)
        reach_tell(reach, wishes->tid, &wishes->wish);
}
