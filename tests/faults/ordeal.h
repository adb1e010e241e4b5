// What the tests of faults share: the ways to record tests/programs/survivor.c, and the checks that
// it and its profile came through.
#pragma once

#include "profile/profile.h"
#include "tests/support/outputs.h"

#define SURVIVOR_STATUS 7
#define OWN_FAILURE 125
/** Runs a command with tests/programs/fail_alloc.c. Its settings follow. */
#define PRELOADING                                                                                 \
    "exec env ASAN_OPTIONS=verify_asan_link_order=0:fast_unwind_on_malloc=0 "                      \
    "LSAN_OPTIONS=print_suppressions=0:suppressions='" SOURCE_DIR "/tests/faults/known_leaks' "    \
    "LD_PRELOAD='" HERE "/libfail_alloc.so' "

/** With SPS_FAULTS=all a campaign runs whole; else a seeded share of it. */
bool campaign_is_whole(void);

/** Ends all jobs, and goes on in a new folder, which has the programs `app` and `traced`. */
void begin_round(void);

enum keeping {
    KEEPS_ALL, // in sps.data, as it goes
    KEEPS_LAST,
    KEEPS_PERIODS,
    KEEPS_NOTHING,
};

struct way {
    /** Without its target. */
    const char *command;
    enum keeping keeping;
    bool attaches;
};

#define for_each_way(way, ways)                                                                    \
    for (const struct way *way = ways; way < (ways) + ARRAY_SIZE(ways); way++)

/** Likewise; but a share takes only every third, from the one at `first`. */
#define for_some_ways(way, ways, first)                                                            \
    for (size_t index_ = campaign_is_whole() ? 0 : (first); index_ < ARRAY_SIZE(ways);             \
         index_ += campaign_is_whole() ? 1 : 3)                                                    \
        for (const struct way *way = &(ways)[index_]; way; way = NULL)

/** The survivor that suits it: "./app" or "./traced". */
const char *program_for(const struct way *way);
/** Starts `PREFIX COMMAND` on the survivor, which gets `argument`. */
struct job *start_recording(const char *prefix, const struct way *way, const char *argument);
/** The survivor that it last attached to. */
pid_t attached_pid(void);
const char *first_file_of(const struct way *way);

/** Opens a terminal, and returns the start of a command that runs on it. */
const char *on_terminal(int *terminal);

/** Waits until the survivor has done this many more rounds. */
void await_pulse(size_t rounds);
/** Sees that it still works, has it stop, and sees that it met with nothing odd. */
void assert_survives(void);

/** Fails unless it opens. The profile lasts until the round ends. */
struct profile *load(const char *path);
/** The samples, or the calls, that have this function in their stacks. */
uint64_t count_in(const struct profile *profile, const char *function);
/** Waits until the file exists, and has samples or calls in this function. */
void await_profile_of(const char *path, const char *function);

/** Waits for a recording that ends by itself. Returns what is wrong with its outcome, or NULL. */
const char *judge(const struct way *way, struct job *job);
/** Whether its status is that of a failure of sps. */
bool has_failed(const struct job *job);
