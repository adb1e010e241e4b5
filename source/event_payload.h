// An event's payload is all that it points at. With a copy of that, an event outlives its handler.
#pragma once

#include <string.h>

#include "source/event.h"

static inline size_t sample_payload_size(const struct sample_event *sample)
{
    return sample->registers.size + sample->user_chain.size + sample->kernel_chain.size +
           sample->stack.size + sample->stack_rest.size + sample->pieces.size;
}

/** With room to align it. */
static inline size_t site_payload_size(const struct wait_site *site)
{
    return site ? _Alignof(struct wait_site) + sizeof *site + sample_payload_size(&site->sample) +
                      site->kernel_calls.size + site->link.size
                : 0;
}

static inline size_t event_payload_size(const struct event *event)
{
    switch (event->type) {
    case EVENT_SAMPLE:
    case EVENT_BREAKPOINT:
        return sample_payload_size(&event->sample);
    case EVENT_LOOK:
        return site_payload_size(event->look.site) + site_payload_size(event->look.owner_site);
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

static inline void stow_sample(uint8_t **at, struct sample_event *sample)
{
    stow_span(at, &sample->registers);
    stow_span(at, &sample->user_chain);
    stow_span(at, &sample->kernel_chain);
    stow_stack(at, sample);
}

static inline const struct wait_site *stow_site(uint8_t **at, const struct wait_site *site)
{
    if (!site)
        return NULL;
    *at += -(uintptr_t)*at % _Alignof(struct wait_site);
    struct wait_site *copy = (struct wait_site *)stow_bytes(at, site, sizeof *site);
    stow_sample(at, &copy->sample);
    stow_span(at, &copy->kernel_calls);
    stow_span(at, &copy->link);
    return copy;
}

/** Copies the payload to `at`, which is aligned as an event is, and points the event there. */
static inline void event_stow_payload(struct event *event, uint8_t *at)
{
    struct mapping_event *mapping = &event->mapping;
    switch (event->type) {
    case EVENT_SAMPLE:
    case EVENT_BREAKPOINT:
        stow_sample(&at, &event->sample);
        break;
    case EVENT_LOOK:
        event->look.site = stow_site(&at, event->look.site);
        event->look.owner_site = stow_site(&at, event->look.owner_site);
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
