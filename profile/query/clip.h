// The single calls within some times, and their sums.
//
// A call counts where it starts within those times, and then with its whole duration.
#pragma once

#include "profile/call_steps.h"
#include "profile/query/spans.h"

struct clip_visitor {
    /** A stretch of a stack's self time. False ends the walk. */
    bool (*take_self)(void *context, thread_id thread, stack_id stack, struct time_range time);
    /** A call that counts, once it has ended. */
    void (*take_call)(void *context, const struct single_call *call);
    void *context;
};

/** Goes thread by thread. Each of the `times` has an end. Returns false if it was ended early. */
bool clip_walk(const struct profile *profile, const struct span_cover *times,
               const struct clip_visitor *visitor);
/** Replaces the content of `ret`. */
void clip_calls(const struct profile *profile, const struct span_cover *times,
                struct call_sums *ret);
