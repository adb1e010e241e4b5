#include "session/helper/descendants.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/path.h"
#include "profile/file/writer.h"
#include "profile/source_files.h"
#include "record/threads/command_line.h"
#include "session/loop.h"

/** A process that is gone this soon after it had its file written needs no other. */
#define EXIT_TIME NS_PER_SECOND
#define MAX_STRANGERS 256

struct member {
    /** Its last file, unless that was a dump on a signal. */
    struct file_stamp replaceable;
    /** When it last said that it was about to end; else 0. */
    uint64_t left_at;
    /** As last seen. */
    struct command_line command;
};

/** A call, or what we do on our own as if there had been one. */
struct errand {
    struct call call;
    uint64_t time;
    bool is_last;
};

struct server {
    struct session_output output;
    struct helper *helper;
    char *folder;
    struct flight flight;
    /** struct member by pid. */
    struct map members;
    /** Callers whose forks have yet to reach us, if they are descendants at all. */
    VECTOR(struct errand) strangers;
};

static struct member *member_of(struct server *server, pid_t pid)
{
    struct member *member = map_get(&server->members, (uint64_t)pid);
    if (!member)
        map_put(&server->members, (uint64_t)pid, member = xcalloc(1, sizeof *member));
    return member;
}

static void member_destroy(struct member *member)
{
    command_line_deinit(&member->command);
    free(member);
}

/** Another file may hold the stall of the day, or the crash of a process with the same pid. */
static struct error *save(const struct profile *profile, const char *path, struct member *member,
                          bool is_dump)
{
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    struct error *error;
    if ((error = profile_writer_create(path, &writer)) ||
        (error = profile_writer_flush(writer, profile)))
        return error;
    struct output *output = profile_writer_output(writer);
    output->earlier = member->replaceable;
    if (!(error = output_commit_as_newest(output)))
        member->replaceable = is_dump ? (struct file_stamp){ 0 } : shelf_stamp(output->fd, "");
    return error;
}

static struct error *write_file(struct server *server, const struct errand *errand,
                                struct profile *profile)
{
    struct member *member = member_of(server, errand->call.pid);
    note_command_line(profile, &member->command);
    int signal = (int)errand->call.request.signal;
    if (signal)
        profile_mark(profile, "sps:crash", strsignal(signal), profile->facts.wall_ns,
                     profile->facts.wall_ns);
    profile_checksum_sources(profile);

    SCOPED(free_guard)
    char *path = xasprintf("%s/profile_%d.sps", server->folder, errand->call.pid);
    struct error *error = save(profile, path, member, errand->call.request.kind == HELPER_DUMP);
    return error ? error_advise(error, "Check the folder in SPS_PROFILE.") : NULL;
}

static void take_excerpt(void *context, const struct excerpt_request *request,
                         struct profile *profile)
{
    struct server *server = context;
    SCOPED(free_guard) struct errand *errand = request->purpose;
    call_finish(&errand->call, write_file(server, errand, profile));
    profile_destroy(profile);
    if (errand->is_last)
        member_destroy(map_remove(&server->members, request->pid));
}

static void ask_for_file(struct server *server, struct errand errand)
{
    flight_ask(&server->flight, (struct excerpt_request){ errand.time, (uint32_t)errand.call.pid,
                                                          xmemdup(&errand, sizeof errand) });
}

static struct errand own_errand(uint32_t pid, enum helper_request_kind kind, uint64_t time)
{
    return (struct errand){ .call = { .fd = -1, .pid = (pid_t)pid, .request.kind = kind },
                            .time = time };
}

static bool has_request_for(const struct server *server, uint32_t pid)
{
    vector_for_each (request, &server->flight.requests)
        if (request->pid == pid)
            return true;
    return false;
}

static void on_process_end(struct server *server, uint32_t pid)
{
    struct member *member = member_of(server, (pid_t)pid);
    uint64_t now = session_profile(server->output.session)->facts.wall_ns;
    if (member->left_at && now < member->left_at + EXIT_TIME && !has_request_for(server, pid)) {
        member_destroy(map_remove(&server->members, pid));
        return;
    }
    // After the last call that it made, so that this request is served last.
    struct errand errand = own_errand(pid, HELPER_EXIT, session_time(server->output.session));
    errand.is_last = true;
    ask_for_file(server, errand);
}

/** Call it before the flight recorder empties the log of threads. */
static void follow_processes(struct server *server)
{
    const struct profile *profile = session_profile(server->output.session);
    SCOPED(map_deinit) struct map seen = { 0 };
    vector_for_each (id, &profile->outbox.changed_threads) {
        struct profile_thread *thread = &profile->threads.items[*id];
        if (!session_has_process(server->output.session, thread->pid))
            map_put(&seen, thread->pid, thread);
        else if (thread->tid == thread->pid && !thread->end)
            command_line_deinit(&member_of(server, (pid_t)thread->pid)->command);
    }
    // We hear of an exec before it has set the arguments, so this may take several tries.
    map_for_each (entry, &server->members) {
        struct member *member = entry->value;
        if (!member->command.count)
            command_line_read(&member->command, (pid_t)entry->key, 4 * KIB);
    }
    map_for_each (entry, &seen)
        on_process_end(server, (uint32_t)entry->key);
}

static void ask_for_all_files(struct server *server, enum helper_request_kind kind)
{
    map_for_each (entry, &server->members)
        if (!has_request_for(server, (uint32_t)entry->key) &&
            !((struct member *)entry->value)->left_at)
            ask_for_file(server, own_errand((uint32_t)entry->key, kind,
                                            session_time(server->output.session)));
}

static void serve(struct server *server, struct errand errand)
{
    uint32_t kind = errand.call.request.kind;
    if (kind == HELPER_EXIT)
        member_of(server, errand.call.pid)->left_at = errand.time;
    if (kind == HELPER_EXIT || kind == HELPER_DUMP)
        ask_for_file(server, errand);
    else
        call_answer(&errand.call, kind == HELPER_JOIN ? 0 : ENOSYS, 0, (struct span){ 0 });
}

static void take_calls(struct server *server)
{
    struct errand errand = { 0 };
    while (server->strangers.count < MAX_STRANGERS &&
           helper_take_call(server->helper, &errand.call)) {
        errand.time = session_time(server->output.session);
        vector_push(&server->strangers, errand);
        if (!session_has_process(server->output.session, (uint32_t)errand.call.pid))
            session_prepare_excerpt(server->output.session, errand.time);
    }
    size_t kept = 0;
    vector_for_each (stranger, &server->strangers) {
        if (session_has_process(server->output.session, (uint32_t)stranger->call.pid))
            serve(server, *stranger);
        else if (session_has_events_until(server->output.session, stranger->time))
            call_answer(&stranger->call, ESRCH, 0, (struct span){ 0 });
        else
            server->strangers.items[kept++] = *stranger;
    }
    server->strangers.count = kept;
}

static struct error *open_folder(struct server *server, const char *folder)
{
    SCOPED(fd_guard) int found = path_open_unplanted(folder);
    if (found < 0 && errno == ENOENT && (mkdir(folder, 0777) == 0 || errno == EEXIST))
        found = path_open_unplanted(folder);
    if (found >= 0 && (server->folder = realpath(folder, NULL)) && !fchdir(found) &&
        !access(".", W_OK))
        return chdir("/") ? error_os(errno, "cannot leave %s", folder) : NULL;
    return error_advise(
        errno == PATH_PLANTED
            ? error_create("SPS_PROFILE: %s leads through another user's link", folder)
            : error_os(errno, "SPS_PROFILE: cannot write into %s", folder),
        "Name a folder that the program may write to. It runs on unprofiled.");
}

static struct error *start(struct server *server, const struct descendants_options *settings,
                           struct call *call)
{
    struct session_options options = {
        .ids = &server->helper->owner, .id_count = 1, .hz = settings->hz, .wall = settings->wall
    };
    struct error *error = open_folder(server, settings->folder);
    if (error)
        return error;
    call->warning = live_rate_warning(options.method, options.event, options.hz);
    if ((error = session_start(&options, &server->output.session, &(int){ 0 })))
        return error;
    flight_init(&server->flight, server->output.session,
                (struct flight_options){
                    .keep = settings->keep, .on_excerpt = take_excerpt, .context = server });
    member_of(server, server->helper->owner);
    return NULL;
}

static struct error *update(struct session_output *output)
{
    struct server *server = (struct server *)output;
    follow_processes(server);
    take_calls(server);
    flight_update(&server->flight);
    return NULL;
}

static void watch(struct session_output *output, struct wakeups *wakeups)
{
    const struct server *server = (struct server *)output;
    helper_watch_calls(server->helper, wakeups);
    if (flight_is_awaited(&server->flight))
        wakeups_by(wakeups, clock_now() + HELPER_HURRIED_WAIT);
}

static void hear(struct session_output *output, enum interrupt interrupt)
{
    if (interrupt == INTERRUPT_DUMP)
        ask_for_all_files((struct server *)output, HELPER_DUMP);
}

static void stop(struct session_output *output)
{
    update(output); // the last step tells which processes have ended
    ask_for_all_files((struct server *)output, HELPER_EXIT);
}

/** No signal ends its wait for names: nobody would see why they are missing. */
static struct error *finish(struct session_output *output, struct error *error)
{
    error = error_first(error, session_finish(output->session));
    flight_finish(&((struct server *)output)->flight);
    return error;
}

/** The owner calls once it has let us ptrace it. */
static bool await_beginning(struct helper *helper, struct call *ret)
{
    while (helper_await_call(helper, ret)) {
        if (ret->pid == helper->owner && ret->request.kind == HELPER_BEGIN)
            return true;
        call_answer(ret, ENOSYS, 0, (struct span){ 0 });
    }
    return false;
}

void serve_descendants(struct helper *helper, const struct descendants_options *options,
                       struct error *refusal)
{
    static const struct session_output_ops ops = {
        .update = update,
        .watch = watch,
        .hear = hear,
        .stop = stop,
        .finish = finish,
    };
    struct server server = { .output.ops = &ops, .helper = helper };
    struct call call;
    if (await_beginning(helper, &call))
        call_finish(&call, refusal ?: start(&server, options, &call));
    else
        error_destroy(refusal);
    if (server.output.session)
        error_destroy(loop_run_into(&server.output, server.output.session, &helper->interrupts));

    map_for_each (entry, &server.members)
        member_destroy(entry->value);
    map_deinit(&server.members);
    vector_deinit(&server.strangers);
    flight_deinit(&server.flight);
    session_destroy(server.output.session);
    free(server.folder);
}
