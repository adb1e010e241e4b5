// Lines of folded stacks.
#pragma once

#include <stdio.h>

#include "profile/query/folded.h"

/** Prints "thread;root;...;leaf", with no count and no newline. */
void print_folded_stack(FILE *out, const struct query *query, const struct folded_stack *stack);
