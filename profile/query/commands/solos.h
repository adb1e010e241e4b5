// The stretches of a build or a script in which only one command ran.
#pragma once

#include "profile/query/commands/commands.h"

struct solo {
    struct time_range time;
    const struct invocation *invocation;
};

/** In order of time. */
struct solos {
    VECTOR_FIELDS(struct solo);
};

/**
 * Appends those of the commands that are kept. A process that has children is
 * taken to wait for them, unless its samples say otherwise.
 */
void find_solos(const struct commands *commands, const struct query *query, struct solos *ret);

struct histogram;

/** Adds the solos to `first_row`, and the lifetimes of each program to the rows after that. */
void chart_commands(const struct commands *commands, const struct solos *solos,
                    struct histogram *histogram, size_t first_row);
