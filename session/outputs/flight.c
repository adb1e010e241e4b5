#include "session/outputs/flight.h"

#include "base/clock.h"
#include "base/units.h"

/** An excerpt goes out with some names missing, rather than wait longer for a debug file. */
#define NAMES_PATIENCE (10 * NS_PER_SECOND)
/** The end of a period is announced this long before, so that no event overtakes it. */
#define PERIOD_NOTICE (2 * NS_PER_SECOND)
/** What is left after the last whole period joins it, if it is shorter than this. */
#define LONGEST_REMNANT (50 * NS_PER_MS)

static bool request_is_due(const struct flight *flight)
{
    return flight->requests.count &&
           flight->requests.items[0].to <= session_profile(flight->session)->facts.wall_ns;
}

/** A period that has grown too large has to go out first, or there is nothing to free. */
static bool allows_compaction(void *self, bool is_urgent)
{
    (void)is_urgent;
    const struct flight *flight = self;
    return !flight->options.period_ns || !flight->retention->is_over_limit ||
           (flight->has_ended_early && !request_is_due(flight));
}

static void follow(void *self, const struct renumbering *renumbering)
{
    (void)renumbering;
    struct flight *flight = self;
    excerpt_draft_destroy(TAKE(flight->draft));
    flight->has_ended_early = false;
}

void flight_init(struct flight *flight, struct session *session, struct flight_options options)
{
    static const struct id_holder_ops ops = { .allows_compaction = allows_compaction,
                                              .follow = follow };
    options.keep.bytes = options.keep.bytes ?: FLIGHT_DEFAULT_BYTES;
    struct retention_policy policy = { options.keep.ns, options.keep.bytes,
                                       .loses_nothing = options.period_ns };
    *flight = (struct flight){ session, options, .retention = session_retain(session, policy) };
    retention_add_holder(flight->retention, &ops, flight);
}

void flight_deinit(struct flight *flight)
{
    excerpt_draft_destroy(flight->draft);
    vector_deinit(&flight->requests);
}

void flight_ask(struct flight *flight, struct excerpt_request request)
{
    size_t position = vector_count_up_to(&flight->requests, to, request.to);
    vector_replace(&flight->requests, position, 0, &request, 1);
    flight->retention->awaited_end = flight->requests.items[0].to;
    session_prepare_excerpt(flight->session, request.to);
}

bool flight_is_awaited(const struct flight *flight)
{
    return flight->requests.count && !flight->options.period_ns;
}

struct profile *flight_excerpt(const struct flight *flight, uint64_t to, uint32_t pid)
{
    uint64_t from = retention_start(flight->retention, to);
    struct excerpt_part part = { from, to, pid, .has_open_markers = !flight->options.period_ns };
    size_t closed_markers = session_profile(flight->session)->markers.count;
    if (part.has_open_markers)
        session_add_open_spans(flight->session);
    struct profile *profile = excerpt_create(&flight->retention->window, part);
    session_profile(flight->session)->markers.count = closed_markers;

    bool is_by_size =
        !flight->options.keep.ns && flight->options.keep.bytes != FLIGHT_DEFAULT_BYTES;
    if (flight->retention->shed_until > from &&
        flight->retention->shed_until >= flight->retention->window.start.time && !is_by_size)
        profile_note(profile, NOTE_RECORDING, 0,
                     "the oldest samples were dropped early, to keep memory within its limit",
                     "Keep less time, or record fewer samples and markers.");
    return profile;
}

struct profile *flight_draft(struct flight *flight, bool *is_new_ret)
{
    *is_new_ret = !flight->draft;
    flight->draft = flight->draft ?: excerpt_draft_create(&flight->retention->window);
    return excerpt_draft_update(flight->draft, &flight->retention->window);
}

/** A program may tell of a marker only after its period has gone out. It joins the next. */
static void admit_late_markers(struct window *window)
{
    vector_for_each (marker, &window->profile->markers)
        if (window->start.time && marker->end <= window->start.time)
            marker->start = marker->end = window->start.time + 1;
}

static void note_missing_names(struct profile *profile)
{
    vector_for_each (frame, &profile->frames) {
        if (frame->module && !frame->named) {
            profile_note(profile, NOTE_RECORDING, 0,
                         "some names are missing: sps was still reading them when this was due",
                         "Add them with: sps symbolize FILE");
            return;
        }
    }
}

static void serve(struct flight *flight, struct excerpt_request request, bool is_before_names)
{
    if (flight->options.period_ns)
        admit_late_markers(&flight->retention->window);
    struct profile *profile = flight_excerpt(flight, request.to, request.pid);
    if (is_before_names)
        note_missing_names(profile);
    if (flight->options.period_ns) {
        excerpt_draft_destroy(TAKE(flight->draft));
        window_forget(&flight->retention->window, request.to);
    }
    flight->options.on_excerpt(flight->options.context, &request, profile);
}

static struct excerpt_request take_first_request(struct flight *flight)
{
    struct excerpt_request request = flight->requests.items[0];
    vector_erase(&flight->requests, 0, 1);
    return request;
}

/** Nobody waits for a period, so it can wait for what would make it better. */
static uint64_t time_to_serve(const struct flight *flight)
{
    return flight->requests.items[0].to + (flight->options.period_ns ? LONGEST_REMNANT : 0);
}

void flight_watch(const struct flight *flight, struct wakeups *wakeups)
{
    if (!flight->requests.count || session_source(flight->session)->urgency != URGENCY_LEAST)
        return;
    // A source that dozes would be late.
    uint64_t due = time_to_serve(flight), now = session_time(flight->session);
    if (due > now)
        wakeups_by(wakeups, clock_now() + (due - now));
    else
        session_catch_up(flight->session, due);
}

static void serve_due_requests(struct flight *flight)
{
    while (flight->requests.count &&
           session_has_events_until(flight->session, time_to_serve(flight))) {
        bool is_before_names = !session_await_names(flight->session);
        if (is_before_names &&
            session_time(flight->session) <= flight->requests.items[0].to + NAMES_PATIENCE)
            return;
        serve(flight, take_first_request(flight), is_before_names);
    }
}

static void announce_periods(struct flight *flight)
{
    const struct profile_facts *facts = &session_profile(flight->session)->facts;
    if (!facts->ready)
        return;
    uint64_t *end = &flight->last_period_end;
    *end = *end ?: facts->ready_ns;
    while (*end < session_time(flight->session) + PERIOD_NOTICE)
        flight_ask(flight, (struct excerpt_request){ .to = *end += flight->options.period_ns });
}

/** That loses nothing. One that is due anyway will do. */
static void end_period_early(struct flight *flight)
{
    uint64_t now = session_profile(flight->session)->facts.wall_ns;
    if (!request_is_due(flight))
        flight_ask(flight, (struct excerpt_request){ .to = now });
    flight->has_ended_early = true;
}

static void take_count(struct flight *flight)
{
    uint64_t time;
    int64_t unsampled_ns = session_unsampled_ns(flight->session, &time);
    window_count(&flight->retention->window, time, unsampled_ns);
}

void flight_update(struct flight *flight)
{
    struct profile *profile = session_profile(flight->session);
    outbox_clear(&profile->outbox);
    take_count(flight);
    if (flight->options.period_ns)
        announce_periods(flight);
    if (flight->options.period_ns && flight->retention->is_over_limit && !flight->has_ended_early)
        end_period_early(flight);
    serve_due_requests(flight);
    flight->retention->awaited_end =
        flight->requests.count ? flight->requests.items[0].to : UINT64_MAX;
}

void flight_finish(struct flight *flight)
{
    take_count(flight);
    uint64_t end = session_profile(flight->session)->facts.wall_ns + 1;
    bool has_periods = flight->options.period_ns;
    while (flight->requests.count) {
        struct excerpt_request request = take_first_request(flight);
        request.to = MIN(request.to, end);
        if (!has_periods || request.to + LONGEST_REMNANT < end)
            serve(flight, request, false);
    }
    if (has_periods)
        serve(flight, (struct excerpt_request){ .to = end }, false);
}

struct error *keep_parse(const char *text, struct keep *ret)
{
    struct keep keep = { 0 };
    bool is_mebibytes = strchr(text, 'M') && parse_size(text, &keep.bytes);
    if ((!is_mebibytes && !parse_duration(text, &keep.ns) && !parse_size(text, &keep.bytes)) ||
        (!keep.ns && !keep.bytes))
        return error_advise(error_create("'%s' is neither a duration nor a size above 0", text),
                            "Write it like 30s, 5m or 64M.");
    *ret = keep;
    return NULL;
}
