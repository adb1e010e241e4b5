// Tells the source where each thread's stack ends, so that it copies less. Only a walk that follows
// CFI up its own stack can do without the bytes beyond: guesses probe there.
#pragma once

#include "source/source.h"
#include "unwind/unwinder.h"

/** For each thread. A zeroed one may begin at once. */
struct base_search {
    /** So many more walks must go well before the thread's stacks are trimmed. */
    uint32_t probation;
};

/** For one walk: whether it wanted bytes that were trimmed off. */
struct trim_watch {
    struct address_range missing;
    bool was_missed;
};

/** Call it before the walk. `watch` must last as long as `memory`. */
void trim_watch_init(struct trim_watch *watch, const struct sample_event *sample,
                     struct stack_memory *memory);

/** `stack` is the walk of `input`. If that missed bytes, its guesses are cut off. */
void base_search_update(struct base_search *search, struct source *source, uint32_t tid,
                        const struct trim_watch *watch, const struct unwind_input *input,
                        struct unwind_stack *stack);
