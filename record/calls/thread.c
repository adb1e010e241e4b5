#include "record/calls/thread.h"

#include "source/system/system.h"

/** A waiting thread hears of new room this often. */
#define PIECES_OF_A_RING 8
/** In events. Each thread keeps room for that many. */
#define RUN_LENGTH UINT64_C(256)
#define MAX_FORKS 4096
#define MAX_FORKED_CALLS (1U << 18)
#define LOW_BITS(word, count) ((word) & ((UINT64_C(1) << (count)) - 1))

static void drop_fork(struct trace_context *context, size_t index)
{
    context->forked_calls -= context->forks.items[index].calls.count;
    vector_deinit(&context->forks.items[index].calls);
    vector_erase(&context->forks, index, 1);
}

void trace_context_deinit(struct trace_context *context)
{
    while (context->forks.count)
        drop_fork(context, context->forks.count - 1);
    vector_deinit(&context->forks);
    call_encoder_destroy(context->encoder);
}

uint64_t trace_context_read_clock(struct trace_context *context)
{
    if (context->uses_ticks) {
        tick_clock_update(&context->clock);
    } else {
        uint64_t now = system_now();
        context->clock = (struct tick_clock){ .last = { now, now }, .ns_per_tick = 1 };
    }
    struct tick_reading now = context->clock.last;
    context->scale = (struct time_scale){
        .clock = ~(~now.ticks << TRACE_CLOCK_SHIFT),
        .time = (int64_t)(now.time - context->timeline.epoch),
        .ns_per_tick = (uint64_t)(context->clock.ns_per_tick * 0x1p48),
    };
    return now.ticks;
}

/** From an event's first word. It may be negative. */
static inline int64_t time_of_event(const struct time_scale *scale, uint64_t word)
{
    uint64_t age = scale->clock - (word | LOW_BITS(UINT64_MAX, TRACE_CLOCK_SHIFT));
    if (UNLIKELY((int64_t)age < 0))
        return scale->time;
    __asm__("" : "+r"(age)); // or gcc multiplies it as a signed number, at thrice the cost
    return scale->time - (int64_t)((__uint128_t)age * scale->ns_per_tick >> 64);
}

uint64_t trace_context_time(const struct trace_context *context, uint64_t clock)
{
    uint64_t time = tick_clock_time(&context->clock, clock);
    return timeline_time(&context->timeline, MIN(time, context->clock.last.time));
}

static void take_name(struct trace_thread *thread)
{
    char name[sizeof thread->name] = "";
    memcpy(name, thread->slot->name, sizeof thread->slot->name);
    if (strcmp(name, thread->name) == 0)
        return;
    memcpy(thread->name, name, sizeof name);
    struct profile *profile = thread->context->timeline.profile;
    profile_rename_thread(profile, thread->id, name, 0);
}

/** The new name comes with the next rename, or is found out later. */
static void give_up_name(struct trace_thread *thread, uint64_t half)
{
    thread->old_name[thread->has_half_a_name] = half;
    thread->has_half_a_name = !thread->has_half_a_name;
    if (thread->has_half_a_name)
        return;
    struct call_stack *calls = &thread->calls;
    struct profile *profile = thread->context->timeline.profile;
    bool has_ended_calls = calls->log.nodes.count > 1 + calls->open.count;
    bool is_set_up =
        !thread->was_renamed && !has_ended_calls && thread->tid != thread->image->pid &&
        calls->time - calls->skipped < profile->threads.items[thread->id].start + NAMING_TIME;
    thread->was_renamed = true;
    if (is_set_up)
        return;
    call_stack_end_step(calls);
    string_id name = profile_intern_string(profile, (const char *)thread->old_name);
    vector_push(&profile->renames, { calls->time, thread->id, name });
}

/** Takes the fork out of the context. Returns false if it is not there. */
static bool take_fork(struct trace_context *context, uint32_t serial, struct trace_fork *ret)
{
    for (size_t i = context->forks.count; serial && i--;) {
        if (context->forks.items[i].serial != serial)
            continue;
        *ret = context->forks.items[i];
        context->forked_calls -= ret->calls.count;
        vector_erase(&context->forks, i, 1);
        return true;
    }
    return false;
}

static void save_fork(struct trace_thread *thread, uint32_t serial, uint64_t now)
{
    struct trace_context *context = thread->context;
    while (context->forks.count >= MAX_FORKS || context->forked_calls > MAX_FORKED_CALLS)
        drop_fork(context, 0);
    const struct call_stack *calls = &thread->calls;
    struct trace_fork fork = { serial, now, thread->pauses, thread->has_origin,
                               .origin = thread->origin };
    // For the child, the pause so far is over before it begins.
    if (calls->is_paused && fork.time > calls->time)
        fork.pauses.length +=
            (uint64_t)((double)(fork.time - calls->time) / context->clock.ns_per_tick);
    vector_append(&fork.calls, calls->open.items, calls->open.count);
    context->forked_calls += fork.calls.count;
    vector_push(&context->forks, fork);
}

void trace_thread_init(struct trace_thread *thread, struct trace_context *context,
                       struct trace_image *image, size_t slot)
{
    struct trace_slot *shared = &context->memory->slots[slot];
    struct profile *profile = context->timeline.profile;
    trace_context_read_clock(context);
    struct trace_fork origin = { 0 };
    if (!take_fork(context, shared->fork, &origin)) {
        uint64_t start = shared->start, pause = shared->pause;
        origin.time = trace_context_time(context, start);
        origin.pauses =
            (struct pause_state){ pause, trace_is_paused(pause) ? start - pause / 2 : pause / 2 };
    }
    *thread = (struct trace_thread){
        .context = context,
        .image = image,
        .slot = shared,
        .tid = shared->tid,
        .ring = trace_ring_of(context->memory, slot),
        .tail = shared->tail,
        .pauses = origin.pauses,
        .fibers.facts = &context->fibers,
        .has_origin = origin.has_origin,
        .origin = origin.origin,
    };
    thread->id = profile_add_thread(profile, (struct profile_thread){ image->pid, thread->tid,
                                                                      .start = origin.time,
                                                                      .process = image->process });
    take_name(thread);
    struct call_log log;
    call_log_init(&log, profile, thread->id, context->encoder);
    call_stack_init(&thread->calls, context->limits, log, origin.time);
    if (trace_is_paused(origin.pauses.seen))
        call_stack_pause(&thread->calls);
    call_stack_inherit(&thread->calls, &origin.calls, 0);
    vector_deinit(&origin.calls);
}

void trace_thread_deinit(struct trace_thread *thread)
{
    fibers_deinit(&thread->fibers);
    call_stack_deinit(&thread->calls);
}

/**
 * The thread learns of pauses only at its next probe, and then only of their sum. That is enough
 * to give each call its right time, since its calls have not changed meanwhile.
 */
static void follow_pauses(struct trace_thread *thread, uint64_t pause, uint64_t now)
{
    struct call_stack *calls = &thread->calls;
    const struct trace_context *context = thread->context;
    if (pause == thread->pauses.seen)
        return;
    thread->pauses.seen = pause;
    if (trace_is_paused(pause)) {
        uint64_t began = MIN(trace_context_time(context, pause / 2 + thread->pauses.length), now);
        if (calls->is_paused) // it was resumed for a while
            call_stack_skip(calls, calls->time);
        call_stack_advance(calls, began);
        call_stack_pause(calls);
    } else {
        double length =
            (double)(int64_t)(pause / 2 - thread->pauses.length) * context->clock.ns_per_tick;
        call_stack_skip(calls, (uint64_t)MIN((double)calls->time + MAX(length, 0), (double)now));
        thread->pauses.length = pause / 2;
    }
}

static void take_out_gap(struct trace_thread *thread, uint64_t since, uint64_t now, bool is_wait)
{
    struct call_stack *calls = &thread->calls;
    if (calls->is_paused)
        return;
    call_stack_advance(calls, trace_context_time(thread->context, since));
    if (is_wait && now > calls->time) {
        struct profile *profile = thread->context->timeline.profile;
        profile->facts.waits++;
        profile->facts.waited_ns += now - calls->time;
        vector_push(&profile->markers, { .start = calls->time,
                                         .end = now,
                                         .name = profile_intern_string(profile, "sps:wait"),
                                         .thread = thread->id });
    }
    call_stack_skip(calls, now);
}

// Positions are in the high half of an event's second word.

static inline bool is_on_altstack(const struct trace_thread *thread, uint64_t word)
{
    return (uint32_t)(word >> 32) - thread->altstack < thread->altstack_size;
}

static inline int64_t from_origin(const struct trace_thread *thread, uint64_t word)
{
    return (int32_t)((uint32_t)(word >> 32) - thread->origin);
}

static int64_t position_of(struct trace_thread *thread, uint64_t word)
{
    if (is_on_altstack(thread, word))
        return (int64_t)((uint32_t)(word >> 32) - thread->altstack) - ALTSTACK_DEPTH;
    if (!thread->has_origin) {
        thread->has_origin = true;
        thread->origin = (uint32_t)(word >> 32);
    }
    return from_origin(thread, word);
}

/** Control is back in the frame at `cfa`, by another way than returns. */
static void unwind(struct trace_thread *thread, enum trace_event kind, uint64_t pc, int64_t cfa)
{
    bool is_missing_exits = call_stack_unwind(&thread->calls, cfa);
    size_t open = call_stack_calls_in_frame(&thread->calls, cfa);
    if (open <= 1)
        return;
    // A function that calls setjmp() is never inlined.
    size_t left =
        kind == TRACE_JUMP ? 1 : trace_image_calls_at_catch(thread->image, pc, is_missing_exits);
    call_stack_abandon(&thread->calls, open - MIN(left, open));
}

static inline uint64_t probe_of(const uint64_t *words)
{
    return LOW_BITS(words[2], TRACE_ADDRESS_BITS);
}

static inline uint64_t near_function_of(const uint64_t *words)
{
    return probe_of(words) + (uint64_t)(int32_t)words[1];
}

ALWAYS_INLINE struct call_entry entry_of(const uint64_t *words, const struct trace_site *site,
                                         int64_t position)
{
    struct call_entry entry = { site, position + site->cfa_offset, site->cfa_base != CFA_UNKNOWN,
                                (uint16_t)words[0] >> TRACE_KIND_BITS };
    if (site->cfa_base == CFA_FROM_FP) {
        int64_t frame_size = (int64_t)(words[2] >> TRACE_ADDRESS_BITS);
        entry.is_exact = frame_size != TRACE_NO_FRAME_POINTER;
        entry.cfa = LIKELY(entry.is_exact) ? entry.cfa + frame_size : position + 1;
    }
    return entry;
}

/** It may have been suspended in another thread, whose positions have another origin. */
static void resume_fiber(struct trace_thread *thread, uint32_t serial)
{
    call_stack_abandon(&thread->calls, thread->calls.open.count);
    struct trace_fork fiber;
    if (!take_fork(thread->context, serial, &fiber))
        return;
    if (fiber.calls.count) {
        int64_t cfa = fiber.calls.items->cfa;
        int64_t here = position_of(thread, (uint64_t)(fiber.origin + (uint32_t)cfa) << 32);
        call_stack_inherit(&thread->calls, &fiber.calls, here - cfa);
    }
    vector_deinit(&fiber.calls);
}

static void handle_rare(struct trace_thread *thread, enum trace_event kind, uint64_t now,
                        uint64_t word)
{
    if (kind == TRACE_PAUSE) {
        follow_pauses(thread, word, now);
    } else if (kind == TRACE_GAP || kind == TRACE_WAIT) {
        take_out_gap(thread, word, now, kind == TRACE_WAIT);
    } else if (kind == TRACE_ALTSTACK) {
        thread->altstack = (uint32_t)(word >> 32);
        thread->altstack_size = (uint32_t)word;
    } else {
        call_stack_advance(&thread->calls, now);
        if (kind == TRACE_FORK || kind == TRACE_SUSPEND)
            save_fork(thread, (uint32_t)word, now);
        if (kind == TRACE_SUSPEND)
            call_stack_suspend(&thread->calls);
        if (kind == TRACE_RESUME)
            resume_fiber(thread, (uint32_t)word);
        if (kind == TRACE_RENAME)
            give_up_name(thread, word);
        if (kind == TRACE_THREAD_END)
            call_stack_abandon(&thread->calls, thread->calls.open.count);
    }
}

/** Returns the event's size in words, or 0 if it makes no sense. */
static unsigned handle_event(struct trace_thread *thread, uint64_t index)
{
    const volatile uint64_t *stored = trace_event_at(thread->ring, index);
    uint64_t words[4];
    for (unsigned i = 0; i < ARRAY_SIZE(words); i++)
        words[i] = stored[i] ^ trace_salt(index);
    enum trace_event kind = LOW_BITS(words[0], TRACE_KIND_BITS);
    int64_t time = time_of_event(&thread->context->scale, words[0]);
    if (kind > TRACE_ENTER_FAR)
        return 0;
    if (kind != TRACE_EXIT && kind < TRACE_ENTER) {
        handle_rare(thread, kind, (uint64_t)MAX(time, 0), words[1]);
        return trace_event_words(kind);
    }
    call_stack_advance(&thread->calls, time);
    int64_t position = position_of(thread, words[1]);
    if (kind == TRACE_EXIT) {
        fibers_follow_exit(&thread->fibers, &thread->calls, (uint32_t)words[1], position);
    } else {
        const struct trace_site *site =
            trace_image_site(thread->image, probe_of(words),
                             kind == TRACE_ENTER_FAR ? words[3] : near_function_of(words));
        struct call_entry entry = entry_of(words, site, position);
        bool is_jump = kind == TRACE_CATCH || kind == TRACE_JUMP;
        fibers_follow_entry(&thread->fibers, &thread->calls, entry.cfa, is_jump);
        if (is_jump)
            unwind(thread, kind, site->pc, entry.cfa);
        else
            call_stack_enter(&thread->calls, entry);
    }
    thread->fibers.position = position;
    return trace_event_words(kind);
}

/** The fast path. Returns the index of the first event that it has left to handle_event(). */
__attribute__((noinline)) static uint64_t handle_run(struct trace_thread *thread, uint64_t index,
                                                     uint64_t until)
{
    struct call_run begun;
    if (!thread->has_origin || !call_run_begin(&thread->calls, RUN_LENGTH, &begun))
        return index;
    struct call_run run = begun;
    struct time_scale scale = thread->context->scale;
    scale.time -= (int64_t)thread->calls.skipped;
    const volatile uint64_t *first = trace_event_at(thread->ring, index), *stored = first;
    const volatile uint64_t *end = first + MIN(MIN(until - index, 2 * RUN_LENGTH),
                                               thread->ring.mask + 1 - (index & thread->ring.mask));
    int64_t last_time = 0, last_position = thread->fibers.position;
    for (uint64_t salt = trace_salt(index); stored < end;) {
        uint64_t words[3] = { stored[0] ^ salt, stored[1] ^ salt };
        enum trace_event kind = LOW_BITS(words[0], TRACE_KIND_BITS);
        if (UNLIKELY(is_on_altstack(thread, words[1])))
            break;
        int64_t time = time_of_event(&scale, words[0]), position = from_origin(thread, words[1]);
        if (kind == TRACE_EXIT) {
            if (!call_run_exit(&thread->calls, &run, (uint32_t)words[1], position, time))
                break;
            stored += trace_event_words(TRACE_EXIT);
            salt += trace_salt(trace_event_words(TRACE_EXIT));
        } else {
            words[2] = stored[2] ^ salt;
            const struct trace_site *site =
                trace_image_recent_site(thread->image, probe_of(words), near_function_of(words));
            if (UNLIKELY(kind != TRACE_ENTER) || !site ||
                !call_run_enter(&thread->calls, &run, entry_of(words, site, position), time))
                break;
            stored += trace_event_words(TRACE_ENTER);
            salt += trace_salt(trace_event_words(TRACE_ENTER));
        }
        last_time = time;
        last_position = position;
    }
    thread->fibers.position = last_position;
    call_run_end(&thread->calls, run, last_time + (int64_t)thread->calls.skipped);
    return index + (uint64_t)(stored - first);
}

/** Handles the events that start before `until`. Returns false at one that makes no sense. */
static bool read_events(struct trace_thread *thread, uint64_t until, uint64_t head)
{
    uint64_t tail = thread->tail;
    while ((int64_t)(until - tail) > 0) {
        unsigned size = handle_event(thread, tail);
        if (!size)
            return false;
        tail += size;
        if ((int64_t)(until - tail) > 0)
            tail = handle_run(thread, tail, until);
    }
    thread->tail = tail;
    return (int64_t)(head - tail) >= 0;
}

void trace_thread_read(struct trace_thread *thread)
{
    struct trace_slot *slot = thread->slot;
    uint64_t head = __atomic_load_n(&slot->head, __ATOMIC_ACQUIRE);
    if (head != thread->tail)
        trace_context_read_clock(thread->context);
    while (head != thread->tail) {
        uint64_t backlog = head - thread->tail;
        uint64_t until = thread->tail + MIN(backlog, thread->ring.mask / PIECES_OF_A_RING);
        if (thread->is_damaged || backlog > thread->ring.mask ||
            !read_events(thread, until, head)) {
            thread->context->timeline.profile->facts.lost_threads += !thread->is_damaged;
            thread->is_damaged = true;
            thread->tail = head;
        }
        slot->tail = thread->tail;
        if (head - thread->tail <= thread->ring.mask / 2)
            trace_wake(&slot->progress, &slot->is_waiting);
    }
}

void trace_thread_finish(struct trace_thread *thread, uint64_t clock)
{
    struct call_stack *calls = &thread->calls;
    if (calls->open.count && !thread->is_damaged) {
        uint64_t now = MAX(trace_context_time(thread->context, clock), calls->time);
        follow_pauses(thread, thread->context->memory->pause, now);
        call_stack_advance(calls, now);
    }
    call_stack_abandon(calls, calls->open.count);
    call_log_settle(&calls->log);
    take_name(thread);
}
