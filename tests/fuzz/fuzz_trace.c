// The shared memory of a trace.
#include <sys/mman.h>

#include "record/calls/roster.h"
#include "tests/fuzz/targets.h"

#define SLOTS 4
#define MOST_ROUNDS 16

enum step {
    SERVE,
    START_THREAD,
    END_THREAD,
    ASK,
    MOVE_HEAD,
    SET_PAUSE,
    WRITE_EVENT,
    STEP_COUNT = 8, // the rest write events too
};

/** Real code, so that frames have CFI. Small numbers are near it. */
static uint64_t read_code_address(struct cursor *input)
{
    return (uintptr_t)ZSTD_compress + cursor_uleb(input);
}

/** Small numbers are within the trace. */
static uint64_t read_clock_value(const struct trace_context *context, struct cursor *input)
{
    return context->timeline.epoch + (uint64_t)cursor_sleb(input) * 1000;
}

static void start_thread(const struct trace_context *context, struct trace_slot *slot,
                         struct cursor *input)
{
    // No other process is ever looked at: pids that large don't exist.
    uint8_t id = cursor_u8(input);
    slot->pid = slot->tid = id ? INT32_MAX - id : (uint32_t)getpid();
    slot->tid -= id % 2;
    slot->serial = (uint32_t)cursor_uleb(input);
    slot->image = (uint32_t)cursor_uleb(input);
    slot->fork = (uint32_t)cursor_uleb(input);
    slot->start = read_clock_value(context, input);
    slot->pause = cursor_uleb(input);
    memset(slot->name, id, sizeof slot->name);
    slot->life.futex = 0;
    slot->state = TRACE_SLOT_LIVE;
}

static void write_event(const struct trace_context *context, size_t index, struct cursor *input)
{
    struct trace_slot *slot = &context->memory->slots[index];
    uint64_t *words = trace_event_at(trace_ring_of(context->memory, index), slot->head);
    uint8_t kind_and_caller = cursor_u8(input);
    words[0] = read_clock_value(context, input) << TRACE_CLOCK_SHIFT | kind_and_caller;
    words[1] = cursor_uleb(input) << 32;
    words[1] ^= cursor_uleb(input);
    unsigned count = trace_event_words(kind_and_caller % (1U << TRACE_KIND_BITS));
    for (unsigned i = 2; i < count; i++)
        words[i] = read_code_address(input);
    for (unsigned i = 0; i < count; i++)
        words[i] ^= trace_salt(slot->head);
    slot->head += count;
}

static void play(struct trace_roster *roster, struct cursor *input)
{
    struct trace_context *context = roster->context;
    for (int rounds = 0; cursor_left(input) && rounds < MOST_ROUNDS;) {
        uint8_t step = cursor_u8(input);
        size_t index = TRACE_LARGE_SLOTS + step / STEP_COUNT % SLOTS;
        struct trace_slot *slot = &context->memory->slots[index];
        switch (step % STEP_COUNT) {
        case SERVE:
            trace_roster_serve(roster);
            rounds++;
            break;
        case START_THREAD:
            start_thread(context, slot, input);
            break;
        case END_THREAD:
            slot->life.futex = FUTEX_OWNER_DIED;
            break;
        case ASK:
            slot->question = read_code_address(input);
            break;
        case MOVE_HEAD:
            slot->head += cursor_uleb(input);
            break;
        case SET_PAUSE:
            context->memory->pause = cursor_uleb(input);
            break;
        default:
            write_event(context, index, input);
        }
    }
}

/** The input is a choice of limits, then things that a program does to the memory. */
void fuzz_trace(struct span input)
{
    struct cursor steps = cursor_over(input);
    uint8_t choice = cursor_u8(&steps);
    struct trace_limits limits = { .depth = choice % 4, .least_ns = choice & 4 ? 5000 : 0 };
    SCOPED(profile_guard) struct profile *profile = profile_create();
    profile_main_measure(profile)->kind = MEASURE_CALLS;
    struct source source = { .is_live = true };
    struct trace_context context = {
        .timeline = { profile, .is_live = source.is_live, .batch = 1 },
        .memory = mmap(NULL, sizeof *context.memory, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
        .limits = &limits,
        .encoder = call_encoder_create(),
    };
    context.timeline.epoch = clock_now() - NS_PER_SECOND;
    struct frame_table frames;
    REQUIRE(context.memory != MAP_FAILED && !frame_table_init(&frames, &context.timeline, false));
    struct module_table modules = { profile, &source, &context.timeline, .namer = frames.namer };
    context.memory->slots_used = TRACE_LARGE_SLOTS + SLOTS;
    struct trace_roster roster = { .context = &context, .modules = &modules, .frames = &frames };

    play(&roster, &steps);
    trace_roster_finish(&roster);
    namer_finish(frames.namer);
    profile->facts.wall_ns = trace_context_time(&context, trace_context_read_clock(&context));
    trace_roster_deinit(&roster);
    frame_table_deinit(&frames);
    module_table_deinit(&modules);
    trace_context_deinit(&context);
    munmap(context.memory, sizeof *context.memory);

    require_round_trip(profile);
    profile_fill_unnamed_frames(profile);
    show_all(profile, choice / 8);
}
