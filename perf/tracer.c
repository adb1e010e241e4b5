#include "perf/tracer.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "perf/pace.h"
#include "perf/refusal.h"
#include "perf/snapshot.h"
#include "perf/tracee.h"
#include "perf/watchdog.h"

/** Beyond this a target would do little but stop. */
#define MAX_HZ 10000
#define WAKE_SIGNAL SIGRTMAX
/** A wake-up that comes just before the wait is lost, so the timer repeats. */
#define WAKE_AGAIN_NS NS_PER_MS
#define PUBLISH_INTERVAL_NS (50 * NS_PER_MS)
/** At the end, how long to wait for threads that were asked to stop. */
#define PARTING_NS NS_PER_SECOND
/** Our own tracees alone, and not the children of sps's other threads. */
#define WAIT_FLAGS (WEXITED | __WALL | __WNOTHREAD)

struct tracer {
    struct source source;
    char *notice;
    struct targets targets;
    enum live_target target;
    struct permissions permissions;
    struct queue *queue;
    pthread_t thread;
    bool is_running;
    struct watchdog watchdog;

    _Atomic bool wants_sampling;
    _Atomic bool wants_news;
    _Atomic bool wants_stop;
    char *_Atomic unprivileged_program;
    /** Held from reaping the launched child until its status is stored. */
    pthread_mutex_t child_lock;
    bool child_is_reaped;
    int child_status;

    /** Posted when these two are set. */
    sem_t opened;
    pid_t tid;
    struct error *open_error;

    // The thread's own.
    struct tracees tracees;
    timer_t timer;
    uint64_t next_tick;
    uint64_t next_publish;
    uint64_t jitter_seed;
};

static struct tracer *tracer_of(struct source *source)
{
    return CONTAINER_OF(source, struct tracer, source);
}

/** A thread that a tracee has just started is ours already, and one that is exiting is of no use.
 */
static bool is_harmless_failure(const struct tracer *tracer, struct thread_id thread)
{
    SCOPED(free_guard) char *status = procfs_read("/proc/%d/status", thread.tid);
    return procfs_field(status, "TracerPid", 10, 0) == (uint64_t)tracer->tid ||
           !procfs_state_is_alive(procfs_state(thread));
}

/** Lists the threads until none is new: an untraced one may start others meanwhile. */
static struct error *seize_targets(struct tracer *tracer)
{
    for (size_t known = SIZE_MAX; known != tracer->tracees.all.count;) {
        known = tracer->tracees.all.count;
        SCOPED(vector_guard) struct thread_ids threads = { 0 };
        int listing_error = targets_list(&tracer->targets, &threads);
        if (listing_error)
            return refusal_of_target((pid_t)tracer->targets.pids.items[0], listing_error);
        vector_for_each (thread, &threads) {
            if (tracees_has(&tracer->tracees, thread->tid) ||
                !targets_is_sampled(&tracer->targets, *thread))
                continue;
            int number = tracees_seize(&tracer->tracees, *thread, tracer->target == LIVE_LAUNCHED);
            if (number && !is_harmless_failure(tracer, *thread))
                return refusal_of_ptrace(&tracer->permissions, thread->tid, number);
        }
    }
    return NULL;
}

static void reap(struct tracer *tracer, pid_t tid)
{
    tracees_on_exit(&tracer->tracees, tid);
    LOCK_SCOPE(&tracer->child_lock);
    int status;
    if (waitpid(tid, &status, __WALL | __WNOTHREAD | WNOHANG) == tid &&
        tracer->target == LIVE_LAUNCHED && (uint32_t)tid == tracer->targets.pids.items[0]) {
        tracer->child_is_reaped = true;
        tracer->child_status = status;
        tracer->tracees.has_news = true;
    }
}

static void check_privileges(struct tracer *tracer, pid_t pid)
{
    if (tracer->unprivileged_program || tracer->permissions.cap_sys_ptrace)
        return;
    SCOPED(free_guard) char *link = xasprintf("/proc/%d/exe", pid);
    struct stat file;
    if (stat(link, &file) == 0 && ((file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
                                   (file.st_mode & S_ISGID && file.st_gid != getegid())))
        tracer->unprivileged_program = realpath(link, NULL);
}

/** Waits for one stop or exit, or for the timer. Returns false when no tracee is left. */
static bool serve(struct tracer *tracer)
{
    // With WNOWAIT the kernel keeps a stop's signal, and still delivers it if sps is killed now.
    siginfo_t info = { 0 };
    if (waitid(P_ALL, 0, &info, WAIT_FLAGS | WNOWAIT))
        return errno != ECHILD;
    // But after an exec has changed a thread's id, it takes no request until a wait has told us so.
    if (info.si_code == CLD_TRAPPED && info.si_status >> 8 == PTRACE_EVENT_EXEC) {
        waitid(P_PID, (id_t)info.si_pid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
        check_privileges(tracer, info.si_pid);
    }
    if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED)
        tracees_on_stop(&tracer->tracees, info.si_pid, info.si_status);
    else
        reap(tracer, info.si_pid);
    return true;
}

static void publish(struct tracer *tracer, bool ended)
{
    uint64_t now = clock_now();
    queue_push_count(tracer->queue, now, tracer->tracees.cpu_ns);
    queue_publish(tracer->queue, (struct progress){ now, tracer->tracees.cpu_ns, ended });
    tracer->tracees.has_news = false;
    tracer->next_publish = now + PUBLISH_INTERVAL_NS;
    watchdog_feed(&tracer->watchdog);
}

static void wake_at(struct tracer *tracer, uint64_t time)
{
    struct itimerspec when = { timespec_from_ns(WAKE_AGAIN_NS), timespec_from_ns(time) };
    timer_settime(tracer->timer, TIMER_ABSTIME, &when, NULL);
}

/** Returns false while there are many threads, and all are idle. */
static bool tick(struct tracer *tracer, uint64_t now)
{
    uint64_t period = tracer->tracees.period_ns;
    if (!tracer->tracees.is_sampling) {
        tracees_start_sampling(&tracer->tracees);
        tracer->next_tick = now;
    }
    bool is_busy = tracees_tick(&tracer->tracees);
    // A late tick is not made up for in a burst, and stops get their turn between ticks.
    tracer->next_tick += pace_jitter(&tracer->jitter_seed, period, period / 4);
    tracer->next_tick = MAX(tracer->next_tick, clock_now() + period / 4);
    return is_busy;
}

static void do_what_is_due(struct tracer *tracer)
{
    uint64_t now = clock_now();
    bool wants_sampling = tracer->wants_sampling;
    if (!wants_sampling && tracer->tracees.is_sampling) {
        tracees_stop_sampling(&tracer->tracees);
        tracer->next_tick = 0;
    }
    tracer->tracees.has_news |= tracer->wants_news && atomic_exchange(&tracer->wants_news, false);
    bool ticks = wants_sampling && now >= tracer->next_tick;
    bool publishes = now >= tracer->next_publish || tracer->tracees.has_news ||
                     (ticks && tracer->source.urgency == URGENCY_HIGH);
    bool is_idle = ticks && !tick(tracer, now);
    if (publishes)
        publish(tracer, false);
    // At each wake-up, waitid() goes through all threads. So let one do for both.
    if (is_idle)
        tracer->next_tick = MAX(tracer->next_tick, tracer->next_publish);
    if (ticks || publishes)
        wake_at(tracer, MIN(tracer->next_tick ?: UINT64_MAX, tracer->next_publish));
}

static void trace(struct tracer *tracer)
{
    // A thread that was halfway born during the attach was neither listed nor traced for us.
    uint64_t list_again_at = clock_now() + PUBLISH_INTERVAL_NS;
    do {
        do_what_is_due(tracer);
        if (tracer->target == LIVE_PROCESSES && clock_now() > list_again_at) {
            error_destroy(seize_targets(tracer));
            list_again_at = UINT64_MAX;
        }
    } while (!tracer->wants_stop && serve(tracer));

    // A request to stop can fail a system call, so see each one through.
    uint64_t deadline = clock_now() + PARTING_NS;
    while (tracer->tracees.awaited && clock_now() < deadline && serve(tracer))
        continue;
    tracees_count(&tracer->tracees);
    publish(tracer, true);
}

static void on_wake_signal(int number)
{
    (void)number;
}

/** No descriptor tells of stops, so the thread sits in waitid(), and a signal ends that. */
static struct error *create_timer(struct tracer *tracer)
{
    sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = on_wake_signal }, NULL);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, WAKE_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKE_SIGNAL };
    event._sigev_un._tid = tracer->tid;
    if (timer_create(CLOCK_MONOTONIC, &event, &tracer->timer))
        return error_advise(error_os(errno, "cannot create a timer"),
                            "Check the limit on pending signals: ulimit -i");
    return NULL;
}

// Only the thread that attached may make requests. Its exit lets all tracees go, and unlike
// PTRACE_DETACH that doesn't have to stop them first.
static void *run(void *argument)
{
    struct tracer *tracer = argument;
    tracer->tid = (pid_t)syscall(SYS_gettid);
    pace_ask_for_short_slices();
    struct error *timer_error = create_timer(tracer);
    struct error *error = tracer->open_error = timer_error ?: seize_targets(tracer);
    sem_post(&tracer->opened);
    if (!error)
        trace(tracer);
    if (!timer_error)
        timer_delete(tracer->timer);
    return NULL;
}

static struct error *tracer_read(struct source *source, event_handler *handle, void *context)
{
    queue_read(tracer_of(source)->queue, source, handle, context);
    source->unprivileged_program = tracer_of(source)->unprivileged_program;
    return NULL;
}

static void tracer_catch_up(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    tracer->wants_news = true;
    if (tracer->is_running)
        pthread_kill(tracer->thread, WAKE_SIGNAL);
}

static void tracer_set_sampling(struct source *source, bool on)
{
    tracer_of(source)->wants_sampling = on;
    tracer_catch_up(source);
}

static void tracer_stop(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    if (!tracer->is_running)
        return;
    tracer->wants_stop = true;
    pthread_kill(tracer->thread, WAKE_SIGNAL);
    pthread_join(tracer->thread, NULL);
    tracer->is_running = false;
    // The join returns a moment before the kernel lets the tracees go.
    while (procfs_state_is_alive(procfs_state((struct thread_id){ getpid(), tracer->tid })))
        sched_yield();
    watchdog_deinit(&tracer->watchdog);
}

static pid_t tracer_wait(struct source *source, pid_t child, int *status_ret)
{
    struct tracer *tracer = tracer_of(source);
    LOCK_SCOPE(&tracer->child_lock);
    if (tracer->child_is_reaped) {
        *status_ret = tracer->child_status;
        return child;
    }
    return tracer->is_running ? 0 : waitpid(child, status_ret, WNOHANG);
}

static void tracer_destroy(struct source *source)
{
    struct tracer *tracer = tracer_of(source);
    tracer_stop(source);
    watchdog_deinit(&tracer->watchdog);
    tracees_deinit(&tracer->tracees);
    targets_deinit(&tracer->targets);
    queue_destroy(tracer->queue);
    sem_destroy(&tracer->opened);
    free(tracer->notice);
    free(tracer->unprivileged_program);
    free(tracer);
}

static const struct source_ops tracer_ops = {
    .read = tracer_read,
    .set_sampling = tracer_set_sampling,
    .catch_up = tracer_catch_up,
    .stop = tracer_stop,
    .wait = tracer_wait,
    .destroy = tracer_destroy,
};

static struct error *start(struct tracer *tracer, const struct live_options *options)
{
    if (options->hz > MAX_HZ)
        return error_advise(error_create("ptrace cannot sample at %u Hz", options->hz),
                            "Use -F %d or less.", MAX_HZ);
    struct error *error = queue_create(QUEUE_DEFAULT_BYTES, &tracer->queue);
    if (error)
        return error;
    tracer->source.fd = queue_fd(tracer->queue);
    tracer->tracees = (struct tracees){
        .queue = tracer->queue,
        .period_ns = NS_PER_SECOND / options->hz,
        .stack_bytes = tracer->source.stack_bytes,
        .tells_switches = options->switches,
    };
    if ((error = watchdog_init(&tracer->watchdog, tracer->target == LIVE_LAUNCHED)) ||
        (error = thread_start("sps-trace", run, tracer, &tracer->thread)))
        return error;
    tracer->is_running = true;
    TEMP_FAILURE_RETRY(sem_wait(&tracer->opened));
    return tracer->open_error;
}

struct error *tracer_open(const struct live_request *request, const char *reason,
                          struct source **ret)
{
    const struct live_options *options = request->options;
    struct tracer *tracer = xmalloc(sizeof *tracer);
    *tracer = (struct tracer){
        .source = live_request_describe(request, &tracer_ops, "ptrace"),
        .targets = *request->targets,
        .target = options->target,
        .permissions = *request->permissions,
        .wants_sampling = !options->paused,
        .child_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *request->targets = (struct targets){ 0 };
    sem_init(&tracer->opened, 0, 0);
    tracer->source.samples_kernel = true;
    tracer->source.polls_states = true;
    tracer->source.stack_bytes = options->stack_bytes ?: SNAPSHOT_STACK_BYTES;
    if (reason)
        tracer->source.notice = tracer->notice =
            xasprintf("%s; using ptrace, which stops a thread for 0.1 ms or more a sample "
                      "(see sps doctor)",
                      reason);
    struct error *error = start(tracer, options);
    if (error)
        tracer_destroy(&tracer->source);
    else
        *ret = &tracer->source;
    return error;
}
