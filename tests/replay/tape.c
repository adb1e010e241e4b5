#include "tests/replay/tape.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "source/event_payload.h"
#include "source/machine.h"

/** Any time will do but 0, which stands for none. */
#define FIRST_TIME NS_PER_SECOND

static void batch_deinit(struct batch *batch)
{
    vector_free_all(&batch->events);
    vector_for_each (answer, &batch->answers) {
        free(answer->question.path);
        vector_deinit(&answer->bytes);
        fd_guard(&answer->fd);
    }
    vector_deinit(&batch->answers);
}

static void tape_destroy(void *argument)
{
    struct tape *tape = argument;
    vector_for_each (batch, &tape->batches)
        batch_deinit(batch);
    vector_deinit(&tape->batches);
    vector_deinit(&tape->refusals);
    free(tape);
}

struct tape *tape_create(void)
{
    struct tape *tape = xmalloc(sizeof *tape);
    *tape = (struct tape){
        .source = { .name = "perf",
                    .event_name = "cpu-clock",
                    .unit = "nanoseconds",
                    .hz = 1000,
                    .machine = HOST_MACHINE,
                    .is_live = true },
        .queue_bytes = SIZE_MAX,
    };
    vector_push(&tape->batches, { .read_until = FIRST_TIME });
    return keep(tape, tape_destroy);
}

struct event *tape_add(struct tape *tape, struct event event)
{
    struct batch *batch = &vector_last(&tape->batches);
    event.time = event.time ?: batch->read_until + 1;
    batch->read_until = event.time;
    struct event *copy = xmalloc(sizeof event + event_payload_size(&event));
    *copy = event;
    event_stow_payload(copy, (uint8_t *)(copy + 1));
    vector_push(&batch->events, copy);
    return copy;
}

struct answer *tape_answer(struct tape *tape, struct question question, int failure,
                           struct span bytes)
{
    struct batch *batch = &vector_last(&tape->batches);
    struct answer answer = { question, failure, .fd = -1 };
    vector_append(&answer.bytes, bytes.data, bytes.size);
    vector_push(&batch->answers, answer);
    return &vector_last(&batch->answers);
}

void tape_answer_text(struct tape *tape, const char *path, const char *text)
{
    tape_answer(tape, question_of_path(ASK_FILE, path), 0,
                (struct span){ (const uint8_t *)text, strlen(text) });
}

void tape_answer_open(struct tape *tape, const char *path, const char *real_path)
{
    struct answer *answer =
        tape_answer(tape, question_of_path(ASK_OPEN, path), 0, (struct span){ 0 });
    assert_ok(real_system.open(real_path, &answer->fd));
}

void tape_answer_memory(struct tape *tape, pid_t tid, uint64_t avma, struct span bytes)
{
    tape_answer(tape, question_of_memory(tid, avma), 0, bytes);
}

void tape_end_batch(struct tape *tape)
{
    struct batch last = vector_last(&tape->batches);
    vector_push(&tape->batches, { .read_until = last.read_until, .cpu_ns = last.cpu_ns });
}

void tape_stall(struct tape *tape, size_t first, size_t last)
{
    assert_true(last < tape->batches.count);
    for (size_t i = first; i < last; i++)
        tape->batches.items[i].is_missed = true;
}

void tape_refuse(struct tape *tape, size_t first_batch, const char *pattern, int failure)
{
    vector_push(&tape->refusals, { first_batch, pattern, failure });
}

void tape_sleep_through(struct tape *tape)
{
    tape_stall(tape, 0, tape->batches.count - 1);
    tape_refuse(tape, 0, "/proc/[0-9]*", ENOENT);
}

size_t tape_lose(struct tape *tape, bool (*is_lost)(const struct event *event))
{
    size_t count = 0;
    tape_for_each_event (event, tape) {
        if (!is_lost(event))
            continue;
        bool is_sample = event->type == EVENT_SAMPLE;
        *event =
            (struct event){ EVENT_LOST, .time = event->time,
                            .lost = { event->time, .samples = is_sample, .records = !is_sample } };
        count++;
    }
    return count;
}

struct question question_of_path(enum question_kind kind, const char *path)
{
    return (struct question){ kind, .path = xstrdup(path) };
}

struct question question_of_open_file(int fd)
{
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    return (struct question){ ASK_STAT_OPEN, xstrdup(""),
                              hash_combine(status.st_dev, status.st_ino) };
}

struct question question_of_memory(pid_t tid, uint64_t avma)
{
    return (struct question){ ASK_MEMORY, xasprintf("/proc/%d/mem", tid), avma };
}

struct question question_of_socket(uint64_t inode)
{
    return (struct question){ ASK_SOCKET_PEER, xstrdup("/proc/net/unix"), inode };
}

struct question question_of_clock(clockid_t clock)
{
    return (struct question){ ASK_CLOCK, xstrdup(""), (uint64_t)clock };
}

static void release_profile(void *profile)
{
    profile_destroy(profile);
}

struct profile *tape_run_recorder(const struct tape *tape, struct source *source)
{
    struct profile *profile = keep(profile_create(), release_profile);
    profile->facts.start_unix_ns = tape->start_unix_ns;
    profile->facts.ready = true;
    SCOPED(recorder_guard) struct recorder *recorder = NULL;
    assert_ok(recorder_create(source, profile, &tape->options, &recorder));
    while (!source->ended)
        assert_ok(recorder_step(recorder));
    recorder_finish(recorder);
    profile_fill_unnamed_frames(profile);
    profile->facts.finished = true;
    return profile;
}
