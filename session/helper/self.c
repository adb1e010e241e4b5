#include "session/helper/self.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "libsps/sps.h"
#include "profile/file/writer.h"
#include "profile/source_files.h"
#include "report/report.h"
#include "session/helper/own_frames.h"
#include "session/loop.h"
#include "session/outputs/flight.h"

/** After a stop, the session waits this long for another start, which is then cheap. */
#define LINGER_TIME NS_PER_SECOND
#define KNOWN_FLAGS (SPS_WALL | SPS_NO_INLINE)

/** What the call in hand waits for. Meanwhile no other is taken. */
enum awaited {
    AWAITS_NOTHING,
    AWAITS_EVENTS, // those up to `started_at`, which are to be left out
    AWAITS_EXCERPT,
    AWAITS_NEW_SESSION, // one with other options
};

struct server {
    /** Its session is NULL when there is none. */
    struct session_output output;
    struct helper *helper;
    struct call call;
    enum awaited awaited;
    struct flight flight;
    /** What it was started with. */
    struct helper_request options;
    bool is_sampling;
    uint64_t started_at;
    uint64_t stopped_at;
    /** The latest excerpt; NULL before the first, and while one is awaited. */
    struct profile *result;
    bool has_ended;
};

static void take_excerpt(void *context, const struct excerpt_request *request,
                         struct profile *profile)
{
    (void)request;
    struct server *server = context;
    drop_own_frames(profile);
    server->result = profile;
}

/** After an exec, the program knows nothing of us. */
static bool owner_has_called_exec(const struct server *server)
{
    const struct profile *profile = session_profile(server->output.session);
    vector_for_each (id, &profile->outbox.changed_threads) {
        const struct profile_thread *thread = &profile->threads.items[*id];
        if (thread->tid == (uint32_t)server->helper->owner &&
            thread->start > profile->facts.ready_ns)
            return true;
    }
    return false;
}

static void ask_for_excerpt(struct server *server, uint64_t to)
{
    profile_destroy(TAKE(server->result));
    flight_ask(&server->flight,
               (struct excerpt_request){ .to = to, .pid = (uint32_t)server->helper->owner });
    server->awaited = AWAITS_EXCERPT;
}

static uint64_t features_of(const struct source *source)
{
    bool is_perf = strcmp(source->name, "perf") == 0;
    return SPS_FEATURE_SAMPLING | (is_perf ? SPS_FEATURE_PERF_EVENTS : 0) |
           (is_perf && source->samples_kernel ? SPS_FEATURE_KERNEL_STACKS : 0);
}

static uint64_t find_features(const struct server *server)
{
    if (server->output.session)
        return features_of(session_source(server->output.session));
    struct live_options options = { .target = LIVE_PROCESSES,
                                    .ids = &server->helper->owner,
                                    .id_count = 1,
                                    .hz = 1,
                                    .paused = true };
    SCOPED(source_guard) struct source *source = NULL;
    SCOPED(error_guard) struct error *error = live_open(&options, &source);
    return error ? 0 : features_of(source);
}

static int open_session(struct server *server, const struct helper_request *request)
{
    struct session_options options = {
        .ids = &server->helper->owner,
        .id_count = 1,
        .hz = request->hz ?: SESSION_DEFAULT_HZ,
        .no_inline = request->flags & SPS_NO_INLINE,
        .wall = request->flags & SPS_WALL,
    };
    SCOPED(error_guard)
    struct error *error = session_start(&options, &server->output.session, &(int){ 0 });
    if (error)
        return error->number ?: find_features(server) ? EINVAL : EPERM;
    flight_init(&server->flight, server->output.session,
                (struct flight_options){ .keep = { request->keep_ns, request->keep_bytes },
                                         .on_excerpt = take_excerpt,
                                         .context = server });
    server->options = *request;
    return 0;
}

/** Returns an errno, or else leaves the call waiting. */
static int start(struct server *server, const struct helper_request *request)
{
    if (server->is_sampling)
        return EALREADY;
    if (request->flags & ~KNOWN_FLAGS)
        return EINVAL;
    if (server->output.session && memcmp(request, &server->options, sizeof *request) != 0) {
        server->awaited = AWAITS_NEW_SESSION;
        return 0;
    }
    int number = server->output.session ? 0 : open_session(server, request);
    if (number)
        return number;

    struct session *session = server->output.session;
    session_set_idle(session, false);
    session_set_paused(session, false);
    server->started_at = session_time(session);
    session_prepare_excerpt(session, server->started_at);
    server->awaited = AWAITS_EVENTS;
    return 0;
}

static int stop(struct server *server)
{
    if (!server->is_sampling)
        return EINVAL;
    server->stopped_at = session_time(server->output.session);
    server->is_sampling = false;
    session_set_idle(server->output.session, true);
    call_answer(&server->call, 0, 0, (struct span){ 0 });
    ask_for_excerpt(server, server->stopped_at);
    return 0;
}

static void send_profile(struct profile *profile, struct call *call)
{
    profile_checksum_sources(profile);
    SCOPED(fd_guard) int fd = memfd_create("profile", MFD_CLOEXEC);
    SCOPED(free_guard) char *path = xasprintf("/proc/self/fd/%d", fd);
    struct error *error = profile_save(profile, path);
    size_t size = error ? 0 : (size_t)lseek(fd, 0, SEEK_END);
    void *bytes = error ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) {
        call_finish(call, error ?: error_os(errno, "cannot map the profile"));
        return;
    }
    call_answer(call, 0, 0, (struct span){ bytes, size });
    munmap(bytes, size);
}

static void send_folded(struct profile *profile, struct call *call)
{
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ .folded = true });
    const struct filter filter = { .wall = profile_has_wall_time(profile) };
    query_run(&query, &filter);
    SCOPED(free_guard) char *text = NULL;
    size_t size;
    struct report report = { .out = allocated(open_memstream(&text, &size)), .query = &query };
    report_folded(&report);
    xclose_memstream(report.out, &text);
    call_answer(call, 0, 0, (struct span){ (const uint8_t *)text, size });
}

static void send_result(struct server *server, struct call *call)
{
    if (!server->result)
        call_answer(call, ENODATA, 0, (struct span){ 0 });
    else if (call->request.kind == HELPER_PROFILE)
        send_profile(server->result, call);
    else if (call->request.kind == HELPER_FOLDED)
        send_folded(server->result, call);
    else
        call_answer(call, 0, server->result->samples.count, (struct span){ 0 });
}

static void serve(struct server *server)
{
    struct call *call = &server->call;
    int number = 0;
    uint64_t value = 0;
    server->awaited = AWAITS_NOTHING;
    switch (call->pid == server->helper->owner ? call->request.kind : UINT32_MAX) {
    case HELPER_START:
        number = start(server, &call->request);
        break;
    case HELPER_STOP:
        number = stop(server);
        break;
    case HELPER_COUNT:
    case HELPER_PROFILE:
    case HELPER_FOLDED:
        if (server->is_sampling)
            ask_for_excerpt(server, session_time(server->output.session));
        else
            send_result(server, call);
        return;
    case HELPER_FEATURES:
        value = find_features(server);
        break;
    case HELPER_QUIT:
        server->has_ended = true;
        break;
    default:
        number = ENOSYS;
    }
    if (!server->awaited)
        call_answer(call, number, value, (struct span){ 0 });
}

/** Answers the call in hand, if what it waits for has come or never will. */
static void go_on(struct server *server)
{
    struct session *session = server->output.session;
    if (server->awaited == AWAITS_EVENTS &&
        (server->has_ended || session_has_events_until(session, server->started_at))) {
        window_forget(&server->flight.retention->window, session_time(session));
        server->is_sampling = true;
        server->awaited = AWAITS_NOTHING;
        call_answer(&server->call, 0, 0, (struct span){ 0 });
    } else if (server->awaited == AWAITS_EXCERPT && (server->has_ended || server->result)) {
        server->awaited = AWAITS_NOTHING;
        if (server->call.request.kind != HELPER_STOP)
            send_result(server, &server->call);
    }
}

static struct error *update(struct session_output *output)
{
    struct server *server = (struct server *)output;
    server->has_ended |= owner_has_called_exec(server) ||
                         (!server->awaited && helper_owner_has_ended(server->helper));
    flight_update(&server->flight);
    go_on(server);
    if (!server->has_ended && !server->awaited && helper_take_call(server->helper, &server->call))
        serve(server);
    bool has_lingered = !server->is_sampling && !server->awaited &&
                        session_time(output->session) > server->stopped_at + LINGER_TIME;
    output->is_done = server->has_ended || has_lingered || server->awaited == AWAITS_NEW_SESSION;
    return NULL;
}

static void watch(struct session_output *output, struct wakeups *wakeups)
{
    const struct server *server = (struct server *)output;
    if (server->awaited) {
        wakeups_by(wakeups, clock_now() + HELPER_HURRIED_WAIT);
    } else {
        wakeups_add(wakeups, server->helper->owner_fd);
        helper_watch_calls(server->helper, wakeups);
    }
}

static void hear(struct session_output *output, enum interrupt interrupt)
{
    ((struct server *)output)->has_ended |= interrupt == INTERRUPT_END;
}

static void run_session(struct server *server)
{
    struct session_output *output = &server->output;
    error_destroy(loop_run_into(output, output->session, &server->helper->interrupts));
    server->has_ended |= !output->is_done;
    output->is_done = false;
    go_on(server);
    flight_deinit(&server->flight);
    session_destroy(TAKE(output->session));
    malloc_trim(0);
}

void serve_self(struct helper *helper)
{
    static const struct session_output_ops ops = { .update = update, .watch = watch, .hear = hear };
    (void)!chdir("/");
    helper->interrupts.passes_user_signals = true;
    struct server server = { .output.ops = &ops, .helper = helper };
    while (!server.has_ended &&
           (server.awaited == AWAITS_NEW_SESSION || helper_await_call(helper, &server.call))) {
        serve(&server);
        if (server.output.session)
            run_session(&server);
    }
    profile_destroy(server.result);
}
