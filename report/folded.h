// Lines of folded stacks.
#pragma once

#include <stdio.h>

#include "profile/query/tables/folded.h"
#include "profile/query/tables/path_texts.h"

/** For the stacks of `query`. */
struct path_texts folded_texts(struct query *query);
/** Prints "thread;root;...;leaf", with no count and no newline. */
void print_folded_stack(FILE *out, struct path_texts *texts, const struct folded_stack *stack);

struct report;

/**
 * As report_folded(), for flamegraph.pl. That takes "a;thread 12 30" for the two counts of a diff,
 * so such a stack gets a last ';', which it drops.
 */
void report_folded_unambiguously(const struct report *report);
