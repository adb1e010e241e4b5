#include "tests/replay/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/file/writer.h"
#include "source/live/reach.h"
#include "source/queue.h"

/** The operations of a system have no context, so there is one replay at a time. */
static struct {
    struct tape *tape;
    size_t batch;
    bool has_read;
    /** The answers of that batch that have not been given, in order. */
    VECTOR(const struct answer *) fresh;
    struct queue *queue;
} current;

static const struct batch *current_batch(void)
{
    return &current.tape->batches.items[current.batch];
}

static void enter_batch(size_t number)
{
    current.tape->departures += current.fresh.count;
    current.fresh.count = 0;
    current.batch = number;
    vector_for_each (answer, &current_batch()->answers)
        vector_push(&current.fresh, answer);
}

static bool is_about(const struct answer *answer, const struct question *question, size_t reach)
{
    return answer->question.kind == question->kind &&
           question->number - answer->question.number <= reach &&
           strcmp(answer->question.path, question->path) == 0;
}

static const struct answer *take_fresh(const struct question *question)
{
    for (size_t i = 0; i < current.fresh.count; i++) {
        const struct answer *answer = current.fresh.items[i];
        if (is_about(answer, question, 0)) {
            vector_erase(&current.fresh, i, 1);
            return answer;
        }
    }
    return NULL;
}

static const struct answer *find_latest(const struct question *question)
{
    for (size_t number = current.batch + 1; number--;) {
        const struct batch *batch = &current.tape->batches.items[number];
        for (size_t i = batch->answers.count; i--;) {
            const struct answer *answer = &batch->answers.items[i];
            bool spans = question->kind == ASK_MEMORY && answer->bytes.count;
            if (is_about(answer, question, spans ? answer->bytes.count - 1 : 0))
                return answer;
        }
    }
    return NULL;
}

static int find_refusal(const char *path)
{
    vector_for_each (refusal, &current.tape->refusals)
        if (refusal->first_batch <= current.batch && fnmatch(refusal->pattern, path, 0) == 0)
            return refusal->failure;
    return 0;
}

/** Takes over the path of `question`. NULL where the real system is to answer. */
static const struct answer *ask(struct question question)
{
    static struct answer failed = { .fd = -1 };
    SCOPED(free_guard) char *path = question.path;
    if ((failed.failure = find_refusal(path))) {
        if (question.kind == ASK_MEMORY && failed.failure == ENOENT)
            failed.failure = ESRCH;
        return &failed;
    }
    const struct answer *answer = take_fresh(&question);
    current.tape->departures += !answer;
    if (answer || (answer = find_latest(&question)))
        return answer;
    failed.failure = question.kind == ASK_MEMORY ? EFAULT : ENOENT;
    return starts_with(path, "/proc") || starts_with(path, "/sys") ? &failed : NULL;
}

static int give_bytes(const struct answer *answer, size_t limit, struct byte_vector *ret)
{
    vector_append(ret, answer->bytes.items, MIN(answer->bytes.count, limit));
    return answer->failure;
}

static int give_value(const struct answer *answer, void *ret)
{
    if (!answer->failure)
        memcpy(ret, answer->bytes.items, answer->bytes.count);
    return answer->failure;
}

static int read_file(const char *path, size_t limit, struct byte_vector *ret)
{
    const struct answer *answer = ask(question_of_path(ASK_FILE, path));
    return answer ? give_bytes(answer, limit, ret) : real_system.read_file(path, limit, ret);
}

static int read_link(const char *path, struct byte_vector *ret)
{
    const struct answer *answer = ask(question_of_path(ASK_LINK, path));
    return answer ? give_bytes(answer, SIZE_MAX, ret) : real_system.read_link(path, ret);
}

static int list_folder(const char *path, struct byte_vector *ret)
{
    const struct answer *answer = ask(question_of_path(ASK_FOLDER, path));
    return answer ? give_bytes(answer, SIZE_MAX, ret) : real_system.list_folder(path, ret);
}

static int stat_path(const char *path, struct stat *ret)
{
    const struct answer *answer = ask(question_of_path(ASK_STAT, path));
    return answer ? give_value(answer, ret) : real_system.stat(path, ret);
}

static struct error *open_file(const char *path, int *fd_ret)
{
    const struct answer *answer = ask(question_of_path(ASK_OPEN, path));
    if (!answer)
        return real_system.open(path, fd_ret);
    if (answer->failure)
        return error_os(answer->failure, "cannot open %s", path);
    if (answer->fd < 0)
        return error_create("%.*s", (int)answer->bytes.count, (const char *)answer->bytes.items);
    *fd_ret = fcntl(answer->fd, F_DUPFD_CLOEXEC, 0);
    return NULL;
}

static int stat_open(int fd, struct stat *ret)
{
    const struct answer *answer = ask(question_of_open_file(fd));
    return answer ? give_value(answer, ret) : real_system.stat_open(fd, ret);
}

static int read_memory(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret)
{
    const struct answer *answer = ask(question_of_memory(tid, avma));
    if (answer->failure)
        return answer->failure;
    size_t skipped = avma - answer->question.number;
    *size_ret = MIN(size, answer->bytes.count - skipped);
    if (*size_ret)
        memcpy(buffer, answer->bytes.items + skipped, *size_ret);
    return 0;
}

static int read_clock(clockid_t clock, uint64_t *ret)
{
    struct question question = question_of_clock(clock);
    SCOPED(free_guard) char *path = question.path;
    const struct answer *answer = take_fresh(&question);
    if (answer)
        return give_value(answer, ret);
    // An old answer would turn the clock back.
    struct tape *tape = current.tape;
    tape->departures++;
    *ret =
        clock == CLOCK_THREAD_CPUTIME_ID ? 0 : current_batch()->read_until + current_batch()->delay;
    if (clock == CLOCK_REALTIME)
        *ret += tape->start_unix_ns - tape->options.epoch;
    return 0;
}

static int read_socket_peer(uint64_t inode, uint64_t *ret)
{
    return give_value(ask(question_of_socket(inode)), ret);
}

static const struct system_ops replaying_system = {
    read_file, read_link,   list_folder, stat_path,        open_file,
    stat_open, read_memory, read_clock,  read_socket_peer,
};

static void stop_replay(void *unused)
{
    (void)unused;
    system_use(&real_system);
    vector_deinit(&current.fresh);
    queue_destroy(TAKE(current.queue));
}

void replay_system(struct tape *tape)
{
    stop_replay(NULL);
    keep(NULL, stop_replay);
    current = (typeof(current)){ .tape = tape };
    tape->departures = 0;
    enter_batch(0);
    system_use(&replaying_system);
}

/** Events pass through the queue of live sources, so a stall has its backlog and its losses. */
static void publish_batch(void)
{
    if (current.has_read)
        enter_batch(current.batch + 1);
    current.has_read = true;
    const struct batch *batch = current_batch();
    vector_for_each (event, &batch->events)
        queue_push(current.queue, *event);
    bool is_last = batch == &vector_last(&current.tape->batches);
    queue_publish(current.queue, (struct progress){ batch->read_until, batch->cpu_ns, is_last });
}

static struct error *read_batch(struct source *source, event_handler *handle, void *context)
{
    do
        publish_batch();
    while (current_batch()->is_missed);
    queue_read(current.queue, source, handle, context);
    return NULL;
}

const struct profile *replay(struct tape *tape)
{
    static const struct source_ops ops = { .read = read_batch };
    struct source source = tape->source;
    source.ops = &ops;
    // Nobody heeds it: the samples of a tape have all that they will get.
    source.reach = source.is_live ? reach_create() : NULL;
    replay_system(tape);
    assert_ok(queue_create(tape->queue_bytes, &current.queue));
    const struct profile *profile = tape_run_recorder(tape, &source);
    reach_destroy(source.reach);
    tape->departures += current.fresh.count;
    stop_replay(NULL);
    return profile;
}

const struct profile *replay_to_file(struct tape *tape)
{
    const struct profile *profile = replay(tape);
    assert_ok(profile_save(profile, "sps.data"));
    return profile;
}
