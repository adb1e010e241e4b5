#include "tests/replay/capture.h"

#include <fcntl.h>
#include <poll.h>

#include "tests/source/observer.h"

/** The operations of a system have no context, so there is one capture at a time. */
static struct {
    struct tape *tape;
    struct source *live;
    bool has_read;
    event_handler *handle;
} current;

static int keep_answer(struct question question, int failure, const void *bytes, size_t size)
{
    tape_answer(current.tape, question, failure, (struct span){ bytes, size });
    return failure;
}

static int keep_bytes(enum question_kind kind, const char *path, int failure,
                      const struct byte_vector *bytes)
{
    return keep_answer(question_of_path(kind, path), failure, bytes->items, bytes->count);
}

static int read_file(const char *path, size_t limit, struct byte_vector *ret)
{
    return keep_bytes(ASK_FILE, path, real_system.read_file(path, limit, ret), ret);
}

static int read_link(const char *path, struct byte_vector *ret)
{
    return keep_bytes(ASK_LINK, path, real_system.read_link(path, ret), ret);
}

static int list_folder(const char *path, struct byte_vector *ret)
{
    return keep_bytes(ASK_FOLDER, path, real_system.list_folder(path, ret), ret);
}

static int stat_path(const char *path, struct stat *ret)
{
    return keep_answer(question_of_path(ASK_STAT, path), real_system.stat(path, ret), ret,
                       sizeof *ret);
}

static struct error *open_file(const char *path, int *fd_ret)
{
    struct error *error = real_system.open(path, fd_ret);
    struct question question = question_of_path(ASK_OPEN, path);
    if (error)
        keep_answer(question, error->number, error->message, strlen(error->message));
    else
        tape_answer(current.tape, question, 0, (struct span){ 0 })->fd =
            fcntl(*fd_ret, F_DUPFD_CLOEXEC, 0);
    return error;
}

static int stat_open(int fd, struct stat *ret)
{
    return keep_answer(question_of_open_file(fd), real_system.stat_open(fd, ret), ret, sizeof *ret);
}

static int read_memory(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret)
{
    int failure = real_system.read_memory(tid, avma, buffer, size, size_ret);
    return keep_answer(question_of_memory(tid, avma), failure, buffer, failure ? 0 : *size_ret);
}

static int read_clock(clockid_t clock, uint64_t *ret)
{
    return keep_answer(question_of_clock(clock), real_system.read_clock(clock, ret), ret,
                       sizeof *ret);
}

static int read_socket_peer(uint64_t inode, uint64_t *ret)
{
    return keep_answer(question_of_socket(inode), real_system.read_socket_peer(inode, ret), ret,
                       sizeof *ret);
}

static const struct system_ops capturing_system = {
    read_file, read_link,   list_folder, stat_path,        open_file,
    stat_open, read_memory, read_clock,  read_socket_peer,
};

static void keep_event(const struct event *event, void *context)
{
    tape_add(current.tape, *event);
    system_use(&capturing_system);
    current.handle(event, context);
    system_use(&real_system);
}

static struct error *read_batch(struct source *source, event_handler *handle, void *context)
{
    struct source *live = current.live;
    if (current.has_read)
        tape_end_batch(current.tape);
    current.has_read = true;
    current.handle = handle;
    live->urgency = source->urgency;
    poll(&(struct pollfd){ .fd = live->fd, .events = POLLIN }, 1, -1);
    // What the source itself asks is not for the tape, which takes its place.
    system_use(&real_system);
    struct error *error = live->ops->read(live, keep_event, context);
    system_use(&capturing_system);
    struct batch *batch = &vector_last(&current.tape->batches);
    batch->read_until = source->read_until = live->read_until;
    batch->cpu_ns = source->cpu_ns = live->cpu_ns;
    source->ended = live->ended;
    return error;
}

static void stop_capture(void *unused)
{
    (void)unused;
    system_use(&real_system);
}

struct tape *capture(struct live_options options, const char *command,
                     const struct profile **live_ret)
{
    static const struct source_ops ops = { .read = read_batch };
    struct tape *tape = tape_create();
    tape->options = (struct recorder_options){ .epoch = clock_now(), .wall = options.switches };
    tape->start_unix_ns = clock_read(CLOCK_REALTIME);
    struct observer *observer = observer_launch_command(options, command);
    tape->source = *observer->source;
    struct source source = tape->source;
    source.ops = &ops;

    current = (typeof(current)){ tape, .live = observer->source };
    keep(NULL, stop_capture);
    system_use(&capturing_system);
    const struct profile *profile = tape_run_recorder(tape, &source);
    stop_capture(NULL);
    assert_int_equal(observer_exit_status(observer), 0);
    if (live_ret)
        *live_ret = profile;
    return tape;
}
