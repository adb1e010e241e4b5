#include "cli/moments.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define HALF_A_DAY ((int64_t)NS_PER_SECOND * 12 * 60 * 60)

/** Returns what follows it. */
static const char *skip_fraction(const char *text, uint64_t *ns_ret)
{
    if (*text != '.')
        return text;
    for (uint64_t unit = NS_PER_SECOND / 10; *++text >= '0' && *text <= '9'; unit /= 10)
        *ns_ret += unit * (uint64_t)(*text - '0');
    return text;
}

static bool parse_clock(const char *text, struct moment *ret)
{
    struct tm date = { 0 };
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    *ret = (struct moment){ .kind = rest ? MOMENT_DATED : MOMENT_TIME_OF_DAY, .clock = date };
    if (rest && !*rest)
        return true;
    rest = strptime(rest ? rest + (*rest == 'T') : text, "%H:%M", &ret->clock);
    if (rest && *rest == ':' && (rest = strptime(rest, ":%S", &ret->clock)))
        rest = skip_fraction(rest, &ret->ns);
    ret->has_zone = rest && *rest;
    if (ret->has_zone)
        rest = strptime(rest, "%z", &ret->clock);
    return rest && !*rest;
}

static bool parse_moment(const char *text, struct moment *ret)
{
    *ret = (struct moment){ .kind = *text ? MOMENT_ELAPSED : MOMENT_OPEN };
    return !*text || parse_duration(text, &ret->ns) || parse_clock(text, ret);
}

static struct error *refuse_order(void)
{
    return error_advise(error_create("the time range does not end after it starts"),
                        "Put the earlier time first. A bare number is seconds.");
}

struct error *option_moments(void *field, const char *text)
{
    struct moments *moments = field;
    const char *dots = strstr(text, "..");
    SCOPED(free_guard) char *from = xstrndup(text, dots ? (size_t)(dots - text) : 0);
    const char *to = dots ? dots + 2 : "";
    if ((!*from && !*to) || !parse_moment(from, &moments->from) || !parse_moment(to, &moments->to))
        return error_advise(error_create("'%s' is not a time range", text),
                            "Write it like 1s..2.5s, 500ms.. or ..2s, from the recording's start; "
                            "or like 14:05..14:05:30, by the clock.");
    bool is_backwards = moments->from.kind <= MOMENT_ELAPSED &&
                        moments->to.kind == MOMENT_ELAPSED && moments->to.ns <= moments->from.ns;
    return is_backwards ? refuse_order() : NULL;
}

/** In the profile's time. A time of day is taken `days` after the day on which the profile began.
 */
static int64_t place_on_day(const struct moment *moment, uint64_t start_unix_ns, int days)
{
    struct tm clock = moment->clock;
    time_t start = (time_t)(start_unix_ns / NS_PER_SECOND), zone = clock.tm_gmtoff;
    if (moment->kind == MOMENT_TIME_OF_DAY) {
        struct tm day;
        if (moment->has_zone)
            gmtime_r(&(time_t){ start + zone }, &day);
        else
            localtime_r(&start, &day);
        clock.tm_year = day.tm_year;
        clock.tm_mon = day.tm_mon;
        clock.tm_mday = day.tm_mday + days;
    }
    clock.tm_isdst = -1;
    int64_t seconds = (moment->has_zone ? timegm(&clock) - zone : mktime(&clock)) - start;
    seconds = MIN(MAX(seconds, INT32_MIN), INT32_MAX);
    return seconds * (int64_t)NS_PER_SECOND + (int64_t)moment->ns -
           (int64_t)(start_unix_ns % NS_PER_SECOND);
}

/** How far `time` is from the recording. */
static int64_t distance(int64_t time, const struct profile_facts *facts)
{
    return time < 0 ? -time : time - MIN(time, (int64_t)facts->wall_ns);
}

/** A time of day is on the day that puts it nearest to the recording, and else on the earliest. */
static int64_t place(const struct moment *moment, const struct profile_facts *facts)
{
    if (moment->kind <= MOMENT_ELAPSED)
        return (int64_t)MIN(moment->ns, INT64_MAX);
    int64_t best = place_on_day(moment, facts->start_unix_ns, -1);
    for (int days = 0; days <= 1; days++) {
        int64_t time = place_on_day(moment, facts->start_unix_ns, days);
        best = distance(time, facts) < distance(best, facts) ? time : best;
    }
    return best;
}

/** After a start by the clock, a time of day is on the same day, or soon after its midnight. */
static int64_t place_end(const struct moments *moments, const struct profile_facts *facts,
                         int64_t from)
{
    if (moments->from.kind <= MOMENT_ELAPSED || moments->to.kind != MOMENT_TIME_OF_DAY)
        return place(&moments->to, facts);
    uint64_t from_unix_ns = facts->start_unix_ns + (uint64_t)from;
    int64_t length = place_on_day(&moments->to, from_unix_ns, 0);
    return from + (length > -HALF_A_DAY ? length : place_on_day(&moments->to, from_unix_ns, 1));
}

static struct short_text format_clock(uint64_t unix_ns)
{
    struct short_text text = { "" };
    struct tm local;
    if (localtime_r(&(time_t){ (time_t)(unix_ns / NS_PER_SECOND) }, &local))
        strftime(text.text, sizeof text.text, "%F %T", &local);
    return text;
}

struct error *moments_place(const struct moments *moments, const struct profile_facts *facts,
                            struct time_range *ret)
{
    bool is_by_clock = moments_are_by_clock(moments);
    if (is_by_clock && !facts->start_unix_ns)
        return error_advise(error_create("the profile does not know when it was recorded"),
                            "Give --time from the recording's start, like 1s..2.5s.");
    int64_t from = place(&moments->from, facts), to = place_end(moments, facts, from);
    bool has_end = moments->to.kind != MOMENT_OPEN;
    if (has_end && moments->from.kind != MOMENT_OPEN && to <= from)
        return refuse_order();
    if (is_by_clock && ((has_end && to <= 0) || from > (int64_t)facts->wall_ns))
        return error_advise(error_create("that time is not in the recording"),
                            "It went from %s to %s, local time.",
                            format_clock(facts->start_unix_ns).text,
                            format_clock(facts->start_unix_ns + facts->wall_ns).text);
    *ret = (struct time_range){ (uint64_t)MAX(from, 0), (uint64_t)to };
    return NULL;
}
