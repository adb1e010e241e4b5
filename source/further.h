// A source may sample several events. The first is the source's own; the others are further events.
#pragma once

#include <stdint.h>

#define MAX_FURTHER_EVENTS 14

/** As the fields with these names in struct source. */
struct further_event {
    const char *event_name;
    const char *unit;
    uint64_t hz;
    uint64_t period;
};
