// Cuts a command line down to the words that tell it from the others, such as a compiler's source.
#pragma once

#include "base/map.h"
#include "profile/query/commands/commands.h"

struct briefer {
    const struct query *query;

    // Private. By a hash of a program and a word: how often that program was given it.
    struct map uses;
};

void briefer_init(struct briefer *briefer, const struct query *query,
                  const struct commands *commands);
void briefer_deinit(struct briefer *briefer);

/** Inert text of at most `width` columns; with SIZE_MAX, all words. The caller frees it. */
char *brief_command(const struct briefer *briefer, const struct invocation *invocation,
                    size_t width);
