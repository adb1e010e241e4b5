// What the recorder makes of blocks whose times and losses are hard to bring about.
#include "libsps/heap/shadow.h"
#include "profile/heap.h"
#include "source/heap/mirror.h"
#include "tests/replay/tape.h"

#define PID 7
#define WEIGHT (50 * MIB)

/** Each event is a batch. */
struct script {
    struct source source;
    const struct event *next, *end;
};

static struct error *read_next(struct source *source, event_handler *handle, void *context)
{
    struct script *script = (struct script *)source;
    if (!(source->ended = script->next == script->end)) {
        source->read_until = script->next->time;
        handle(script->next++, context);
    }
    return NULL;
}

static struct event at(uint64_t ms, enum heap_action action, uint64_t address)
{
    static const struct sample_event sample = { .weight = WEIGHT };
    bool begins = action == HEAP_ALLOCATE;
    return (struct event){ EVENT_HEAP, PID, PID, .time = ms * NS_PER_MS,
                           .heap = { action, address, 100, begins ? &sample : NULL, begins } };
}

static uint64_t blocks_of(const struct profile *profile, enum heap_measure measure, uint64_t to_ms)
{
    SCOPED(vector_guard) struct block_log chosen = { 0 };
    heap_choose(profile, (struct heap_choice){ measure, .to = to_ms * NS_PER_MS }, &chosen);
    return chosen.count;
}

TEST(a_heavy_block_is_live_only_if_it_lasts)
{
    const struct event events[] = {
        at(1, HEAP_ALLOCATE, 0x10), at(2, HEAP_ALLOCATE, 0x20),  at(3, HEAP_FREE, 0x10),
        at(4, HEAP_FREE, 0x20),     at(90, HEAP_ALLOCATE, 0x10), at(150, HEAP_FREE, 0x99),
        at(300, HEAP_FREE, 0x99),   at(900, HEAP_FREE, 0x10),    at(990, HEAP_ALLOCATE, 0x30),
    };
    static const struct source_ops ops = { .read = read_next };
    struct tape *tape = tape_create();
    tape->options.epoch = 1;
    struct script script = { tape->source, events, events + ARRAY_SIZE(events) };
    script.source.ops = &ops;
    script.source.is_live = false;
    script.source.samples_heap = true;
    const struct profile *profile = tape_run_recorder(tape, &script.source);
    assert_int_equal(blocks_of(profile, HEAP_ALLOCATED, 0), 4);
    assert_int_equal(blocks_of(profile, HEAP_PEAK, 200), 0);
    assert_int_equal(blocks_of(profile, HEAP_LIVE, 500), 1);
    assert_int_equal(blocks_of(profile, HEAP_LIVE, 950), 0);
    assert_int_equal(blocks_of(profile, HEAP_LIVE, 0), 1);
}

static struct heap_memory *memory;
static uint8_t stack[100 * KIB], sent[sizeof stack + KIB];

static const uint8_t *last(size_t size)
{
    return stack + sizeof stack - size;
}

static struct span send(size_t size)
{
    struct heap_shadow *shadow = shadow_take(memory, 0, (uintptr_t)last(size), size);
    struct span bytes = { sent, shadow_bytes(shadow, size) };
    shadow_send(shadow, (uintptr_t)last(size), size, sent);
    shadow_release(shadow);
    return bytes;
}

static void assert_restores(struct mirror *mirror, size_t size)
{
    struct span bytes = send(size);
    assert_true(mirror_restore(mirror, &bytes));
    assert_int_equal(bytes.size, size);
    assert_memory_equal(bytes.data, last(size), size);
}

TEST(a_stack_is_restored_from_its_changes_or_not_at_all)
{
    memory = keep(aligned_alloc(CACHE_LINE, sizeof *memory), free);
    memset(memory->shadows, 0, sizeof *memory->shadows);
    SCOPED(mirror_deinit) struct mirror mirror = { 0 };
    for (size_t i = 0; i < 500; i++) {
        stack[i * 7919 % sizeof stack]++;
        size_t size = 4 * KIB + i * 104729 % (sizeof stack - 4 * KIB);
        if (i % 5) {
            assert_restores(&mirror, size);
        } else { // as when the ring has no room
            shadow_release(shadow_take(memory, 0, (uintptr_t)last(size), size));
        }
    }

    send(20 * KIB);
    struct span bytes = send(20 * KIB);
    assert_int_equal(bytes.size, sizeof(struct heap_changes));
    assert_false(mirror_restore(&mirror, &bytes));
    memory->shadows->is_wanted = true;
    assert_restores(&mirror, 20 * KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_heavy_block_is_live_only_if_it_lasts),
        SCRATCH_TEST(a_stack_is_restored_from_its_changes_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
