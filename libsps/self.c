// A program that profiles itself. All state but the helper's address is the helper's.
//
// The helper leaves the frames of these functions out of the result. Where the library is linked
// statically it knows them by name, so the public ones are never inlined: see
// session/helper/own_frames.c.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/shelf.h"
#include "libsps/helper.h"
#include "libsps/marker_setup.h"
#include "libsps/sps.h"

#define NOINLINE __attribute__((noinline))
#define LOCK_NAP_US 100
#define DEFAULT_HZ 997
/** sps_sample_until() looks at the clock about this often, and gives up after so long a drought. */
#define BATCH_TIME (200 * NS_PER_US)
#define SAMPLE_PATIENCE (10 * NS_PER_SECOND)

/** The pid of the process whose thread has it. A forked child thus finds it free. */
static _Atomic pid_t lock;
static struct helper_address helper;
/** Whose helper that is; 0 if there is none. */
static pid_t helper_owner;

struct held_lock {
    int cancel_state;
    int saved_errno;
};

static struct held_lock take_lock(void)
{
    struct held_lock held = { .saved_errno = errno };
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &held.cancel_state);
    for (pid_t self = getpid(); atomic_exchange(&lock, self) == self;)
        usleep(LOCK_NAP_US);
    return held;
}

static void release_lock(const struct held_lock *held)
{
    lock = 0;
    pthread_setcancelstate(held->cancel_state, NULL);
    errno = held->saved_errno;
}

#define LOCKED SCOPED(release_lock) struct held_lock held = take_lock()

/** Returns the connection, unless the request failed. With no helper, it returns `if_absent`. */
static int ask(struct helper_request request, int if_absent, struct helper_reply *ret)
{
    *ret = (struct helper_reply){ 0 };
    if (helper_owner != getpid())
        return if_absent;
    SCOPED(fd_guard) int connection = sps_helper_ask(&helper, &request, ret);
    if (connection == -ECONNREFUSED || connection == -ECONNRESET)
        helper_owner = 0;
    return connection >= 0 && ret->error ? -ret->error : take_fd(&connection);
}

static int ask_for_value(struct helper_request request, int if_absent, uint64_t *ret)
{
    struct helper_reply reply;
    SCOPED(fd_guard) int connection = ask(request, if_absent, &reply);
    *ret = reply.value;
    return MIN(connection, 0);
}

/** Starts a helper if there is none. That one stays only if it has begun to sample. */
static int ask_any_helper(struct helper_request request, uint64_t *ret)
{
    int result = ask_for_value(request, -ECONNREFUSED, ret);
    if (helper_owner == getpid() || (result = sps_helper_spawn(HELPER_SELF, &helper)))
        return result;
    helper_owner = getpid();
    sps_helper_allow_tracing(&helper);
    result = ask_for_value(request, 0, ret);
    if (result || request.kind != HELPER_START) {
        ask_for_value((struct helper_request){ .kind = HELPER_QUIT }, 0, &(uint64_t){ 0 });
        helper_owner = 0;
    }
    return result;
}

NOINLINE int sps_start(const struct sps_options *options)
{
    static const struct sps_options defaults;
    options = options ? options : &defaults;
    if (memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
        return -EINVAL;
    struct helper_request request = { .kind = HELPER_START,
                                      .hz = options->hz,
                                      .flags = options->flags,
                                      .keep_ns = options->keep_ns,
                                      .keep_bytes = options->keep_bytes };
    LOCKED;
    return ask_any_helper(request, &(uint64_t){ 0 });
}

NOINLINE int sps_stop(void)
{
    LOCKED;
    return ask_for_value((struct helper_request){ .kind = HELPER_STOP }, -EINVAL, &(uint64_t){ 0 });
}

NOINLINE unsigned sps_features(void)
{
    LOCKED;
    uint64_t bits = 0;
    ask_any_helper((struct helper_request){ .kind = HELPER_FEATURES }, &bits);
    return (unsigned)bits | (sps_marker_header ? SPS_FEATURE_MARKERS : 0);
}

/** The bytes of a reply, with a NUL after them. The caller frees them, after a failure too. */
static int fetch(enum helper_request_kind kind, char **bytes_ret, size_t *size_ret)
{
    LOCKED;
    struct helper_reply reply;
    SCOPED(fd_guard)
    int connection = ask((struct helper_request){ .kind = kind }, -ENODATA, &reply);
    if (connection < 0)
        return connection;
    *size_ret = (size_t)reply.size;
    *bytes_ret = calloc(*size_ret + 1, 1);
    return *bytes_ret ? sps_helper_read(connection, *bytes_ret, *size_ret) : -ENOMEM;
}

/** Closes `fd`. */
static int write_all(int fd, const char *bytes, size_t size)
{
    if (fd < 0)
        return -errno;
    int result = 0;
    for (size_t done = 0; done < size && !result;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes + done, size - done));
        result = count < 0 ? -errno : 0;
        done += (size_t)count;
    }
    return close(fd) && !result ? -errno : result;
}

/** An earlier file becomes PATH.old, unless another recording is writing it. */
static int write_file(const char *path, const char *bytes, size_t size)
{
    char temporary[PATH_MAX], old[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX", path) >= (int)sizeof temporary ||
        snprintf(old, sizeof old, "%s.old", path) >= (int)sizeof old)
        return -ENAMETOOLONG;
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = write_all(fd, bytes, size)
                     ?: -shelf_retire(AT_FDCWD, path, old, shelf_stamp(AT_FDCWD, path))
                     ?: -shelf_move(AT_FDCWD, temporary, path);
    if (result)
        unlink(temporary);
    return result == -EEXIST ? -EBUSY : result;
}

// The program writes the file, so that its own folder, user and namespaces apply.
NOINLINE int sps_save(const char *path)
{
    if (!path || !*path)
        return -EINVAL;
    SCOPED(free_guard) char *bytes = NULL;
    size_t size = 0;
    int result = fetch(HELPER_PROFILE, &bytes, &size);
    if (result)
        return result;
    struct stat status;
    // Another user's link or FIFO may have been planted, and is replaced like a file.
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) &&
        (S_ISDIR(status.st_mode) || status.st_uid == geteuid() || status.st_uid == 0))
        return write_all(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY), bytes, size);
    return write_file(path, bytes, size);
}

NOINLINE int sps_each_stack(void (*visit)(const char *folded, uint64_t count, void *data),
                            void *data)
{
    if (!visit)
        return -EINVAL;
    SCOPED(free_guard) char *text = NULL;
    size_t size;
    int result = fetch(HELPER_FOLDED, &text, &size);
    for (char *line = text, *end; !result && line && (end = strchr(line, '\n')); line = end + 1) {
        char *space = memrchr(line, ' ', (size_t)(end - line));
        if (!space)
            return -EPROTO;
        *space = '\0';
        visit(line, strtoull(space + 1, NULL, 10), data);
    }
    return result;
}

struct sample_hunt {
    uint64_t wanted;
    uint64_t period;
    uint64_t taken;
    /** How often to do the work between two looks at the clock. */
    uint64_t batch;
    uint64_t last_look;
    uint64_t next_count;
    uint64_t last_gain;
};

/** Returns 1 while more samples are needed. */
NOINLINE static int sps_wants_more_(struct sample_hunt *hunt)
{
    uint64_t now = clock_now();
    uint64_t elapsed = now - hunt->last_look;
    hunt->batch =
        elapsed < BATCH_TIME ? hunt->batch * 2 : MAX(hunt->batch / (elapsed / BATCH_TIME), 1);
    hunt->last_look = now;
    if (now < hunt->next_count)
        return 1;

    LOCKED;
    uint64_t taken;
    int result = ask_for_value((struct helper_request){ .kind = HELPER_COUNT }, -ENODATA, &taken);
    if (result || taken >= hunt->wanted)
        return result;
    if (taken > hunt->taken || !hunt->last_gain)
        hunt->last_gain = now;
    hunt->taken = taken;
    hunt->last_look = clock_now();
    hunt->next_count = hunt->last_look +
                       MIN(hunt->wanted - taken + 1, NS_PER_SECOND / hunt->period) * hunt->period;
    return now - hunt->last_gain > SAMPLE_PATIENCE ? -ETIMEDOUT : 1;
}

NOINLINE int sps_sample_until(unsigned hz, uint64_t samples, void (*work)(void *data), void *data)
{
    if (!work)
        return -EINVAL;
    int result = sps_start(&(struct sps_options){ .hz = hz });
    if (result)
        return result;
    struct sample_hunt hunt = { .wanted = samples,
                                .period = MAX(NS_PER_SECOND / (hz ? hz : DEFAULT_HZ), 1),
                                .batch = 1 };
    while ((result = sps_wants_more_(&hunt)) > 0)
        for (uint64_t i = 0; i < hunt.batch; i++)
            work(data);
    int stopped = sps_stop();
    return result ? result : stopped;
}
