#include "perf/open/event_kind.h"

#include <errno.h>
#include <strings.h>

#include "base/linux_abi.h"
#include "base/text.h"
#include "base/units.h"
#include "perf/open/pmu.h"
#include "source/system/system.h"

#define HARDWARE(name) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##name
#define SOFTWARE(name) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##name
#define MOST_PRECISION 3
#define SPELLINGS 3

const struct event_kind event_kinds[] = {
    { "cpu-clock", TIME_UNIT, SOFTWARE(CPU_CLOCK) },
    { "cycles", "cycles", HARDWARE(CPU_CYCLES) },
    { "instructions", "instructions", HARDWARE(INSTRUCTIONS) },
    { "cache-references", "references", HARDWARE(CACHE_REFERENCES) },
    { "cache-misses", "misses", HARDWARE(CACHE_MISSES) },
    { "branches", "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
    { "branch-misses", "misses", HARDWARE(BRANCH_MISSES) },
    { "bus-cycles", "cycles", HARDWARE(BUS_CYCLES) },
    { "ref-cycles", "cycles", HARDWARE(REF_CPU_CYCLES) },
    { "stalled-cycles-frontend", "cycles", HARDWARE(STALLED_CYCLES_FRONTEND) },
    { "stalled-cycles-backend", "cycles", HARDWARE(STALLED_CYCLES_BACKEND) },
    { "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
    { "minor-faults", "faults", SOFTWARE(PAGE_FAULTS_MIN) },
    { "major-faults", "faults", SOFTWARE(PAGE_FAULTS_MAJ) },
    { "alignment-faults", "faults", SOFTWARE(ALIGNMENT_FAULTS) },
    { "emulation-faults", "faults", SOFTWARE(EMULATION_FAULTS) },
    { "context-switches", "switches", SOFTWARE(CONTEXT_SWITCHES) },
    { "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
    { 0 },
};

static bool parse_plain(const char *name, struct event_kind *ret)
{
    for (const struct event_kind *kind = event_kinds; kind->name; kind++) {
        if (!strcasecmp(event_usual_name(name), kind->name)) {
            *ret = *kind;
            return true;
        }
    }
    return false;
}

/** Takes one of `words` off `*text`, with its dash. A row has the spellings of one number. */
static int take_word(const char **text, const char *const words[][SPELLINGS], size_t rows)
{
    for (size_t i = 0; i < rows * SPELLINGS; i++) {
        const char *word = words[i / SPELLINGS][i % SPELLINGS];
        size_t length = word ? strlen(word) : 0;
        if (word && !strncasecmp(*text, word, length) && strchr("-", (*text)[length])) {
            *text += length + ((*text)[length] == '-');
            return (int)(i / SPELLINGS);
        }
    }
    return -1;
}

/** Such as "LLC-loads" and "dTLB-store-misses". Rows are in the order of the kernel's numbers. */
static bool parse_cache(const char *name, struct event_kind *ret)
{
    static const char *const caches[][SPELLINGS] = {
        { "L1-dcache", "l1d", "L1-data" },
        { "L1-icache", "l1i", "L1-instruction" },
        { "LLC" },
        { "dTLB", "d-tlb", "Data-TLB" },
        { "iTLB", "i-tlb", "Instruction-TLB" },
        { "branch", "bpu", "btb" },
        { "node" },
    };
    static const char *const operations[][SPELLINGS] = { { "loads", "load", "read" },
                                                         { "stores", "store", "write" },
                                                         { "prefetches", "prefetch" } };
    static const char *const results[][SPELLINGS] = { { "refs", "access" }, { "misses", "miss" } };
    const char *rest = name;
    int cache = take_word(&rest, caches, ARRAY_SIZE(caches));
    int operation = take_word(&rest, operations, ARRAY_SIZE(operations));
    int result = take_word(&rest, results, ARRAY_SIZE(results));
    if (cache < 0 || *rest || (operation < 0 && result < 0))
        return false;
    operation = MAX(operation, 0);
    bool misses = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
    *ret =
        (struct event_kind){ name, misses ? "misses" : operations[operation][0], PERF_TYPE_HW_CACHE,
                             .config = (uint64_t)(cache | operation << 8 | misses << 16) };
    return true;
}

/** Such as "r01c2". */
static bool parse_raw(const char *name, struct event_kind *ret)
{
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (!digits || digits > 2 * sizeof ret->config || name[1 + digits])
        return false;
    *ret = (struct event_kind){ name, "events", PERF_TYPE_RAW,
                                .config = strtoull(name + 1, NULL, 16) };
    return true;
}

/** Such as "sched:sched_switch". */
static struct error *parse_tracepoint(const char *name, struct event_kind *ret)
{
    static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
    int length = (int)strcspn(name, ":");
    bool is_denied = false;
    for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
        SCOPED(free_guard)
        char *id =
            system_read_text("%s/events/%.*s/%s/id", mounts[i], length, name, name + length + 1);
        if (id) {
            *ret = (struct event_kind){ name, "events", PERF_TYPE_TRACEPOINT,
                                        .config = strtoull(id, NULL, 10) };
            return NULL;
        }
        is_denied |= errno == EACCES;
    }
    if (is_denied)
        return error_advise(error_create("this user may not look up the tracepoint %s", name),
                            "Run sps with sudo.");
    return error_advise(error_create("there is no tracepoint named '%s'", name),
                        "They are listed in %s/available_events, if tracefs is mounted there.",
                        mounts[0]);
}

static struct error *parse_pmu_event(const char *name, struct event_kind *ret)
{
    struct pmu_event event = { 0 };
    struct error *error = pmu_parse_event(name, &event);
    *ret = (struct event_kind){ name,         "events",      event.type,
                                event.config, event.config1, .config2 = event.config2 };
    return error;
}

static struct error *parse_name(const char *name, struct event_kind *ret)
{
    if (parse_plain(name, ret) || parse_cache(name, ret) || parse_raw(name, ret))
        return NULL;
    if (strpbrk(name, "{}"))
        return error_advise(error_create("sps samples each event on its own, not in groups"),
                            "Leave out the braces.");
    if (strchr(name, '/'))
        return parse_pmu_event(name, ret);
    if (strchr(name, ':'))
        return parse_tracepoint(name, ret);
    SCOPED(free_guard) char *names = xstrdup("");
    for (const struct event_kind *kind = event_kinds; kind->name; kind++)
        text_append(&names, ", ", "%s", kind->name);
    return error_advise(error_create("there is no event named '%s'", name),
                        "Choose one of %s; a cache's, such as LLC-load-misses; a raw one, such as "
                        "r01c2; or a tracepoint.",
                        names);
}

/** Takes over its name. */
static const struct event_kind *intern(struct event_kind kind, char *name)
{
    static VECTOR(struct event_kind *) made;
    SCOPED(free_guard) char *owned = name;
    for (const struct event_kind *known = event_kinds; known->name; known++)
        if (!strcmp(known->name, name))
            return known;
    vector_for_each (known, &made)
        if (!strcmp((*known)->name, name))
            return *known;
    kind.name = TAKE(owned);
    return vector_push(&made, xmemdup(&kind, sizeof kind));
}

/** The end of "cycles:u" from the colon on, and of "cpu/event=1/u" after the slash; else "". */
static const char *modifiers_of(const char *name)
{
    const char *mark = strrchr(name, ':') ?: strrchr(name, '/');
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "ukp")])
        return "";
    return mark + (*mark == '/');
}

struct error *event_kind_find(const char *name, const struct event_kind **ret)
{
    name = name ?: event_kinds->name;
    const char *modifiers = modifiers_of(name);
    SCOPED(free_guard) char *bare = xstrndup(name, strlen(name) - strlen(modifiers));
    struct event_kind kind = { 0 };
    struct error *error = parse_name(bare, &kind);
    if (error)
        return error;
    kind.excludes_kernel = strchr(modifiers, 'u') && !strchr(modifiers, 'k');
    kind.excludes_user = strchr(modifiers, 'k') && !strchr(modifiers, 'u');
    for (const char *at = modifiers; *at; at++)
        kind.precision += *at == 'p' && kind.precision < MOST_PRECISION;
    *ret = intern(kind, xasprintf("%s%s", kind.name, modifiers));
    return NULL;
}

static struct error *add_to_list(struct event_list *list, const struct event_kind *kind)
{
    bool is_clock = event_kind_is_clock(kind);
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == kind)
            return NULL;
    if (is_clock && list->count && event_kind_is_clock(list->items[0]))
        return error_create("a recording can have only one clock");
    if (list->count == ARRAY_SIZE(list->items))
        return error_create("a recording can have only %zu events", ARRAY_SIZE(list->items));
    size_t place = list->count++;
    for (; is_clock && place; place--)
        list->items[place] = list->items[place - 1];
    list->items[place] = kind;
    return NULL;
}

/** As strsep() at commas, but for those between slashes. */
static char *take_name(char **rest)
{
    char *name = *rest, *end = name;
    for (bool is_inside = false; end && *end && (is_inside || *end != ','); end++)
        is_inside ^= *end == '/';
    *rest = end && *end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return name;
}

struct error *event_list_parse(const char *names, struct event_list *ret)
{
    *ret = (struct event_list){ 0 };
    SCOPED(free_guard) char *copy = xstrdup(names ?: event_kinds->name);
    struct error *error = NULL;
    for (char *rest = copy, *name; !error && (name = take_name(&rest));) {
        const struct event_kind *kind = NULL;
        error = event_kind_find(name, &kind) ?: add_to_list(ret, kind);
    }
    return error;
}

const struct event_kind *event_kind_of_config(uint32_t type, uint64_t config)
{
    // The upper half of a hardware event names the kind of CPU.
    if (type == PERF_TYPE_HARDWARE)
        config = (uint32_t)config;
    if (type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_TASK_CLOCK)
        config = PERF_COUNT_SW_CPU_CLOCK;
    for (const struct event_kind *event_kind = event_kinds; event_kind->name; event_kind++)
        if (event_kind->type == type && event_kind->config == config)
            return event_kind;
    return NULL;
}

bool event_kind_is_clock(const struct event_kind *event_kind)
{
    return !strcmp(event_kind->unit, TIME_UNIT);
}

bool event_kind_needs_kernel(const struct event_kind *event_kind)
{
    return event_kind->excludes_user ||
           (event_kind->type == PERF_TYPE_SOFTWARE &&
            (event_kind->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             event_kind->config == PERF_COUNT_SW_CPU_MIGRATIONS)) ||
           (event_kind->type == PERF_TYPE_TRACEPOINT &&
            !starts_with(event_kind->name, "syscalls:"));
}
