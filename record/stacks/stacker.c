#include "record/stacks/stacker.h"

#include "record/stacks/join.h"

/** From the stack pointer up: these frames are the likeliest to be new. */
#define PREFETCHED_BYTES (1 * KIB)

_Static_assert(UNWIND_MAX_FRAMES == DEEPEST_WALK, "views tell by a stack's depth why it was cut");

static const struct {
    const char *cause;
    const char *advice;
} faults[] = {
    [UNWIND_NO_CFI] = { "code with no unwind tables and no frame pointers",
                        "Build it with -fasynchronous-unwind-tables, add .cfi directives to its "
                        "assembly, or install its debug file." },
    [UNWIND_DAMAGED_CFI] = { "its unwind tables are damaged", "Install or build it again." },
    [UNWIND_NONSENSE] = { "its unwind tables lead to no caller, as where code switches stacks",
                          "Check the .cfi directives of its assembly." },
    [UNWIND_NO_REGISTER] = { "its unwind tables need a register that its callees did not keep",
                             "Build what it calls with -fasynchronous-unwind-tables." },
    [UNWIND_OVERWRITTEN] = { "the last moments of delivering an exception, when its way back is "
                             "overwritten",
                             NULL },
    [UNWIND_UNDESCRIBED] = { "its runtime was rebuilding a frame, or had ended or dropped the code "
                             "before sps could read it",
                             NULL },
    [UNWIND_UNMAPPED] = { "samples at addresses where no code is known to be mapped",
                          "Record again on a machine that is less busy, or at a lower rate." },
};

void stacker_init(struct stacker *stacker, struct source *source, const struct timeline *timeline,
                  struct frame_table *frames, struct module_table *modules)
{
    struct profile *profile = timeline->profile;
    *stacker = (struct stacker){
        .profile = profile,
        .source = source,
        .timeline = timeline,
        .frames = frames,
        .walker = { profile, frames, unwinder_create(), { profile, modules, .frames = frames } },
    };
}

void stacker_deinit(struct stacker *stacker)
{
    lookahead_destroy(stacker->lookahead);
    stack_chain_deinit(&stacker->stump);
    vector_deinit(&stacker->kernel_frames);
    vector_deinit(&stacker->stack.frames);
    unwinder_destroy(stacker->walker.unwinder);
    callees_forget(&stacker->walker.callees);
    live_memory_deinit(&stacker->live);
}

void thread_stacks_deinit(struct thread_stacks *stacks)
{
    stack_chain_deinit(&stacks->last);
    thread_wishes_deinit(&stacks->wishes);
}

static void find_kernel_frames(struct stacker *stacker, const struct sample_event *sample)
{
    struct u32_vector *frames = &stacker->kernel_frames;
    frames->count = 0;
    if (!sample->in_kernel)
        return;
    const struct source *source = stacker->source;
    bool has_names = (source->is_live || source->kernel_list.path) &&
                     stacker->profile->facts.stack_content == STACKS_NATIVE;
    for (struct cursor chain = cursor_over(sample->kernel_chain);
         has_names && cursor_left(&chain);) {
        struct code_address address = { cursor_u64(&chain), frames->count > 0 };
        vector_push(frames, frame_in_kernel(stacker->frames, lookup_avma(address)));
    }
    vector_push(frames, frame_stand_in(stacker->frames, KERNEL_NAME));
}

/** Returns false for a sample that has no registers to walk from. */
static bool prepare_walk(struct process *process, const struct event *event,
                         struct unwind_input *ret)
{
    bool can_walk = process_read_sample(process, &event->sample, ret);
    if (ret->arch)
        process_enter(process, event, ret->arch->address_size);
    return can_walk;
}

static void follow_chain(struct stacker *stacker, struct process *process,
                         const struct sample_event *sample, const struct unwind_input *input)
{
    struct span chain = sample->user_chain;
    if (!chain.size && !sample->in_kernel)
        chain = (struct span){ (const uint8_t *)&sample->avma, sizeof sample->avma };
    stacker->stack.frames.count = 0;
    stacker->stack.end = UNWIND_UNMAPPED;
    if (input->arch)
        process_follow_chain(process, stacker->walker.unwinder, input, chain, &stacker->stack);
    // The caller of the outermost frame is missing anyway.
    struct profile *profile = stacker->profile;
    for (size_t i = 0; i + 1 < stacker->stack.frames.count; i++) {
        const struct unwind_frame *frame = &stacker->stack.frames.items[i];
        if (frame->guessed) {
            profile_note(profile, NOTE_STACKS, profile->frames.items[frame->tag].module,
                         "a function keeps no frame pointer, so the recording skips its caller",
                         "Record with 'sps record', or with 'perf record --call-graph dwarf'.")
                ->samples++;
            break;
        }
    }
}

static void note_fault(struct stacker *stacker, const struct process *process)
{
    struct profile *profile = stacker->profile;
    const struct unwind_stack *stack = &stacker->stack;
    module_id module = 0;
    // An interpreter's frames may go on past the end of the walk.
    vector_for_each (frame, &stack->frames)
        if (profile->frames.items[frame->tag].kind != FRAME_KIND_INTERPRETED)
            module = profile->frames.items[frame->tag].module;
    if (process_lacks_file(process, module))
        profile_note(profile, NOTE_STACKS, module, "the file that was mapped can't be had",
                     stacker->source->is_live
                         ? "Record again, and leave the file as it is until sps is done."
                         : "Put it back, or import again with --symbols DIR.")
            ->samples++;
    else if (stack->end == UNWIND_NO_CFI && stack->frames.count &&
             profile->frames.items[vector_last(&stack->frames).tag].kind == FRAME_KIND_JIT)
        profile_note(profile, NOTE_STACKS, module, "JIT code that keeps no frame pointers",
                     "Have its runtime keep them, as with java -XX:+PreserveFramePointer, or write "
                     "a jitdump with unwind tables.")
            ->samples++;
    else
        profile_note(profile, NOTE_STACKS, module, faults[stack->end].cause,
                     faults[stack->end].advice)
            ->samples++;
}

/** Interns the walk as it stands, with no joining. */
static stack_id intern_walk(struct stacker *stacker, const struct process *process,
                            enum stack_kind *kind_ret)
{
    const struct unwind_stack *stack = &stacker->stack;
    stack_id base = STACK_ROOT;
    *kind_ret = stack->guessed ? STACK_KIND_GUESSED : STACK_KIND_COMPLETE;
    if (stack->end == UNWIND_CUT) {
        base = STACK_TRUNCATED;
        *kind_ret = STACK_KIND_TRUNCATED;
    } else if (stack->end != UNWIND_ROOT) {
        base = STACK_BROKEN;
        *kind_ret = STACK_KIND_BROKEN;
        note_fault(stacker, process);
    }
    return stack_chain_intern(&stacker->stump, &stacker->walker.callees, base, stack->frames.items,
                              stack->frames.count);
}

/** A walk's loads wait for one another. Most go where they went the last time: start those now. */
static void prefetch_stack(const struct stack_memory *memory, const struct stack_chain *last)
{
    vector_for_each (link, &last->links) {
        uint64_t offset = link->frame.cfa - sizeof(uint64_t) - memory->avma;
        if (offset < memory->bytes.size) {
            __builtin_prefetch(memory->bytes.data + offset);
            __builtin_prefetch(memory->bytes.data + offset - MIN(offset, link->frame.saved_size));
        }
    }
    span_prefetch(memory->bytes, PREFETCHED_BYTES);
}

static void walk_sample(struct stacker *stacker, struct process *process,
                        struct thread_stacks *stacks, const struct event *event,
                        struct unwind_input *input)
{
    struct unwind_stack *stack = &stacker->stack;
    if (!stack->lead.count)
        prefetch_stack(&input->memory, &stacks->last);
    walk_watch_init(&stacker->watch, &event->sample, &input->memory);
    walker_walk(&stacker->walker, process, input, stack);
    if (stacker->source->reach)
        thread_wishes_learn(
            &stacks->wishes, stacker->source->reach, &stacker->walker, &stacker->live,
            &(struct walked_sample){ event, process, &stacker->watch, input, stack });
    if (stack->end == UNWIND_CUT)
        stacker->last_cut = event->time;
}

/** The root has no CFA, so the frame before it tells how much of the copy a stack took. */
static uint64_t depth_of(const struct unwind_input *input, const struct unwind_stack *stack)
{
    uint64_t top = stack->frames.count > 1 ? stack->frames.items[stack->frames.count - 2].cfa : 0;
    return top - MIN(top, input->memory.avma);
}

/** Returns whether the walk has led to the root, and is now the thread's last stack. */
static bool keep_if_whole(struct stacker *stacker, struct thread_stacks *stacks,
                          const struct unwind_input *input, enum stack_kind *kind_ret)
{
    const struct unwind_stack *stack = &stacker->stack;
    bool may_join = !stacker->source->is_live;
    if (stack->end != UNWIND_ROOT) {
        stacks->runs_deep |= may_join && stack->end == UNWIND_CUT;
        *kind_ret = STACK_KIND_GUESSED;
        return may_join && stack->end == UNWIND_CUT &&
               join_to_last(&stacks->last, &stacker->walker.callees, input, stack);
    }
    stack_chain_intern(&stacks->last, &stacker->walker.callees, STACK_ROOT, stack->frames.items,
                       stack->frames.count);
    stacks->runs_deep |= may_join && depth_of(input, stack) > stacker->source->stack_bytes / 2;
    if (stacks->runs_deep)
        join_take_fingerprints(&stacks->last, input);
    *kind_ret = stack->guessed                                          ? STACK_KIND_GUESSED
                : walk_watch_went_beyond(&stacker->watch, input, stack) ? STACK_KIND_JOINED
                                                                        : STACK_KIND_COMPLETE;
    return true;
}

void stacker_look_ahead(struct stacker *stacker, const struct map *processes,
                        const struct backlog *backlog)
{
    if (stacker->profile->facts.stack_content == STACKS_LEAF)
        return;
    if (!stacker->lookahead)
        stacker->lookahead = lookahead_create(stacker->timeline);
    lookahead_run(stacker->lookahead, backlog, processes, stacker->walker.unwinder);
}

void stacker_end_batch(struct stacker *stacker)
{
    if (stacker->lookahead)
        lookahead_forget(stacker->lookahead);
}

static stack_id find_user_stack(struct stacker *stacker, struct process *process,
                                struct thread_stacks *stacks, const struct event *event,
                                measure_id measure, enum stack_kind *kind_ret)
{
    const struct sample_event *sample = &event->sample;
    struct unwind_stack *stack = &stacker->stack;
    struct unwind_input input;
    if (!prepare_walk(process, event, &input) || (!sample->stack.size && sample->user_chain.size)) {
        follow_chain(stacker, process, sample, &input);
    } else if (!walker_skip(&stacker->walker, process, &input, sample->stack_is_cut, stack)) {
        // Only the first source tells of its backlog.
        if (stacker->lookahead && measure == MAIN_MEASURE)
            stack->lead = lookahead_take(stacker->lookahead, event, process);
        walk_sample(stacker, process, stacks, event, &input);
        process->is_being_loaded &= sample->in_kernel && !stack->frames.count;
        if (keep_if_whole(stacker, stacks, &input, kind_ret))
            return stack_chain_prefix(&stacks->last, stacks->last.links.count);
    }

    // While the kernel replaces or takes down a program, there is no user stack to miss. Where
    // addresses are not randomised, the old stack pointer may point into the new stack.
    if (sample->in_kernel && !stack->frames.count &&
        (!sample->stack.size || process->is_being_loaded) &&
        sample->user_chain.size <= sizeof(uint64_t)) {
        bool misses_one = sample->lacks_user_part && process->mappings.all.count;
        *stack =
            (struct unwind_stack){ stack->frames, .end = misses_one ? UNWIND_CUT : UNWIND_ROOT };
    }
    return intern_walk(stacker, process, kind_ret);
}

void stacker_add_sample(struct stacker *stacker, struct process *process, thread_id thread,
                        struct thread_stacks *stacks, const struct event *event, measure_id measure)
{
    const struct sample_event *sample = &event->sample;
    find_kernel_frames(stacker, sample);
    enum stack_kind kind;
    stack_id stack = find_user_stack(stacker, process, stacks, event, measure, &kind);
    stack = extend_stack(stacker->profile, stack, stacker->kernel_frames.items,
                         stacker->kernel_frames.count);
    vector_push(&stacker->profile->samples,
                { .time = timeline_time(stacker->timeline, sample->taken_at ?: event->time),
                  .weight = sample->weight,
                  .stack = stack,
                  .thread = thread,
                  .kind = kind,
                  .measure = measure });
}

stack_id stacker_copied_stack(struct stacker *stacker, struct process *process,
                              const struct event *event, enum stack_kind *kind_ret)
{
    struct unwind_input input;
    *kind_ret = STACK_KIND_BROKEN;
    if (!prepare_walk(process, event, &input))
        return STACK_BROKEN;
    if (!walker_skip(&stacker->walker, process, &input, event->sample.stack_is_cut,
                     &stacker->stack))
        walker_walk(&stacker->walker, process, &input, &stacker->stack);
    return intern_walk(stacker, process, kind_ret);
}

stack_id stacker_still_stack(struct stacker *stacker, struct process *process,
                             const struct event *event, enum stack_kind *kind_ret)
{
    struct unwind_input input;
    *kind_ret = STACK_KIND_COMPLETE;
    if (!prepare_walk(process, event, &input))
        return STACK_ROOT;
    live_memory_lend(&stacker->live, process, &input.memory);
    process->runtimes.process.stands_still = true;
    if (!walker_skip(&stacker->walker, process, &input, event->sample.stack_is_cut,
                     &stacker->stack))
        walker_walk(&stacker->walker, process, &input, &stacker->stack);
    return intern_walk(stacker, process, kind_ret);
}

void stacker_forget_rows(struct stacker *stacker)
{
    stack_chain_deinit(&stacker->stump);
    callees_forget(&stacker->walker.callees);
    // Its cached steps have frames as their tags.
    unwinder_destroy(stacker->walker.unwinder);
    stacker->walker.unwinder = unwinder_create();
}
