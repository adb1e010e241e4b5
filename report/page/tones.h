// The colours of functions. The heaviest modules get one each, as does time that is not code.
#pragma once

#include "profile/query/query.h"

enum {
    TONE_MODULE_COUNT = 6,
    TONE_OTHER_CODE = TONE_MODULE_COUNT,
    TONE_KERNEL,
    TONE_RUNNABLE,
    TONE_BLOCKED,
    TONE_UNSAMPLED,
    TONE_UNKNOWN,
    TONE_COUNT
};

struct tone {
    const char *caption;
    /** As in CSS's hsl(). */
    unsigned hue;
    unsigned saturation;
};

struct tones {
    const struct names *names;
    struct tone all[TONE_COUNT];
};

/** Borrows the query's names. */
void tones_init(struct tones *tones, struct query *query);
unsigned tone_of(const struct tones *tones, name_id name);
