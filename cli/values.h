// The kinds of value that options take.
#pragma once

#include "base/error.h"

/** Stores what the user typed in `field`. `text` is NULL for an option that takes no value. */
typedef struct error *option_setter(void *field, const char *text);

/** For a `bool`. */
option_setter option_flag;
/** For a `const char *`, which is never empty. */
option_setter option_text;
/** For an `unsigned`, from 1 up. */
option_setter option_count;
/** For a `uint64_t`, in nanoseconds. */
option_setter option_duration;
/** Likewise, but not 0. */
option_setter option_period;
/** For a `size_t`, from 1 up. */
option_setter option_size;
/** For a `struct keep`. */
option_setter option_keep;
/** For a `double` from 0 to 1. */
option_setter option_percent;
/** For a `struct text_vector`: the option may be given many times. */
option_setter option_list;
/** For a `struct u32_vector` of process or thread ids. */
option_setter option_ids;
/** Likewise, with the 0 that stands for idle CPUs. */
option_setter option_recorded_ids;

/** Finds `text` among `names`, in either letter case. `ret` may point at an enum. */
MUST_CHECK struct error *option_choose(const char *text, const char *const *names, unsigned count,
                                       unsigned *ret);
