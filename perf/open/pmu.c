#include "perf/open/pmu.h"

#include <linux/perf_event.h>

#include "base/text.h"
#include "source/system/system.h"

/** `format` says which bits of which word take the value, as in "config:0-7,32-35". */
static bool place_value(const char *format, uint64_t value, struct pmu_event *ret)
{
    uint64_t *word = starts_with(format, "config:")    ? &ret->config
                     : starts_with(format, "config1:") ? &ret->config1
                     : starts_with(format, "config2:") ? &ret->config2
                                                       : NULL;
    for (char *at = strchr(format, ':'); word && (*at == ':' || *at == ',');) {
        unsigned long bit = strtoul(at + 1, &at, 10);
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : bit;
        for (; bit <= last && bit < 64; bit++, value >>= 1)
            *word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
    }
    return word && !value;
}

static struct error *add_terms(const char *pmu, char *terms, bool may_name_event,
                               struct pmu_event *ret)
{
    for (char *term; (term = strsep(&terms, ",\n")) && *term;) {
        const char *key = strsep(&term, "=");
        SCOPED(free_guard) char *format = system_read_text(PMU_FOLDER "/%s/format/%s", pmu, key);
        if (!format && starts_with(key, "config"))
            format = xasprintf("%s:0-63", key);
        SCOPED(free_guard) char *event = NULL;
        if (!format && !term && may_name_event)
            event = system_read_text(PMU_FOLDER "/%s/events/%s", pmu, key);
        if (!format && !event)
            return error_advise(error_create("%s has no event or field named '%s'", pmu, key),
                                "They are listed in " PMU_FOLDER "/%s/events and format.", pmu);
        char *end = NULL;
        uint64_t value = term ? strtoull(term, &end, 0) : 1;
        if (format && ((term && (end == term || *end)) || !place_value(format, value, ret)))
            return error_create("'%s' does not fit the field %s of %s", term ?: "1", key, pmu);
        struct error *error = event ? add_terms(pmu, event, false, ret) : NULL;
        if (error)
            return error;
    }
    return NULL;
}

struct error *pmu_parse_event(const char *name, struct pmu_event *ret)
{
    SCOPED(free_guard) char *copy = xstrdup(name);
    char *rest = copy;
    const char *pmu = strsep(&rest, "/");
    char *terms = strsep(&rest, "/");
    if (!rest || *rest || !*terms)
        return error_advise(error_create("'%s' is not an event", name),
                            "Write it like cpu/event=0x3c,umask=1/.");
    // Of a machine's PMUs, only those of its cores count for a thread, and can take samples.
    SCOPED(free_guard) char *cpus = system_read_text(PMU_FOLDER "/%s/cpus", pmu);
    SCOPED(free_guard) char *type = system_read_text(PMU_FOLDER "/%s/type", pmu);
    *ret = (struct pmu_event){ .type = type ? (uint32_t)strtoul(type, NULL, 10) : 0 };
    if (!type || (!cpus && ret->type != PERF_TYPE_RAW))
        return error_advise(error_create("this machine's CPU has no counters named '%s'", pmu),
                            "See " PMU_FOLDER ". For an event's period, use -c.");
    return add_terms(pmu, terms, true, ret);
}
