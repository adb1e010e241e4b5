#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

struct unit {
    const char *name;
    uint64_t size;
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

/** Gives the number times its unit. `units` ends with an empty entry. */
static bool parse_quantity(const char *text, const struct unit *units, uint64_t *ret)
{
    text = skip_blanks(text);
    char *end;
    long double number = strtold(text, &end);
    if (end == text || end != text + strspn(text, DIGITS ".")) // no sign, exponent or "inf"
        return false;

    const char *name = skip_blanks(end);
    for (const struct unit *unit = units; unit->name; unit++) {
        size_t length = strlen(unit->name);
        if (strncasecmp(name, unit->name, length) != 0 || *skip_blanks(name + length))
            continue;
        long double rounded = number * (long double)unit->size + 0.5L;
        if (rounded >= (long double)INT64_MAX)
            return false;
        *ret = (uint64_t)rounded;
        return true;
    }
    return false;
}

bool parse_duration(const char *text, uint64_t *ns_ret)
{
    static const struct unit units[] = {
        { "", NS_PER_SECOND },
        { "ns", 1 },
        { "us", NS_PER_US },
        { "ms", NS_PER_MS },
        { "s", NS_PER_SECOND },
        { "m", 60 * NS_PER_SECOND },
        { "min", 60 * NS_PER_SECOND },
        { "h", 3600 * NS_PER_SECOND },
        { 0 },
    };
    return parse_quantity(text, units, ns_ret);
}

bool parse_size(const char *text, uint64_t *bytes_ret)
{
    static const struct unit units[] = {
        { "", 1 },           { "B", 1 },           { "K", KIB },          { "KB", KIB },
        { "KiB", KIB },      { "M", MIB },         { "MB", MIB },         { "MiB", MIB },
        { "G", 1024 * MIB }, { "GB", 1024 * MIB }, { "GiB", 1024 * MIB }, { 0 },
    };
    return parse_quantity(text, units, bytes_ret);
}

bool parse_percent(const char *text, double *share_ret)
{
    enum {
        STEPS = 1000000000
    };
    static const struct unit units[] = { { "", STEPS / 100 }, { "%", STEPS / 100 }, { 0 } };
    uint64_t steps;
    if (!parse_quantity(text, units, &steps) || steps > STEPS)
        return false;
    *share_ret = share_of(steps, STEPS);
    return true;
}

bool parse_count(const char *text, uint64_t *ret)
{
    text = skip_blanks(text);
    if (!strspn(text, DIGITS))
        return false;
    char *end;
    errno = 0;
    *ret = strtoull(text, &end, 10);
    return !errno && !*skip_blanks(end);
}

/** `units` starts with one of size 1, and ends with an empty entry. */
static struct short_text format_quantity(uint64_t amount, const struct unit *unit)
{
    while (unit[1].name && share_of(amount, unit->size) >= 999.5)
        unit++;
    double number = share_of(amount, unit->size);
    int decimals = unit->size == 1 ? 0 : (number < 99.95) + (number < 9.995);
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, number, unit->name);
    return result;
}

struct short_text format_duration(uint64_t ns)
{
    static const struct unit units[] = {
        { "ns", 1 },
        { "us", NS_PER_US },
        { "ms", NS_PER_MS },
        { "s", NS_PER_SECOND },
        { "min", 60 * NS_PER_SECOND },
        { "h", 3600 * NS_PER_SECOND },
        { 0 },
    };
    return ns ? format_quantity(ns, units) : (struct short_text){ "0 s" };
}

struct short_text format_size(uint64_t bytes)
{
    static const struct unit units[] = {
        { "B", 1 }, { "KiB", KIB }, { "MiB", MIB }, { "GiB", 1024 * MIB }, { 0 },
    };
    return format_quantity(bytes, units);
}

struct short_text format_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text result = { 0 };
    char *at = result.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return result;
}

struct short_text format_percent(uint64_t part, uint64_t whole)
{
    double percent = 100 * share_of(part, whole);
    if (percent > 0 && percent < 0.05)
        return (struct short_text){ "<0.1%" };
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.1f%%",
             part < whole ? MIN(percent, 99.9) : percent);
    return result;
}
