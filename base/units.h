// Durations, sizes and counts, as users type and read them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** As sources and profiles name it. */
#define TIME_UNIT "nanoseconds"

// The parsers take either letter case, and blanks around the number and its unit.

/** "500ms", "2s", "1.5m"; also ns, us and h. A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *ns_ret);
/** "64K", "8M", "1G", in powers of 1024; also "64KB" and "64KiB". A bare number is bytes. */
bool parse_size(const char *text, uint64_t *bytes_ret);
/** "2.5" or "2.5%", from 0 to 100, as a share from 0 to 1. */
bool parse_percent(const char *text, double *share_ret);
/** A whole decimal number with no sign. */
bool parse_count(const char *text, uint64_t *ret);

/** Returned by value, so that `format_size(n).text` can be an argument of printf(). */
struct short_text {
    char text[32];
};

/** To three digits: "412 us", "1.25 s". */
struct short_text format_duration(uint64_t ns);
/** To three digits: "64 KiB", "1.25 MiB". */
struct short_text format_size(uint64_t bytes);
/** "1,234,567". */
struct short_text format_count(uint64_t count);
/** "12.3%". Only none is "0.0%", and only all is "100.0%". */
struct short_text format_percent(uint64_t part, uint64_t whole);

static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
