#include "session/outputs/flight.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/units.h"

/** An excerpt goes out with some names missing, rather than wait longer for a debug file. */
#define NAMES_PATIENCE (10 * NS_PER_SECOND)
/** The end of a period is announced this long before, so that no event overtakes it. */
#define PERIOD_NOTICE (2 * NS_PER_SECOND)
/** What is left after the last whole period joins it, if it is shorter than this. */
#define LONGEST_REMNANT (50 * NS_PER_MS)
/** However tight the limit on memory, this much time is kept. */
#define SHORTEST_WINDOW (100 * NS_PER_MS)

void flight_init(struct flight *flight, struct session *session, struct flight_options options)
{
    options.keep.bytes = options.keep.bytes ?: FLIGHT_DEFAULT_BYTES;
    *flight = (struct flight){ .session = session,
                               .options = options,
                               .window.profile = session_profile(session) };
}

void flight_deinit(struct flight *flight)
{
    window_draft_destroy(flight->draft);
    window_deinit(&flight->window);
    vector_deinit(&flight->requests);
}

void flight_ask(struct flight *flight, struct excerpt_request request)
{
    size_t position = vector_count_up_to(&flight->requests, to, request.to);
    vector_replace(&flight->requests, position, 0, &request, 1);
    session_prepare_excerpt(flight->session, request.to);
}

bool flight_is_awaited(const struct flight *flight)
{
    return flight->requests.count && !flight->options.period_ns;
}

static uint64_t window_start(const struct flight *flight, uint64_t to)
{
    return flight->options.keep.ns ? to - MIN(to, flight->options.keep.ns) : 0;
}

struct profile *flight_excerpt(const struct flight *flight, uint64_t to, uint32_t pid)
{
    uint64_t from = window_start(flight, to);
    struct window_part part = { from, to, pid, .has_open_markers = !flight->options.period_ns };
    size_t closed_markers = flight->window.profile->markers.count;
    if (part.has_open_markers)
        session_add_open_spans(flight->session);
    struct profile *profile = window_cut(&flight->window, part);
    flight->window.profile->markers.count = closed_markers;

    bool is_by_size =
        !flight->options.keep.ns && flight->options.keep.bytes != FLIGHT_DEFAULT_BYTES;
    if (flight->shed_until > from && flight->shed_until >= flight->window.start.time && !is_by_size)
        profile_note(profile, NOTE_RECORDING, 0,
                     "the oldest samples were dropped early, to keep memory within its limit",
                     "Keep less time, or record fewer samples and markers.");
    return profile;
}

struct profile *flight_draft(struct flight *flight, bool *is_new_ret)
{
    *is_new_ret = !flight->draft;
    flight->draft = flight->draft ?: window_draft_create(&flight->window);
    return window_draft_update(flight->draft, &flight->window);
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
        admit_late_markers(&flight->window);
    session_release_samples(flight->session, request.to, request.pid);
    struct profile *profile = flight_excerpt(flight, request.to, request.pid);
    if (is_before_names)
        note_missing_names(profile);
    if (flight->options.period_ns) {
        window_draft_destroy(TAKE(flight->draft));
        window_forget(&flight->window, request.to);
    }
    flight->options.on_excerpt(flight->options.context, &request, profile);
}

static struct excerpt_request take_first_request(struct flight *flight)
{
    struct excerpt_request request = flight->requests.items[0];
    vector_erase(&flight->requests, 0, 1);
    return request;
}

static bool has_samples_until(struct flight *flight, uint64_t to)
{
    struct session *session = flight->session;
    // Nobody waits for a period, so it can wait for what would make it better.
    if (flight->options.period_ns && (!session_has_events_until(session, to + LONGEST_REMNANT) ||
                                      session_holds_samples_before(session, to)))
        return false;
    return session_has_events_until(session, to);
}

static void serve_due_requests(struct flight *flight)
{
    while (flight->requests.count && has_samples_until(flight, flight->requests.items[0].to)) {
        bool is_before_names = !session_await_names(flight->session);
        if (is_before_names &&
            session_time(flight->session) <= flight->requests.items[0].to + NAMES_PATIENCE)
            return;
        serve(flight, take_first_request(flight), is_before_names);
    }
}

static void announce_periods(struct flight *flight)
{
    const struct profile_facts *facts = &flight->window.profile->facts;
    if (!facts->ready)
        return;
    uint64_t *end = &flight->last_period_end;
    *end = *end ?: facts->ready_ns;
    while (*end < session_time(flight->session) + PERIOD_NOTICE)
        flight_ask(flight, (struct excerpt_request){ .to = *end += flight->options.period_ns });
}

static size_t log_bytes(const struct profile *profile)
{
    return profile->samples.count * sizeof *profile->samples.items +
           profile->markers.count * sizeof *profile->markers.items;
}

/** `newest` is the earliest end that an excerpt can still have. */
static void shed(struct flight *flight, uint64_t newest, size_t bytes)
{
    uint64_t length = newest - MIN(newest, flight->window.start.time);
    double share = 0.75 * (double)flight->options.keep.bytes / (double)bytes;
    length = MAX((uint64_t)((double)length * share), SHORTEST_WINDOW);
    flight->shed_until = newest - MIN(newest, length);
    window_forget(&flight->window, flight->shed_until);
}

static void forget_the_oldest(struct flight *flight)
{
    uint64_t now = flight->window.profile->facts.wall_ns;
    uint64_t newest = flight->requests.count ? MIN(flight->requests.items[0].to, now) : now;
    // Forgetting goes through all samples, so it waits for a fair part of them to be too old.
    if (window_start(flight, newest) > flight->window.start.time + flight->options.keep.ns / 16)
        window_forget(&flight->window, window_start(flight, newest));

    size_t logs = log_bytes(flight->window.profile);
    size_t bytes = logs + table_meter_read(&flight->meter, flight->window.profile);
    if (bytes <= flight->options.keep.bytes || now < flight->next_shedding)
        return;
    flight->next_shedding = now + SHORTEST_WINDOW;
    if (!flight->options.period_ns && !flight->is_over_limit)
        shed(flight, newest, bytes);
    else if (!flight->options.period_ns && logs > flight->options.keep.bytes)
        shed(flight, newest, logs); // the tables can't shrink while a name is awaited
    else if (flight->options.period_ns && newest == now && !flight->is_over_limit)
        flight_ask(flight,
                   (struct excerpt_request){ .to = now }); // a period ends early, and loses nothing
    flight->is_over_limit = true;
}

static void compact(struct flight *flight)
{
    window_draft_destroy(TAKE(flight->draft));
    {
        SCOPED(copier_deinit) struct copier copier;
        copier_init(&copier, flight->window.profile);
        copy_logs(&copier, flight->window.start.time);
        session_compact(flight->session, &copier);
    }
    malloc_trim(0);
    flight->meter = (struct table_meter){ 0 };
    flight->is_over_limit = false;
    table_meter_read(&flight->meter, flight->window.profile);
}

static void take_count(struct flight *flight)
{
    uint64_t time;
    int64_t unsampled_ns = session_unsampled_ns(flight->session, &time);
    window_count(&flight->window, time, unsampled_ns);
}

void flight_update(struct flight *flight)
{
    struct profile *profile = flight->window.profile;
    profile->named_frames.count = profile->changed_threads.count = 0;
    take_count(flight);
    if (flight->options.period_ns)
        announce_periods(flight);
    serve_due_requests(flight);
    forget_the_oldest(flight);

    bool request_is_due =
        flight->requests.count && flight->requests.items[0].to <= profile->facts.wall_ns;
    bool has_waste = flight->is_over_limit ||
                     (flight->window.start.time && table_meter_has_grown(&flight->meter, profile));
    if (has_waste && !(request_is_due && flight->is_over_limit && flight->options.period_ns) &&
        session_can_compact(flight->session))
        compact(flight);
}

void flight_finish(struct flight *flight)
{
    take_count(flight);
    uint64_t end = flight->window.profile->facts.wall_ns + 1;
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
