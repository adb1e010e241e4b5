// The helper of a program that profiles itself. It serves one request at a time.
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "cli/helper/helper.h"
#include "libsps/sps.h"
#include "profile/file/writer.h"
#include "profile/sources.h"
#include "report/report.h"
#include "session/helper/own_frames.h"
#include "session/outputs/flight.h"

/** After a stop, the session waits this long for another start, which is then cheap. */
#define LINGER_TIME NS_PER_SECOND
#define KNOWN_FLAGS (SPS_WALL | SPS_NO_INLINE)

struct server {
    struct helper *helper;
    /** NULL when there is none. */
    struct session *session;
    struct flight flight;
    /** What it was started with. */
    struct helper_request options;
    bool is_sampling;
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

static void end_session(struct server *server)
{
    flight_deinit(&server->flight);
    session_destroy(TAKE(server->session));
    malloc_trim(0);
}

/** After an exec, the program knows nothing of us. */
static bool owner_has_called_exec(const struct server *server)
{
    const struct profile *profile = session_profile(server->session);
    vector_for_each (id, &profile->outbox.changed_threads) {
        const struct profile_thread *thread = &profile->threads.items[*id];
        if (thread->tid == (uint32_t)server->helper->owner &&
            thread->start > profile->facts.ready_ns)
            return true;
    }
    return false;
}

static void step(struct server *server)
{
    SCOPED(error_guard) struct error *error = session_step(server->session);
    server->has_ended |= error || session_is_over(server->session) || owner_has_called_exec(server);
    flight_update(&server->flight);
    retention_step(server->flight.retention);
}

static void wait_and_step(struct server *server)
{
    poll(&(struct pollfd){ session_fd(server->session), POLLIN, 0 }, 1, 1);
    step(server);
}

static void excerpt_now(struct server *server, uint64_t to)
{
    profile_destroy(TAKE(server->result));
    flight_ask(&server->flight,
               (struct excerpt_request){ .to = to, .pid = (uint32_t)server->helper->owner });
    while (!server->result && !server->has_ended)
        wait_and_step(server);
}

static uint64_t features_of(const struct source *source)
{
    bool is_perf = strcmp(source->name, "perf") == 0;
    return SPS_FEATURE_SAMPLING | (is_perf ? SPS_FEATURE_PERF_EVENTS : 0) |
           (is_perf && source->samples_kernel ? SPS_FEATURE_KERNEL_STACKS : 0);
}

static uint64_t find_features(const struct server *server)
{
    if (server->session)
        return features_of(session_source(server->session));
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
    struct error *error = session_start(&options, &server->session, &(int){ 0 });
    if (error)
        return error->number ?: find_features(server) ? EINVAL : EPERM;
    flight_init(&server->flight, server->session,
                (struct flight_options){ .keep = { request->keep_ns, request->keep_bytes },
                                         .on_excerpt = take_excerpt,
                                         .context = server });
    server->options = *request;
    return 0;
}

static int start(struct server *server, const struct helper_request *request)
{
    if (server->is_sampling)
        return EALREADY;
    if (request->flags & ~KNOWN_FLAGS)
        return EINVAL;
    if (server->session && memcmp(request, &server->options, sizeof *request) != 0)
        end_session(server);
    int number = server->session ? 0 : open_session(server, request);
    if (number)
        return number;

    session_set_idle(server->session, false);
    session_set_paused(server->session, false);
    uint64_t now = session_time(server->session);
    session_prepare_excerpt(server->session, now);
    while (!session_has_events_until(server->session, now) && !server->has_ended)
        wait_and_step(server);
    window_forget(&server->flight.retention->window, session_time(server->session));
    server->is_sampling = true;
    return 0;
}

static void stop(struct server *server, struct call *call)
{
    if (!server->is_sampling) {
        call_answer(call, EINVAL, 0, (struct span){ 0 });
        return;
    }
    server->stopped_at = session_time(server->session);
    server->is_sampling = false;
    session_set_idle(server->session, true);
    call_answer(call, 0, 0, (struct span){ 0 });
    excerpt_now(server, server->stopped_at);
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
    if (server->is_sampling)
        excerpt_now(server, session_time(server->session));
    if (!server->result)
        call_answer(call, ENODATA, 0, (struct span){ 0 });
    else if (call->request.kind == HELPER_PROFILE)
        send_profile(server->result, call);
    else if (call->request.kind == HELPER_FOLDED)
        send_folded(server->result, call);
    else
        call_answer(call, 0, server->result->samples.count, (struct span){ 0 });
}

static void serve(struct server *server, struct call *call)
{
    int number = 0;
    uint64_t value = 0;
    switch (call->pid == server->helper->owner ? call->request.kind : UINT32_MAX) {
    case HELPER_START:
        number = start(server, &call->request);
        break;
    case HELPER_STOP:
        stop(server, call);
        return;
    case HELPER_COUNT:
    case HELPER_PROFILE:
    case HELPER_FOLDED:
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
    call_answer(call, number, value, (struct span){ 0 });
}

void serve_self(struct helper *helper)
{
    (void)!chdir("/");
    struct server server = { .helper = helper };
    while (!server.has_ended) {
        helper_wait(helper, server.session, false);
        if (helper_owner_has_ended(helper) || interrupts_take(&helper->interrupts) == INTERRUPT_END)
            break;
        if (server.session)
            step(&server);
        struct call call;
        if (!server.has_ended && helper_take_call(helper, &call))
            serve(&server, &call);
        if (server.session && !server.is_sampling &&
            session_time(server.session) > server.stopped_at + LINGER_TIME)
            end_session(&server);
    }
    end_session(&server);
    profile_destroy(server.result);
}
