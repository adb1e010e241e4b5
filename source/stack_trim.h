// The kernel copies a stack up to the end of readable memory. This leaves out what lies beyond a
// thread's first frame: the environment, thread-local storage, the next mapping.
#pragma once

#include "source/source.h"

#define STACK_TRIM_SLOTS 1024

/** A zeroed one trims nothing. */
struct stack_trim {
    /** By tid. Its mark tells when one no longer holds, so an exit or an exec needs no notice. */
    struct stack_base bases[STACK_TRIM_SLOTS];
};

void stack_trim_learn(struct stack_trim *trim, struct stack_base base);

/** Shortens the stack of a sample from this machine, if it has the mark of its thread's base. */
void stack_trim_apply(const struct stack_trim *trim, struct event *event);
