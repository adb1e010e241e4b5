// Keeps what a source hands over, and checks its order on the way. For use in a SCRATCH_TEST.
#pragma once

#include "session/live.h"
#include "source/system/procfs.h"
#include "tests/support/shell.h"

/** tests/programs/actor.c and refuse.c. */
#define ACTOR HELPER_DIR "/actor"
#define REFUSE HELPER_DIR "/refuse"
/** As a number of milliseconds for the actor to work. */
#define FOREVER "9999999"
/** Stands for every thread, or every state. */
#define ANY UINT32_MAX

/** An event, and what its pointers showed while they were valid. */
struct observed {
    struct event event;
    /** A path or a name. */
    char *text;
    struct build_id build_id;
    uint64_t ip;
    /** Its stack holds the actor's mark. */
    bool is_marked;
};

struct observer {
    struct source *source;
    struct job *job;
    VECTOR(struct observed) events;
    bool is_out_of_order;
};

/** Takes over `source`, which may be NULL, until the test ends. */
struct observer *observer_create(struct source *source);
/** An event_handler whose context is an observer. */
void observer_handle(const struct event *event, void *context);

/** Starts the actor, and returns once it has said "at 1". It gets a FIFO for its `gate` step. */
struct job *actor_start(const char *steps);
void open_gate(void);
/** `options` need no target, and no rate. */
struct observer *observer_launch_command(struct live_options options, const char *command);
/** Likewise for the actor. */
struct observer *observer_launch(struct live_options options, const char *steps);
/** Without ids in `options`, it takes the job's process. */
struct observer *observer_attach(struct live_options options, struct job *job);

/** Reads what is waiting. Returns `observer`. */
struct observer *observer_read(struct observer *observer);
void observer_until_end(struct observer *observer);
void observer_stop(struct observer *observer);
/** Of a launched actor, as a shell gives it. */
int observer_exit_status(struct observer *observer);

size_t count_events(const struct observer *observer, enum event_type type, uint32_t tid);
size_t count_switches(const struct observer *observer, uint32_t tid, enum thread_state state);
/** The first of its type whose text ends in `suffix`. Fails if there is none. */
const struct observed *find_event(const struct observer *observer, enum event_type type,
                                  const char *suffix);
/** The weight of all samples, and of the lost ones. */
uint64_t total_weight(const struct observer *observer);
/** Fails unless each sample's ip is in a mapping told before, and most stacks have the mark. */
void assert_samples_are_of_actor(const struct observer *observer);
/** The first thread of `pid` that is not its leader. */
pid_t other_thread(pid_t pid);
/** Returns once the thread is off its CPU in that system call, so that its clock stands still. */
void await_blocked(pid_t pid, pid_t tid, const char *call);
