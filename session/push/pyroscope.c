#include "session/push/pyroscope.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "base/clock.h"
#include "report/export/pprof.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define KEY_CHARACTERS LETTERS "0123456789_."
#define SERVICE_CHARACTERS KEY_CHARACTERS "-/"

// The server's default limits.
enum {
    MOST_ROWS = 16000,
    /** Before gzip. It takes 4 MiB, but its limit on the rate lets no more than this pass at once.
     */
    MOST_BYTES = 2000000,
    DEEPEST_STACK = 1000,
    LONGEST_TAG = 2048,
    LONGEST_STRING = 65535,
    /** Of its 30, it needs some for itself, and for the thread and the marker. */
    MOST_TAGS = 20,
};
#define OLDEST (3600 * NS_PER_SECOND)

struct error *pyroscope_check_service(const char *name)
{
    if (!*name || name[strspn(name, SERVICE_CHARACTERS)] || strlen(name) > LONGEST_TAG)
        return error_create("a service's name is 1 to %d letters, digits and '_.-/'", LONGEST_TAG);
    return NULL;
}

/** With its '='. */
static bool has_key(const char *tag, const char *key, size_t length)
{
    return strncmp(tag, key, length + 1) == 0;
}

struct error *pyroscope_check_tag(const struct text_vector *earlier, const char *tag)
{
    size_t length = strspn(tag, KEY_CHARACTERS);
    if (tag[length] != '=' || !strspn(tag, LETTERS "_") || strncmp(tag, "__", 2) == 0)
        return error_create("'%s' is not KEY=VALUE with a key of letters, digits, '_' and '.'",
                            tag);
    const char *value = tag + length + 1;
    SCOPED(free_guard) char *inert = text_inert(value);
    if (!*value || strpbrk(value, ",{}") || strcmp(inert, value) != 0 ||
        strlen(value) > LONGEST_TAG)
        return error_create(
            "the value of %.*s must be 1 to %d bytes of text with no ',', '{' or '}'", (int)length,
            tag, LONGEST_TAG);
    bool is_taken = has_key("service_name=", tag, length) || has_key("thread=", tag, length) ||
                    has_key("marker=", tag, length);
    vector_for_each (other, earlier)
        is_taken |= has_key(*other, tag, length);
    if (is_taken)
        return error_create("the label %.*s is set already", (int)length, tag);
    return earlier->count < MOST_TAGS ? NULL : error_create("there can be only %d", MOST_TAGS);
}

char *pyroscope_series(const char *service, const struct text_vector *tags)
{
    SCOPED(free_guard) char *name = xstrdup(*service ? service : "unknown");
    for (char *at = name; *(at += strspn(at, SERVICE_CHARACTERS));)
        *at = '_';
    SCOPED(free_guard) char *list = xstrdup("");
    vector_for_each (tag, tags)
        text_append(&list, ",", "%s", *tag);
    return xasprintf("%s{%s}", name, list);
}

static void add_body(struct parcel *parcel, const char *bytes, size_t size)
{
    struct libdeflate_compressor *compressor = allocated(libdeflate_alloc_compressor(6));
    size_t room = libdeflate_gzip_compress_bound(compressor, size);
    SCOPED(free_guard) uint8_t *packed = xmalloc(room);
    size = libdeflate_gzip_compress(compressor, bytes, size, packed, room);
    libdeflate_free_compressor(compressor);
    vector_push(&parcel->bodies, { xmemdup(packed, size), size, size });
    parcel->size += size;
}

/** Parts start a millisecond apart, so that none passes for a copy of another. */
static void add_rows(struct parcel *parcel, const struct pprof_rows *rows)
{
    struct pprof_part part = { .count = MOST_ROWS,
                               .depth_limit = DEEPEST_STACK,
                               .label_limit = LONGEST_TAG,
                               .target_limit = LONGEST_STRING };
    for (bool is_done = false; !is_done;) {
        part.count = MIN(part.count, rows->count - part.first);
        SCOPED(free_guard) char *bytes = NULL;
        size_t size = 0;
        FILE *out = allocated(open_memstream(&bytes, &size));
        pprof_write(out, rows, &part);
        xclose_memstream(out, &bytes);
        size_t *excess = part.count > 1 ? &part.count : &part.depth_limit;
        if (size > MOST_BYTES && *excess > 1) {
            *excess /= 2;
            continue;
        }
        add_body(parcel, bytes, size);
        part.delay_ns += NS_PER_MS;
        part.first += part.count;
        is_done = part.first == rows->count;
        part.count = size < MOST_BYTES / 2 ? MIN(2 * part.count, MOST_ROWS) : part.count;
        part.depth_limit = DEEPEST_STACK;
    }
}

static void add_profile(struct parcel *parcel, struct query *query, const struct filter *filter)
{
    query_run(query, filter);
    SCOPED(pprof_rows_deinit) struct pprof_rows rows;
    pprof_rows_init(&rows, &(struct export_job){ .query = query }, true);
    add_rows(parcel, &rows);
}

void parcel_init(struct parcel *parcel, struct profile *profile)
{
    *parcel = (struct parcel){ .start_unix_ns = profile->facts.start_unix_ns,
                               .length_ns = profile->facts.wall_ns };
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    add_profile(parcel, &query, &(struct filter){ .wall = false });
    if (profile_has_wall_time(profile))
        add_profile(parcel, &query, &(struct filter){ .wall = true });
}

void parcel_deinit(struct parcel *parcel)
{
    vector_for_each (body, &parcel->bodies)
        vector_deinit(body);
    vector_deinit(&parcel->bodies);
}

bool parcel_is_too_old(const struct parcel *parcel)
{
    return parcel->start_unix_ns + OLDEST < clock_read(CLOCK_REALTIME);
}

void pyroscope_post(struct http *http, const char *series, const struct parcel *parcel, size_t body,
                    bool in_ms)
{
    uint64_t unit = in_ms ? NS_PER_MS : NS_PER_SECOND, start = parcel->start_unix_ns / unit;
    uint64_t end = MAX((parcel->start_unix_ns + parcel->length_ns) / unit, start + 1);
    SCOPED(free_guard) char *name = xasprintf("name=%s", series);
    SCOPED(free_guard) char *from = xasprintf("from=%" PRIu64, start);
    SCOPED(free_guard) char *until = xasprintf("until=%" PRIu64, end);
    const struct byte_vector *bytes = &parcel->bodies.items[body];
    http_post(http, "/ingest", (const char *const[]){ name, from, until, "format=pprof", NULL },
              (struct span){ bytes->items, bytes->count });
}

enum verdict pyroscope_verdict(const struct http_answer *answer)
{
    long status = answer->status;
    if (status / 100 == 2)
        return VERDICT_STORED;
    // It gives this status for an outage and a rate limit too. Only the text tells them apart.
    if (status == 422)
        return strstr(answer->text, "invalid_argument") ? VERDICT_REFUSED : VERDICT_UNCLEAR;
    return status == 0 || status == 408 || status == 429 || status >= 500 ? VERDICT_LATER
                                                                          : VERDICT_REFUSED;
}
