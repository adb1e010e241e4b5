// The kernel's rings, and what `sps import` reads.
#include "base/alloc.h"
#include "perf/read/decode.h"
#include "ring/ring.h"
#include "session/import/import.h"
#include "tests/fuzz/targets.h"

#define RING_SIZE (16 * KIB)

static void touch_event(const struct event *event)
{
    if (event->type == EVENT_SAMPLE) {
        touch(event->sample.registers);
        touch(event->sample.stack);
        touch(event->sample.user_chain);
        touch(event->sample.kernel_chain);
    } else if (event->type == EVENT_MAPPING) {
        touch_text(event->mapping.path);
    } else if (event->type == EVENT_NAME || event->type == EVENT_EXEC) {
        touch_text(event->name);
    }
}

/** The parts are a perf_event_attr, and records. They wrap around the ring's end. */
void fuzz_ring(struct span input)
{
    SCOPED(part_guard) struct span attr_bytes = take_part(&input);
    struct perf_event_attr attr = { 0 };
    memcpy(&attr, attr_bytes.data, MIN(attr_bytes.size, sizeof attr));
    SCOPED(free_guard) uint8_t *data = xcalloc(1, RING_SIZE);
    size_t size = MIN(input.size, RING_SIZE);
    size_t first_part = size / 16 * 8;
    memcpy(data + RING_SIZE - first_part, input.data, first_part);
    memcpy(data, input.data + first_part, size - first_part);
    uint64_t tail = RING_SIZE - first_part;
    struct perf_event_mmap_page control = { .data_head = tail + size };
    struct ring ring = { &control, data, RING_SIZE, .head = tail, .tail = tail };

    SCOPED(throttles_deinit) struct throttles throttles = { 0 };
    ring_refresh(&ring);
    for (struct span record; (record = ring_peek(&ring)).size; ring_consume(&ring, record)) {
        SCOPED(part_guard) struct span copy = { xmemdup(record.data, record.size), record.size };
        struct decoded decoded;
        enum decode_result result = decode_record(&attr, copy, &decoded);
        if (result == DECODE_EVENT || throttles_pair(&throttles, result, &decoded))
            touch_event(&decoded.event);
    }
    REQUIRE(ring.tail == control.data_head);
    free(ring.unwrapped);
}

void fuzz_import(struct span input)
{
    SCOPED(import_guard) struct import *import = NULL;
    if (failed(
            import_open(file_with(input), &(struct import_options){ .no_inline = true }, &import)))
        return;
    while (!import_is_done(import))
        if (failed(import_step(import)))
            return;
    require_round_trip(import_profile(import));
}
