#include "session/push/pusher.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/thread.h"
#include "profile/sharing.h"
#include "session/push/pyroscope.h"

#define FIRST_DELAY (250 * NS_PER_MS)
#define LONGEST_DELAY (60 * NS_PER_SECOND)
enum {
    /** Profiles that the thread has had no CPU time to encode yet. */
    INBOX_LIMIT = 64,
    /** A server that fails this often in a row at the end is given up on. */
    LAST_TRIES = 4,
    /** After this many unclear answers, a profile no longer holds up those behind it. */
    TRIES_IN_ORDER = 10,
};

struct waiting {
    struct parcel parcel;
    /** Those before it are stored. */
    size_t next_body;
    unsigned unclear_answers;
};

struct trouble {
    enum verdict verdict;
    long status;
};

struct inbox {
    VECTOR_FIELDS(struct profile *);
};

struct pusher {
    struct push_options options;
    pthread_t thread;
    bool is_running;
    int wake_fd;

    pthread_mutex_t mutex;
    struct inbox inbox;
    uint64_t overflows;
    /** 0 until the end. */
    uint64_t asked_deadline;

    // The thread's own.
    struct http *http;
    uint64_t deadline;
    /** The oldest first. */
    VECTOR(struct waiting) spool;
    size_t spool_bytes;
    /** The index of the one that is being sent, or is to be next. Past the last comes the first. */
    size_t turn;
    bool is_posting;
    /** In a row. */
    unsigned failures;
    uint64_t next_try;
    /** What was last warned of. */
    struct trouble trouble;
    bool has_crowded;
    struct push_counts counts;
};

static void settle(struct pusher *pusher, size_t index, enum push_fate fate)
{
    pusher->counts.by_fate[fate]++;
    pusher->spool_bytes -= pusher->spool.items[index].parcel.size;
    parcel_deinit(&pusher->spool.items[index].parcel);
    vector_erase(&pusher->spool, index, 1);
    if (index < pusher->turn)
        pusher->turn--;
}

/** Spares the newest, and one that is on its way. */
static void make_room(struct pusher *pusher)
{
    while (pusher->spool_bytes > pusher->options.spool_bytes) {
        size_t oldest = pusher->is_posting && pusher->turn == 0;
        if (oldest + 1 >= pusher->spool.count)
            return;
        settle(pusher, oldest, PUSH_CROWDED_OUT);
        if (!pusher->has_crowded)
            pusher->options.warn(
                error_advise(error_create("the spool is full: its oldest periods are dropped"),
                             "--spool sets its size."));
        pusher->has_crowded = true;
    }
}

static struct inbox take_inbox(struct pusher *pusher)
{
    eventfd_read(pusher->wake_fd, &(eventfd_t){ 0 });
    LOCK_SCOPE(&pusher->mutex);
    if (pusher->asked_deadline && !pusher->deadline) {
        pusher->deadline = pusher->asked_deadline;
        pusher->next_try = pusher->failures = 0;
    }
    struct inbox inbox = pusher->inbox;
    pusher->inbox = (struct inbox){ 0 };
    return inbox;
}

static void fill_spool(struct pusher *pusher)
{
    SCOPED(vector_guard) struct inbox inbox = take_inbox(pusher);
    vector_for_each (profile, &inbox) {
        struct parcel parcel;
        profile_prepare_to_share(*profile, pusher->options.with_arguments);
        parcel_init(&parcel, *profile);
        profile_destroy(*profile);
        vector_push(&pusher->spool, { .parcel = parcel });
        pusher->spool_bytes += parcel.size;
        make_room(pusher);
    }
}

static void warn(struct pusher *pusher, const struct http_answer *answer, enum verdict verdict)
{
    if (verdict == pusher->trouble.verdict && answer->status == pusher->trouble.status)
        return;
    pusher->trouble = (struct trouble){ verdict, answer->status };
    bool is_denied = answer->status == 401 || answer->status == 403;
    // A proxy's complaint about a header may well quote it, encoded or in part.
    const struct credentials *credentials = pusher->options.credentials;
    bool is_secret = answer->status && (credentials->password || credentials->token);
    int length = is_secret ? 0 : (int)strcspn(answer->text, "\r\n");
    struct error *error =
        answer->status
            ? error_create("%s answers with status %ld%s%.*s", pusher->options.url, answer->status,
                           length ? ": " : "", length, answer->text)
            : error_create("cannot push to %s: %.*s", pusher->options.url, length, answer->text);
    const char *advice = verdict != VERDICT_REFUSED ? "sps goes on, and will try again."
                         : is_denied
                             ? "Such periods are dropped: check the credentials and the tenant."
                             : "Such periods are dropped.";
    pusher->options.warn(error_advise(error, "%s", advice));
}

/** It doubles up to a period. Part of it is random, so that a fleet doesn't come back all at once.
 */
static uint64_t retry_delay(const struct pusher *pusher, const struct http_answer *answer)
{
    uint64_t longest = MIN(MAX(pusher->options.period_ns, NS_PER_SECOND), LONGEST_DELAY);
    uint64_t delay = MIN(FIRST_DELAY << MIN(pusher->failures, 16), longest);
    delay -= hash_u64(clock_now()) % (delay / 2);
    return MAX(delay, MIN(answer->retry_after_ns, LONGEST_DELAY));
}

/** Whether the next try is better spent on another profile. */
static bool gives_way(const struct pusher *pusher, const struct waiting *waiting)
{
    return waiting->unclear_answers >= TRIES_IN_ORDER ||
           (pusher->deadline && pusher->failures == LAST_TRIES - 1);
}

static void take_answer(struct pusher *pusher, const struct http_answer *answer)
{
    pusher->is_posting = false;
    struct waiting *waiting = &pusher->spool.items[pusher->turn];
    enum verdict verdict = pyroscope_verdict(answer);
    bool is_told = verdict == VERDICT_UNCLEAR && waiting->unclear_answers++;
    if (verdict != VERDICT_STORED && !is_told)
        warn(pusher, answer, verdict);
    if (verdict == VERDICT_LATER || verdict == VERDICT_UNCLEAR) {
        pusher->next_try = clock_now() + retry_delay(pusher, answer);
        pusher->failures++;
        if (verdict == VERDICT_UNCLEAR && gives_way(pusher, waiting))
            pusher->turn++;
        return;
    }
    pusher->failures = 0;
    if (verdict == VERDICT_REFUSED) {
        settle(pusher, pusher->turn, PUSH_REFUSED);
    } else if (++waiting->next_body == waiting->parcel.bodies.count) {
        settle(pusher, pusher->turn, PUSH_SENT);
        pusher->trouble.verdict = VERDICT_STORED;
        pusher->has_crowded &= pusher->spool.count > 0;
    }
}

static void post_if_due(struct pusher *pusher)
{
    if (pusher->is_posting || clock_now() < pusher->next_try)
        return;
    while (pusher->spool.count && parcel_is_too_old(&pusher->spool.items->parcel))
        settle(pusher, 0, PUSH_TOO_OLD);
    if (pusher->turn == pusher->spool.count)
        pusher->turn = 0;
    pusher->is_posting = pusher->spool.count;
    if (!pusher->is_posting)
        return;
    const struct waiting *waiting = &pusher->spool.items[pusher->turn];
    pyroscope_post(pusher->http, pusher->options.series, &waiting->parcel, waiting->next_body,
                   pusher->options.period_ns < NS_PER_SECOND);
}

static void wait_for_news(struct pusher *pusher)
{
    uint64_t now = clock_now(), until = pusher->deadline ?: now + LONGEST_DELAY;
    if (pusher->spool.count && !pusher->is_posting)
        until = MIN(until, pusher->next_try);
    int ms = until > now ? (int)MIN((until - now) / NS_PER_MS + 1, INT32_MAX) : 0;
    struct http_answer answer;
    if (!pusher->is_posting)
        poll(&(struct pollfd){ .fd = pusher->wake_fd, .events = POLLIN }, 1, ms);
    else if (http_continue(pusher->http, pusher->wake_fd, ms, &answer))
        take_answer(pusher, &answer);
}

static bool is_over(const struct pusher *pusher)
{
    return pusher->deadline && (!pusher->spool.count || pusher->failures >= LAST_TRIES ||
                                MAX(clock_now(), pusher->next_try) >= pusher->deadline);
}

static void *run(void *argument)
{
    struct pusher *pusher = argument;
    for (;;) {
        fill_spool(pusher);
        post_if_due(pusher);
        if (is_over(pusher))
            break;
        wait_for_news(pusher);
    }
    http_destroy(TAKE(pusher->http));
    while (pusher->spool.count)
        settle(pusher, pusher->spool.count - 1, PUSH_UNSENT);
    return NULL;
}

struct error *pusher_create(const struct push_options *options, struct pusher **ret)
{
    struct pusher *pusher =
        xmemdup(&(struct pusher){ .options = *options, .mutex = PTHREAD_MUTEX_INITIALIZER },
                sizeof *pusher);
    pusher->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct error *error = pusher->wake_fd < 0 ? error_os(errno, "cannot create an eventfd") : NULL;
    if (error || (error = http_create(options->url, options->credentials, &pusher->http)) ||
        (error = thread_start("sps-push", run, pusher, &pusher->thread))) {
        pusher_destroy(pusher);
        return error;
    }
    pusher->is_running = true;
    *ret = pusher;
    return NULL;
}

void pusher_destroy(struct pusher *pusher)
{
    if (!pusher)
        return;
    if (pusher->is_running)
        pusher_finish(pusher, 0);
    http_destroy(pusher->http);
    fd_guard(&pusher->wake_fd);
    vector_deinit(&pusher->spool);
    free(pusher);
}

void pusher_add(struct pusher *pusher, struct profile *profile)
{
    LOCK_SCOPE(&pusher->mutex);
    if (pusher->inbox.count < INBOX_LIMIT) {
        vector_push(&pusher->inbox, profile);
    } else {
        pusher->overflows++;
        profile_destroy(profile);
    }
    eventfd_write(pusher->wake_fd, 1);
}

struct push_counts pusher_finish(struct pusher *pusher, uint64_t patience_ns)
{
    pthread_mutex_lock(&pusher->mutex);
    pusher->asked_deadline = clock_now() + patience_ns;
    pthread_mutex_unlock(&pusher->mutex);
    eventfd_write(pusher->wake_fd, 1);
    pthread_join(pusher->thread, NULL);
    pusher->is_running = false;
    pusher->counts.by_fate[PUSH_CROWDED_OUT] += pusher->overflows;
    return pusher->counts;
}
