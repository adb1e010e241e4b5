#include "record/markers/marker_collector.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "record/markers/marker_rescue.h"
#include "source/system/procfs.h"

#define MAX_PROGRAMS 4096
/** How long a connection may send nothing. */
#define OFFER_PATIENCE (2 * NS_PER_SECOND)
#define BEACON_PATH "/memfd:" MARKER_MEMORY_NAME " (deleted)"

struct program {
    struct marker_reader *reader;
    ino_t inode;
    /** Of one that came by the socket: who sent it and when, until we know that we record it. */
    pid_t sender;
    uint64_t sent_by;
    /** When it was found to have ended; else 0. */
    uint64_t ended_by;
};

struct connection {
    int fd;
    uint64_t accepted_at;
};

struct marker_collector {
    struct marker_sink sink;
    VECTOR(int) listeners;
    /** Those that have sent nothing yet. */
    VECTOR(struct connection) connections;
    VECTOR(struct program) programs;
    struct marker_rescue rescue;
};

struct marker_collector *marker_collector_create(struct profile *profile, uint64_t epoch)
{
    struct marker_collector *collector = xcalloc(1, sizeof *collector);
    collector->sink = (struct marker_sink){ profile, epoch, .threads.profile = profile };
    return collector;
}

static void drop_program(struct marker_collector *collector, struct program *program)
{
    marker_rescue_remove(&collector->rescue, program->reader);
    marker_reader_deinit(program->reader);
    free(program->reader);
}

static void let_go(struct marker_collector *collector)
{
    vector_for_each (fd, &collector->listeners)
        close(*fd);
    vector_for_each (connection, &collector->connections)
        close(connection->fd);
    vector_for_each (program, &collector->programs)
        drop_program(collector, program);
    vector_deinit(&collector->listeners);
    vector_deinit(&collector->connections);
    vector_deinit(&collector->programs);
}

void marker_collector_destroy(struct marker_collector *collector)
{
    if (!collector)
        return;
    let_go(collector);
    marker_threads_deinit(&collector->sink.threads);
    free(collector);
}

void marker_collector_listen(struct marker_collector *collector, pid_t pid)
{
    struct sockaddr_un address;
    socklen_t size = marker_socket_address(pid, &address);
    SCOPED(fd_guard) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    // Where another recorder has the address, we are left with the beacons.
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0)
        vector_push(&collector->listeners, take_fd(&fd));
}

static struct program *find_program(const struct marker_collector *collector, ino_t inode)
{
    vector_for_each (program, &collector->programs)
        if (program->inode == inode)
            return program;
    return NULL;
}

/** `inode` is 0 for any, which is then taken to be new. */
static struct program *add_program(struct marker_collector *collector, const char *path, pid_t pid,
                                   ino_t inode)
{
    struct marker_sink *sink = &collector->sink;
    struct stat status;
    if (collector->programs.count == MAX_PROGRAMS || !system_stat(path, &status) ||
        !S_ISREG(status.st_mode) || (inode && status.st_ino != inode) ||
        find_program(collector, status.st_ino))
        return NULL;
    if (!sink->ticks.last.time) {
        sink->wants_ticks = ticks_are_trusted();
        tick_clock_update(&sink->ticks);
    }
    SCOPED(free_guard) struct marker_reader *reader = xmalloc(sizeof *reader);
    if (!marker_reader_init(reader, sink, path, pid, !inode))
        return NULL;
    marker_rescue_add(&collector->rescue, reader);
    vector_push(&collector->programs, { TAKE(reader), .inode = status.st_ino });
    return &vector_last(&collector->programs);
}

/** Returns false if the connection has yet to send something. */
static bool take_offer(struct marker_collector *collector, int connection)
{
    struct marker_offer offer;
    marker_offer_init(&offer);
    if (recvmsg(connection, &offer.message, MSG_CMSG_CLOEXEC) < 0)
        return errno != EAGAIN;
    const struct cmsghdr *control = CMSG_FIRSTHDR(&offer.message);
    SCOPED(fd_guard) int fd = -1;
    if (control && control->cmsg_type == SCM_RIGHTS && control->cmsg_len == CMSG_LEN(sizeof fd))
        memcpy(&fd, CMSG_DATA(control), sizeof fd);
    struct ucred peer;
    socklen_t size = sizeof peer;
    // Only memory has seals. Any other look at a stranger's file could hang.
    if (fd < 0 || fcntl(fd, F_GET_SEALS) < 0 ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size))
        return true;

    // Opened anew, or we would keep the program's lock alive.
    SCOPED(free_guard) char *path = xasprintf("/proc/self/fd/%d", fd);
    struct program *program = add_program(collector, path, peer.pid, 0);
    if (program) {
        program->sender = peer.pid;
        program->sent_by = system_now();
    }
    return true;
}

/** Much cheaper than an accept() that fails, which makes a socket first. */
static bool has_caller(int listener)
{
    return poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 0) > 0;
}

static void take_offers(struct marker_collector *collector)
{
    vector_for_each (listener, &collector->listeners)
        for (int fd; collector->connections.count < MAX_PROGRAMS && has_caller(*listener) &&
                     (fd = accept4(*listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;)
            vector_push(&collector->connections, { fd, system_now() });
    size_t kept = 0;
    vector_for_each (connection, &collector->connections) {
        if (take_offer(collector, connection->fd) ||
            system_now() > connection->accepted_at + OFFER_PATIENCE)
            close(connection->fd);
        else
            collector->connections.items[kept++] = *connection;
    }
    collector->connections.count = kept;
}

bool is_marker_beacon(const struct mapping_event *mapping)
{
    return strcmp(mapping->path, BEACON_PATH) == 0 && mapping->offset >= MARKER_BEACON_OFFSET(0);
}

void marker_collector_follow(struct marker_collector *collector, const struct event *beacon)
{
    const struct mapping_event *mapping = &beacon->mapping;
    take_offers(collector); // an offer comes before its beacon
    if (!mapping->inode || find_program(collector, mapping->inode))
        return;
    SCOPED(free_guard)
    char *descriptor = procfs_path((pid_t)beacon->tid, "fd/%" PRIu64,
                                   (mapping->offset - MARKER_BEACON_OFFSET(0)) / MARKER_PAGE);
    SCOPED(free_guard) char *mapped = procfs_mapping_path((pid_t)beacon->tid, mapping->avmas);
    struct profile *profile = collector->sink.profile;
    if (!add_program(collector, descriptor, (pid_t)beacon->tid, mapping->inode) &&
        !add_program(collector, mapped, (pid_t)beacon->tid, mapping->inode))
        profile_note(profile, NOTE_RECORDING, 0,
                     "the markers of a process are out of reach: it has ended, or has closed the "
                     "descriptor of libsps",
                     "Let sps start the program, or attach as root.");
    else if (profile->facts.ready && beacon->time > collector->sink.epoch + profile->facts.ready_ns)
        profile_note(profile, NOTE_RECORDING, 0,
                     "the first markers of a process may be missing, uncounted: it could not reach "
                     "sps as it started",
                     "Start it from the recorded process, in the same network namespace.");
}

bool marker_collector_has_programs(const struct marker_collector *collector)
{
    return collector->programs.count > 0;
}

/** A trace knows a thread only from its first call, which the main thread may never make. */
static bool is_traced(const struct profile *profile, pid_t pid)
{
    vector_for_each (thread, &profile->threads)
        if (thread->pid == (uint32_t)pid)
            return true;
    struct thread_stat stat = { .parent_pid = pid };
    while (stat.parent_pid != getpid())
        if (!procfs_stat((struct thread_id){ stat.parent_pid, stat.parent_pid }, &stat))
            return false;
    return true;
}

/** Anyone can connect to the socket. */
static bool is_stranger(struct marker_collector *collector, struct program *program)
{
    if (!program->sent_by)
        return false;
    struct marker_sink *sink = &collector->sink;
    bool is_ours =
        profile_is_trace(sink->profile)
            ? is_traced(sink->profile, program->sender)
            : marker_threads_find(&sink->threads, 0, (uint32_t)program->sender, 0) != NO_THREAD;
    if (is_ours)
        program->sent_by = 0;
    return !is_ours;
}

void marker_collector_read_pauses(struct marker_collector *collector, pause_handler *handle,
                                  void *context)
{
    take_offers(collector);
    if (collector->programs.count)
        marker_threads_update(&collector->sink.threads);
    uint64_t time;
    bool paused;
    vector_for_each (program, &collector->programs) {
        if (is_stranger(collector, program))
            continue;
        for (int i = 0;
             i < MARKER_PAUSE_COUNT && marker_reader_next_pause(program->reader, &time, &paused);
             i++)
            handle(context, time, paused);
    }
}

static void add_unfinished(struct program *program, uint64_t until, bool is_final)
{
    for (unsigned lane = 0; lane < MARKER_LANE_COUNT; lane++)
        marker_sink_add_unfinished(program->reader->sink, &program->reader->lanes[lane].spans,
                                   until, is_final);
}

static bool step(struct marker_collector *collector, uint64_t until, bool is_final)
{
    take_offers(collector);
    if (!collector->programs.count)
        return false;
    marker_threads_update(&collector->sink.threads);
    tick_clock_update(&collector->sink.ticks);
    bool is_busy = false;
    size_t kept = 0;
    vector_for_each (program, &collector->programs) {
        bool is_over = is_final || (program->ended_by && until > program->ended_by);
        if (is_stranger(collector, program))
            is_over |= until > program->sent_by;
        else
            is_busy |= marker_reader_read(program->reader, until, is_over);
        if (is_over) {
            add_unfinished(program, until, true);
            drop_program(collector, program);
            continue;
        }
        if (!program->ended_by && !marker_reader_has_writers(program->reader))
            program->ended_by = system_now();
        collector->programs.items[kept++] = *program;
    }
    collector->programs.count = kept;
    return is_busy;
}

bool marker_collector_step(struct marker_collector *collector, uint64_t until)
{
    return step(collector, until, false);
}

void marker_collector_add_unfinished(struct marker_collector *collector, uint64_t until)
{
    vector_for_each (program, &collector->programs)
        add_unfinished(program, until, false);
}

void marker_collector_finish(struct marker_collector *collector, uint64_t until)
{
    step(collector, until, true);
    let_go(collector);
}

void marker_collector_copy_rows(struct marker_collector *collector, struct copier *copier)
{
    marker_threads_copy_rows(&collector->sink.threads, copier);
}
