// A tape is all that a recorder learns: the events of its source, batch by batch, and the answers
// of the system (source/system/system.h). Playing one needs no process, and always gives the same
// profile. For use in a SCRATCH_TEST: a tape lasts until the test ends.
//
// A tape is captured from a live program (capture.h), or written by the test, or both:
//
//     struct tape *tape = tape_create();
//     tape_add(tape, (struct event){ EVENT_EXEC, 7, 7, .name = "app" });
//     tape_add(tape, (struct event){ .type = EVENT_FOUND, 7, 7 });
//     tape_answer_text(tape, "/proc/7/task/7/maps", "1000-2000 r-xp 0 0:0 1 /no/app\n");
//     tape_end_batch(tape);
//     struct sample_event sample = { .weight = NS_PER_MS, .avma = 0x1010 };
//     tape_add(tape, (struct event){ EVENT_SAMPLE, 7, 7, .sample = sample });
//     const struct profile *profile = replay(tape);
//
// A question gets the first answer to it in the current batch that has not been given yet, or else
// the latest before that. Where the tape has none:
//  - a file in /proc or /sys is missing, and memory is not mapped;
//  - any other file is the real one;
//  - the clock shows the end of the batch plus its `delay`, and sps has used no CPU time.
//
// Not on a tape: the bytes of opened files, which a capture only keeps open, so they may grow or be
// removed but not be rewritten; debug files; and the shared memory of markers and traces.
#pragma once

#include "record/recorder.h"
#include "source/system/system.h"
#include "tests/support/scratch.h"

/** One for each member of `struct system_ops`. */
enum question_kind {
    ASK_FILE,
    ASK_LINK,
    ASK_FOLDER,
    ASK_STAT,
    ASK_OPEN,
    ASK_STAT_OPEN,
    ASK_MEMORY,
    ASK_CLOCK,
    ASK_SOCKET_PEER,
};

struct question {
    enum question_kind kind;
    /** For memory, "/proc/TID/mem"; for a socket, "/proc/net/unix". Empty for a clock or an open
     * file. */
    char *path;
    /** An avma, a clock's id, a socket's inode, or the identity of an open file. */
    uint64_t number;
};

struct answer {
    struct question question;
    /** An errno, or 0. */
    int failure;
    /** What the operation hands back, as it is in memory. For ASK_OPEN, the message of an error. */
    struct byte_vector bytes;
    /** For ASK_OPEN: the file, or -1. */
    int fd;
};

struct batch {
    /** Each is one allocation, with all that it points at. A test may change them. */
    VECTOR(struct event *) events;
    VECTOR(struct answer) answers;
    /** As in `struct source`, after this batch. */
    uint64_t read_until;
    uint64_t cpu_ns;
    /** How long after `read_until` the recorder gets to it, where no answer tells the time. */
    uint64_t delay;
    /** The recorder slept through it, and gets its events with the next batch. */
    bool is_missed;
};

struct refusal {
    size_t first_batch;
    const char *pattern;
    int failure;
};

struct tape {
    /** What the source says about itself. */
    struct source source;
    struct recorder_options options;
    uint64_t start_unix_ns;
    /** What may wait for the recorder before samples are shed. */
    size_t queue_bytes;
    /** Never empty. */
    VECTOR(struct batch) batches;
    VECTOR(struct refusal) refusals;
    /** Set by replay(): the questions that had no fresh answer, and the answers that were left. */
    size_t departures;
};

/** Of a live source that samples the CPU clock at 1,000 Hz. */
struct tape *tape_create(void);

// These add to the last batch.

/** Copies `event`. Without a time, it comes a nanosecond after the one before. */
struct event *tape_add(struct tape *tape, struct event event);
/** Takes over the path of `question`, and copies `bytes`. */
struct answer *tape_answer(struct tape *tape, struct question question, int failure,
                           struct span bytes);
void tape_answer_text(struct tape *tape, const char *path, const char *text);
/** Opening `path` gives the real file `real_path`. */
void tape_answer_open(struct tape *tape, const char *path, const char *real_path);
/** It also answers for any address within `bytes`. */
void tape_answer_memory(struct tape *tape, pid_t tid, uint64_t avma, struct span bytes);
void tape_end_batch(struct tape *tape);

// These alter what a tape has.

/** The recorder misses the batches from `first` on, and wakes up for the batch `last`. */
void tape_stall(struct tape *tape, size_t first, size_t last);
/**
 * From that batch on, all questions fail whose path matches `pattern`, in which * also matches a
 * slash. Memory fails with ESRCH in place of ENOENT, as it does once its process is gone.
 */
void tape_refuse(struct tape *tape, size_t first_batch, const char *pattern, int failure);
/** The recorder gets all events at once, when their processes are gone. */
void tape_sleep_through(struct tape *tape);
/** Puts an EVENT_LOST in the place of each event that `is_lost`. Returns how many there were. */
size_t tape_lose(struct tape *tape, bool (*is_lost)(const struct event *event));

#define tape_for_each_event(event, tape)                                                           \
    vector_for_each (batch_, &(tape)->batches)                                                     \
        for (struct event **at_ = batch_->events.items, *event;                                    \
             at_ && at_ < batch_->events.items + batch_->events.count && (event = *at_); at_++)

// For capture.c and replay.c.

struct question question_of_path(enum question_kind kind, const char *path);
struct question question_of_open_file(int fd);
struct question question_of_memory(pid_t tid, uint64_t avma);
struct question question_of_clock(clockid_t clock);
struct question question_of_socket(uint64_t inode);

/** Runs a recorder over `source` until that ends. The profile lasts until the test ends. */
struct profile *tape_run_recorder(const struct tape *tape, struct source *source);
