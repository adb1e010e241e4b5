// An event's payload is all that it points at. With a copy of that, an event outlives its handler.
#pragma once

#include <string.h>

#include "source/event.h"

static inline size_t event_payload_size(const struct event *event)
{
    const struct sample_event *sample = &event->sample;
    switch (event->type) {
    case EVENT_SAMPLE:
        return sample->registers.size + sample->user_chain.size + sample->kernel_chain.size +
               sample->stack.size + sample->stack_rest.size + sample->pieces.size;
    case EVENT_MAPPING:
        return sizeof(struct build_id) + strlen(event->mapping.path) + 1;
    case EVENT_NAME:
    case EVENT_EXEC:
        return strlen(event->name) + 1;
    default:
        return 0;
    }
}

static inline const void *stow_bytes(uint8_t **at, const void *bytes, size_t size)
{
    uint8_t *copy = *at;
    if (size)
        *at = mempcpy(copy, bytes, size);
    return copy;
}

static inline void stow_span(uint8_t **at, struct span *span)
{
    span->data = stow_bytes(at, span->data, span->size);
}

static inline void stow_stack(uint8_t **at, struct sample_event *sample)
{
    stow_span(at, &sample->stack);
    stow_span(at, &sample->stack_rest);
    sample->stack.size += sample->stack_rest.size;
    sample->read_bytes += (uint32_t)sample->stack_rest.size;
    sample->stack_rest = (struct span){ 0 };
    stow_span(at, &sample->pieces);
}

/** Copies the payload to `at`, and points the event there. */
static inline void event_stow_payload(struct event *event, uint8_t *at)
{
    struct mapping_event *mapping = &event->mapping;
    switch (event->type) {
    case EVENT_SAMPLE:
        stow_span(&at, &event->sample.registers);
        stow_span(&at, &event->sample.user_chain);
        stow_span(&at, &event->sample.kernel_chain);
        stow_stack(&at, &event->sample);
        break;
    case EVENT_MAPPING:
        if (mapping->build_id)
            mapping->build_id = stow_bytes(&at, mapping->build_id, sizeof *mapping->build_id);
        mapping->path = stow_bytes(&at, mapping->path, strlen(mapping->path) + 1);
        break;
    case EVENT_NAME:
    case EVENT_EXEC:
        event->name = stow_bytes(&at, event->name, strlen(event->name) + 1);
        break;
    default:
        break;
    }
}
