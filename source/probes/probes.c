#include "source/probes/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/units.h"
#include "libsps/probes/memory.h"
#include "libsps/ticks.h"
#include "source/machine.h"
#include "source/system/procfs.h"
#include "source/watchdog.h"

#define PROBES_NAME "libsps-probes.so"
/** A thread that dies with no warning is known to have lived until this long before, at least. */
#define LONGEST_SLEEP (5 * NS_PER_MS)
#define FEEDING_INTERVAL (20 * NS_PER_MS)

struct probes {
    struct source source;
    struct trace_memory *memory;
    int memory_fd;
    int library_fd;
    bool uses_ticks;
    bool is_stopped;
    /** What the doorbell held before the last batch. */
    uint32_t doorbell;
    struct watchdog watchdog;
    uint64_t next_feeding;
};

/** The caller frees `ret`. */
static struct error *find_probes(char **ret)
{
    SCOPED(free_guard) char *self = realpath("/proc/self/exe", NULL);
    const char *folder = self ? dirname(self) : ".";
    static const char *const places[] = { "../libsps/probes", PROBES_FROM_PROGRAMS, "." };
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        SCOPED(free_guard) char *path = xasprintf("%s/%s/" PROBES_NAME, folder, places[i]);
        if ((*ret = realpath(path, NULL)))
            return NULL;
    }
    return error_advise(
        error_create("cannot find %s/" PROBES_FROM_PROGRAMS "/" PROBES_NAME, folder),
        "Install all of sps, or put that file beside the program sps.");
}

/** The caller frees it. */
static char *path_of_descriptor(int fd)
{
    // /proc may be that of an outer pid namespace.
    SCOPED(free_guard) char *self = realpath("/proc/self", NULL);
    return self ? xasprintf("%s/fd/%d", self, fd) : procfs_path(getpid(), "fd/%d", fd);
}

static struct error *set_variable(const char *name, const char *value)
{
    return setenv(name, value, true) ? error_os(errno, "cannot set %s", name) : NULL;
}

static struct error *preload_probes(struct probes *probes)
{
    SCOPED(free_guard) char *path = NULL;
    struct error *error = find_probes(&path);
    if (error)
        return error;
    if ((probes->library_fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_os(errno, "cannot read %s", path);
    // The loader has no way to quote these.
    SCOPED(free_guard)
    char *alias = strpbrk(path, " :$") ? path_of_descriptor(probes->library_fd) : NULL;
    const char *others = getenv("LD_PRELOAD") ?: "";
    SCOPED(free_guard) char *all = xasprintf("%s%s%s", alias ?: path, *others ? ":" : "", others);
    return set_variable("LD_PRELOAD", all);
}

static struct error *share_memory(struct probes *probes)
{
    int fd = probes->memory_fd = memfd_create("sps-trace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    // Sealed, so that no program can cut it short under us.
    if (fd < 0 || ftruncate(fd, sizeof *probes->memory) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
        (memory = mmap(NULL, sizeof *probes->memory, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_NORESERVE, fd, 0)) == MAP_FAILED)
        return error_advise(error_os(errno, "cannot set up memory to share with the program"),
                            "It takes 700 MiB of address space: check ulimit -v and ulimit -f.");
    madvise(memory, sizeof *probes->memory, MADV_DONTDUMP);
    probes->memory = memory;
    SCOPED(free_guard) char *path = path_of_descriptor(fd);
    char pid_namespace[64] = "";
    if (readlink(TRACE_NAMESPACE_LINK, pid_namespace, sizeof pid_namespace - 1) < 0)
        *pid_namespace = '\0'; // a kernel with no namespaces
    return set_variable(TRACE_VARIABLE, path)
               ?: set_variable(TRACE_NAMESPACE_VARIABLE, pid_namespace);
}

/** The events stay where they are, so the reader's loop over them is all that each one costs. */
static struct error *read_batch(struct source *source, event_handler *handle, void *context)
{
    struct probes *probes = (struct probes *)source;
    probes->doorbell = probes->memory->doorbell;
    uint64_t now = clock_now();
    if (now >= probes->next_feeding) {
        watchdog_feed(&probes->watchdog);
        probes->next_feeding = now + FEEDING_INTERVAL;
    }
    struct event batch = { EVENT_CALLS, .time = now,
                           .calls = { probes->memory, probes->uses_ticks } };
    handle(&batch, context);
    source->read_until = now;
    source->ended = probes->is_stopped;
    return NULL;
}

static void await_doorbell(struct source *source)
{
    const struct probes *probes = (struct probes *)source;
    probes->memory->recorder_sleeps = true;
    trace_sleep(&probes->memory->doorbell, probes->doorbell, LONGEST_SLEEP);
    probes->memory->recorder_sleeps = false;
}

static void set_tracing(struct source *source, bool on)
{
    const struct probes *probes = (struct probes *)source;
    trace_set_paused(probes->memory, !on, probes->uses_ticks ? sps_ticks() : clock_now());
}

/** Lets every thread go on without sps. */
static void stop(struct source *source)
{
    struct probes *probes = (struct probes *)source;
    probes->memory->is_closed = probes->is_stopped = true;
    watchdog_deinit(&probes->watchdog);
}

static void destroy(struct source *source)
{
    struct probes *probes = (struct probes *)source;
    if (probes->memory) {
        stop(source);
        munmap(probes->memory, sizeof *probes->memory);
    }
    fd_guard(&probes->memory_fd);
    fd_guard(&probes->library_fd);
    free(probes);
}

static void on_child_signal(int number)
{
    (void)number;
}

struct error *probes_open(bool paused, bool uses_ticks, struct source **ret)
{
    static const struct source_ops ops = {
        .read = read_batch,
        .await = await_doorbell,
        .set_sampling = set_tracing,
        .stop = stop,
        .destroy = destroy,
    };
    struct probes *probes = xmalloc(sizeof *probes);
    *probes = (struct probes){
        .source = { &ops, "trace", "calls", TIME_UNIT, .machine = HOST_MACHINE, .is_live = true,
                    .traces_calls = true, .fd = -1 },
        .memory_fd = -1,
        .library_fd = -1,
        .uses_ticks = uses_ticks,
    };
    SCOPED(source_guard) struct source *source = &probes->source;
    struct error *error;
    if ((error = preload_probes(probes)) || (error = share_memory(probes)) ||
        (error = watchdog_init(&probes->watchdog, true)))
        return error;
    probes->memory->magic = TRACE_MAGIC;
    probes->memory->uses_ticks = uses_ticks;
    set_tracing(source, !paused);
    trace_life_begin(&probes->memory->recorder);
    // So that the program's end cuts a sleep short.
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = on_child_signal, .sa_flags = SA_RESTART },
              NULL);
    *ret = TAKE(source);
    return NULL;
}
