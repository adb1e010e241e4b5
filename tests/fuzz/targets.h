// The fuzz targets. Each hands untrusted bytes to one parser, and uses all that comes out.
#pragma once

#include <stdlib.h>

#include "base/cursor.h"
#include "base/error.h"
#include "profile/profile.h"

struct fuzz_target {
    const char *name;
    void (*run)(struct span input);
};

/** Ends with an empty entry. */
extern const struct fuzz_target fuzz_targets[];
const struct fuzz_target *fuzz_target_named(const char *name);

void fuzz_breakpad(struct span input);
void fuzz_cfi(struct span input);
void fuzz_dwarf(struct span input);
void fuzz_elf(struct span input);
void fuzz_expression(struct span input);
void fuzz_import(struct span input);
void fuzz_java(struct span input);
void fuzz_java_image(struct span input);
void fuzz_jitdump(struct span input);
void fuzz_markers(struct span input);
void fuzz_names(struct span input);
void fuzz_perf_map(struct span input);
void fuzz_profile(struct span input);
void fuzz_python(struct span input);
void fuzz_ring(struct span input);
void fuzz_trace(struct span input);
void fuzz_unwinder(struct span input);

// For the targets.

/** What a parser promises its callers. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/** The path of a file with these bytes. The next call reuses the file. */
const char *file_with(struct span bytes);
/** Cuts off the input up to its next "--part--". Parts are copies, so that ASan sees their ends. */
struct span take_part(struct span *input);
void part_guard(struct span *part);
/** Has ASan check every byte. */
void touch(struct span bytes);
void touch_text(const char *text);
/** Frees the error. */
bool failed(struct error *error);

/** Prints every view and export of the profile, to nowhere. `choice` picks the filter. */
void show_all(struct profile *profile, unsigned choice);
/** Whatever the recorder makes must be stored, and read back. */
void require_round_trip(const struct profile *profile);
