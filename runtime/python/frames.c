// A thread's state is found by its stack, since the id that CPython notes is that of the thread's
// own namespace, and is stale after a fork.
#include "runtime/python/frames.h"

#include "runtime/python/objects.h"
#include "source/machine.h"
#include "source/system/remote_memory.h"

#define WORD sizeof(uint64_t)
#define MAX_STATES 8192
#define MAX_INTERPRETERS 256
/** A frame with this owner or a higher one only marks where C has called the loop. */
#define OWNED_BY_C_STACK 3
#define OWNED_BY_GENERATOR 1
/** Above the leaf, for the deeper stack that the next walk may meet. */
#define DATA_STACK_SLACK 512
/** Where in the loop a cframe may be half made. Before that, it only saves registers. */
#define PROLOGUE ((struct address_range){ 32, 192 })
#define MAX_LOOP_FRAME_BYTES 384

struct walk {
    struct peek *peek;
    const struct python_layout *layout;
    /** From the stack pointer on, with no gap. */
    size_t mapped_bytes;
    /** Those of a thread that has only just entered the loop; else none. */
    struct span prologue_registers;
};

/** Callers mostly lie just below their callee, in the same chunk of the data stack. */
static void load_frame(struct peek *peek, const struct python_layout *layout, uint64_t avma)
{
    uint64_t page = avma - avma % REMOTE_PAGE_SIZE, end = avma + layout->frame.locals + WORD;
    uint64_t with_slack = MIN(end + DATA_STACK_SLACK, page + REMOTE_PAGE_SIZE);
    peek_load(peek, avma, layout->frame.locals,
              (struct address_range){ page, MAX(end, with_slack) });
}

static struct raw_frame read_frame(struct peek *peek, const struct python_layout *layout,
                                   uint64_t avma)
{
    struct raw_frame frame = { avma, .code_avma =
                                         python_read_reference(peek, avma + layout->frame.code) };
    uint64_t instruction_avma = avma + layout->frame.instruction;
    if (layout->minor >= 11) {
        frame.instruction = peek_word(peek, instruction_avma);
    } else {
        int64_t index = (int32_t)peek_uint(peek, instruction_avma, 4);
        frame.instruction = (uint64_t)(layout->minor == 10 ? 2 * index : index);
    }
    if (layout->is_free_threaded && layout->frame.bytecode_copy)
        frame.bytecode_copy = (uint32_t)peek_uint(peek, avma + layout->frame.bytecode_copy, 4);
    return frame;
}

/** Whether the frame at `avma` is the outermost that the call of the loop with that cframe runs. */
static bool ends_call(struct peek *peek, const struct python_layout *layout, uint64_t cframe,
                      uint64_t avma, uint64_t owner)
{
    bool is_entry = layout->frame.is_entry ? peek_uint(peek, avma + layout->frame.is_entry, 1)
                                           : owner >= OWNED_BY_C_STACK;
    if (!is_entry || !layout->cframe.previous)
        return is_entry;
    uint64_t outer = peek_word(peek, cframe + layout->cframe.previous);
    bool is_linked = peek_word(peek, outer + layout->cframe.frame) ==
                     peek_word(peek, avma + layout->frame.previous);
    // throw() links in a generator that passes the exception on, with the flag of its last run.
    peek->failed |= !is_linked && owner != OWNED_BY_GENERATOR;
    return is_linked;
}

/** From 3.11 on, one call of the loop runs many frames. Its anchor comes with the last of them. */
static void follow_frames(struct peek *peek, const struct python_layout *layout, uint64_t cframe,
                          uint64_t avma, struct raw_frames *ret)
{
    size_t anchored = ret->count;
    for (size_t steps = 0; avma && !peek->failed; steps++) {
        load_frame(peek, layout, avma);
        uint64_t owner = layout->frame.owner ? peek_uint(peek, avma + layout->frame.owner, 1) : 0;
        if (owner < OWNED_BY_C_STACK)
            vector_push(ret, read_frame(peek, layout, avma));
        if (ends_call(peek, layout, cframe, avma, owner)) {
            while (anchored < ret->count)
                ret->items[anchored++].anchor = layout->frame.is_entry ? cframe : avma;
            cframe = cframe ? peek_word(peek, cframe + layout->cframe.previous) : 0;
        }
        uint64_t previous = peek_word(peek, avma + layout->frame.previous);
        // Before 3.11, throw() may make a generator the thread's frame, and leave it no caller.
        if (!previous && layout->frame.generator)
            peek->failed |= peek_word(peek, avma + layout->frame.generator) != 0;
        peek->failed |= steps == 2 * MAX_PYTHON_FRAMES || ret->count > MAX_PYTHON_FRAMES;
        avma = previous;
    }
    peek->failed |= layout->minor >= 11 && anchored < ret->count;
}

static bool has_word(struct span words, uint64_t wanted)
{
    for (struct cursor rest = cursor_over(words); cursor_left(&rest);)
        if (cursor_u64(&rest) == wanted)
            return true;
    return false;
}

/** Appends nothing unless all is sound. */
static bool try_cframe(const struct walk *walk, uint64_t cframe, struct raw_frames *ret)
{
    struct peek *peek = walk->peek;
    size_t before = ret->count;
    peek->failed = false;
    follow_frames(peek, walk->layout, cframe, peek_word(peek, cframe + walk->layout->cframe.frame),
                  ret);
    if (peek->failed)
        ret->count = before;
    return !peek->failed;
}

/**
 * The loop's prologue shows its cframe before it has filled it in. Meanwhile the caller's is in a
 * register, or has just been stored.
 */
static void follow_cframes(const struct walk *walk, uint64_t cframe, struct raw_frames *ret)
{
    struct peek *peek = walk->peek;
    struct span registers = walk->prologue_registers;
    size_t before = ret->count;
    if (try_cframe(walk, cframe, ret) || !registers.size || !peek_is_on_stack(peek, cframe)) {
        // What an earlier call has left there may look sound.
        const struct raw_frame *leaf = before < ret->count ? &ret->items[before] : NULL;
        peek->failed |= registers.size && leaf && leaf->anchor - peek->sp < MAX_LOOP_FRAME_BYTES &&
                        !has_word(registers, leaf->avma);
        return;
    }
    for (struct cursor rest = cursor_over(registers); cursor_left(&rest);) {
        uint64_t value = cursor_u64(&rest);
        if (value > cframe && peek_is_on_stack(peek, value) && try_cframe(walk, value, ret) &&
            ret->count > before)
            return;
    }
    peek->failed = false;
    try_cframe(walk, peek_word(peek, cframe + walk->layout->cframe.previous), ret);
}

static void follow_state(const struct walk *walk, uint64_t state, struct raw_frames *ret)
{
    uint64_t innermost = peek_word(walk->peek, state + walk->layout->thread.frame);
    if (!walk->layout->cframe.previous)
        follow_frames(walk->peek, walk->layout, 0, innermost, ret);
    else if (!walk->peek->failed)
        follow_cframes(walk, innermost, ret);
}

static void load_state(struct peek *peek, const struct python_layout *layout, uint64_t state)
{
    peek_struct(peek, state, MAX(layout->thread.pthread, layout->thread.frame) + WORD);
}

struct known_state {
    uint64_t interpreter;
    uint64_t avma;
    uint64_t pthread;
};

struct known_states {
    VECTOR_FIELDS(struct known_state);
};

/** A pthread this close above the stack pointer is the thread's own. */
static bool runs_here(const struct walk *walk, const struct known_state *state)
{
    struct peek *peek = walk->peek;
    uint64_t innermost = peek_word(peek, state->avma + walk->layout->thread.frame);
    return state->pthread - peek->sp < walk->mapped_bytes &&
           (walk->layout->cframe.previous ? peek_is_on_stack(peek, innermost) : innermost != 0);
}

/** The newest first, and no more than it takes. Other threads may be changing the lists. */
static void list_states(const struct walk *walk, uint64_t interpreter, struct known_states *ret)
{
    struct peek *peek = walk->peek;
    const struct python_layout *layout = walk->layout;
    for (size_t i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        uint64_t next = peek_word(peek, interpreter + layout->interpreter.next);
        uint64_t state = peek_word(peek, interpreter + layout->interpreter.threads);
        for (; state && ret->count < MAX_STATES;
             state = peek_word(peek, state + layout->thread.next)) {
            load_state(peek, layout, state);
            vector_push(ret,
                        { interpreter, state, peek_word(peek, state + layout->thread.pthread) });
            if (!i && !next && runs_here(walk, &vector_last(ret)))
                return;
        }
        interpreter = next;
    }
}

bool python_walk_is_on_stack(const struct peek *peek, uint64_t state, const struct raw_frame *leaf)
{
    return leaf->anchor ? peek_is_on_stack(peek, leaf->anchor) : has_word(peek->stack, state);
}

/** The pthread of any thread but the first lies at the top of its stack. 0 for the first. */
static uint64_t pthread_above(const struct known_states *states, uint64_t sp)
{
    uint64_t nearest = 0;
    vector_for_each (state, states)
        if (state->pthread > sp && (!nearest || state->pthread < nearest))
            nearest = state->pthread;
    return nearest;
}

/** No other stack lies as high as the first thread's. Without anchors, it is the oldest thread. */
static uint64_t first_pthread(const struct walk *walk, const struct known_states *states)
{
    struct peek *peek = walk->peek;
    SCOPED(vector_guard) struct raw_frames frames = { 0 };
    for (size_t i = states->count; i--; frames.count = 0, peek->failed = false) {
        if (walk->layout->minor < 11)
            return states->items[i].pthread;
        follow_state(walk, states->items[i].avma, &frames);
        if (!peek->failed && frames.count && frames.items->anchor >= peek->sp)
            return states->items[i].pthread;
    }
    return 0;
}

/** A thread has a state in each interpreter that it has entered. */
static void search(const struct walk *walk, uint64_t interpreter, struct walk_memo *memo,
                   struct raw_frames *ret)
{
    struct peek *peek = walk->peek;
    SCOPED(vector_guard) struct known_states states = { 0 };
    list_states(walk, interpreter, &states);
    memo->interpreter = interpreter;
    memo->state = 0;
    if (peek->failed)
        return;
    memo->pthread = pthread_above(&states, peek->sp) ?: first_pthread(walk, &states);
    vector_for_each (state, &states) {
        size_t before = ret->count;
        if (memo->pthread && state->pthread == memo->pthread)
            follow_state(walk, state->avma, ret);
        if (!before && ret->count) {
            memo->interpreter = state->interpreter;
            if (states.items->interpreter == vector_last(&states).interpreter)
                memo->state = state->avma;
        }
    }
}

/** Returns false if the state of the last walk is not surely still the thread's only one. */
static bool walk_again(const struct walk *walk, uint64_t interpreter, const struct walk_memo *memo,
                       struct raw_frames *ret)
{
    struct peek *peek = walk->peek;
    if (!memo->state || interpreter != memo->interpreter)
        return false;
    load_state(peek, walk->layout, memo->state);
    if (peek_word(peek, memo->state + walk->layout->thread.pthread) == memo->pthread)
        follow_state(walk, memo->state, ret);
    return !peek->failed && ret->count && python_walk_is_on_stack(peek, memo->state, ret->items);
}

void python_walk(struct peek *peek, const struct python *python, const struct sample_event *sample,
                 struct walk_memo *memo, struct raw_frames *ret)
{
    uint64_t pc;
    bool is_in_prologue = sample_register(sample, REGISTER_IP, &pc) &&
                          range_contains(PROLOGUE, pc - python->loop.start);
    const struct walk *walk =
        &(struct walk){ peek, &python->layout, sample->stack.size + sample->trimmed_bytes,
                        is_in_prologue ? sample->registers : (struct span){ 0 } };
    for (size_t i = 0; i < memo->plan_count; i++)
        peek_want(peek, memo->plan[i].start, memo->plan[i].end - memo->plan[i].start);
    peek_fetch(peek);
    const struct python_layout *layout = &python->layout;
    uint64_t interpreter = peek_word(peek, python->runtime_avma + layout->runtime.interpreters);
    if (!walk_again(walk, interpreter, memo, ret) && interpreter) {
        peek->failed = false;
        ret->count = 0;
        search(walk, interpreter, memo, ret);
    }
    memo->plan_count = peek_list_used(peek, memo->plan, ARRAY_SIZE(memo->plan));
}
