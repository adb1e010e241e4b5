// Threads that change their names. A recording has one row for each thread, with its last name, and
// a log of the names that it gave up. Views go by rows, so each of those names gets a row too.
#pragma once

#include "profile/profile.h"

/** A name that a thread had, from the end of the one before. */
struct tenure {
    uint64_t until;
    string_id name;
    /** The row with that name, or NO_THREAD if there is none. */
    thread_id row;
};

/** In order of time. The last never ends. */
struct tenures {
    VECTOR_FIELDS(struct tenure);
};

struct renamed_thread {
    /** For the row of a former name, that of its thread. Else this row. */
    thread_id own_row;
    /** Empty for the row of a former name. */
    struct tenures tenures;
};

/** By thread id. */
struct renames {
    VECTOR_FIELDS(struct renamed_thread);
};

void renames_init(struct renames *renames, const struct profile *profile);
void renames_deinit(struct renames *renames);

static inline struct tenure *tenure_at(const struct tenures *tenures, uint64_t time)
{
    return &tenures->items[MIN(vector_count_up_to(tenures, until, time), tenures->count - 1)];
}

/**
 * Moves samples, markers, waits and blocks to rows with the names that their threads had then, and
 * adds those rows. A trace's calls stay, but their readers find the rows. Call it again if the
 * profile has grown.
 */
void profile_split_renamed_threads(struct profile *profile);
