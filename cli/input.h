// The profile that a command is to show.
#pragma once

#include "cli/filters.h"

/** The option -i, for the `struct text_vector` at `offset`. */
#define INPUTS_OPTION(offset)                                                                      \
    {                                                                                              \
        "input", 'i', "FILE",                                                                      \
            "a profile to read (default: " DEFAULT_PROFILE_PATH "); several are added up",         \
            option_list, offset                                                                    \
    }

/** Appends the operands to the files of -i, and the default if there is still none. */
void input_add_operands(struct text_vector *paths, char **operands);
/** Reads them as one, and places the filter's times in that. */
MUST_CHECK struct error *input_load(const struct text_vector *paths,
                                    struct filter_settings *filters, struct profile **ret);

/** For messages. */
const char *input_name(const struct text_vector *paths);

/** For output that has no header to say so in, as folded stacks and exports. */
void input_warn_if_unfinished(const char *path, const struct profile *profile);
