// Source files, and whether they are still what the profiled program was built from.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"
#include "profile/profile.h"

struct source_rules {
    /** "OLD=NEW": look under NEW for files that were built under OLD. The first that fits wins. */
    struct text_vector maps;
    /** Take a file even though it is newer than its binary or the recording, or private. */
    bool trust_times;
};

struct source_text {
    char *bytes;
    /** Without their line ends. The first is line 1. */
    struct text_vector lines;
};

/** Stores a checksum of each source file that the profile names. Call it as a recording ends. */
void profile_checksum_sources(struct profile *profile);
/** Likewise for one of many periods: `memo` spares reading a file again. End it with
 * map_free_all(). */
void profile_checksum_sources_again(struct profile *profile, struct map *memo);

/** Fails, with advice, where the file is missing or may differ from what `module` was built from.
 */
MUST_CHECK struct error *source_text_load(const struct profile *profile, string_id file,
                                          module_id module, const struct source_rules *rules,
                                          struct source_text *ret);
void source_text_deinit(struct source_text *text);

/** The Unix time in nanoseconds of the file's last change; 0 if there is no such file. */
uint64_t file_changed_at(const char *path);
