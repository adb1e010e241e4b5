#include "cli/input.h"

#include "base/text.h"
#include "profile/merge/merge.h"

void input_add_operands(struct text_vector *paths, char **operands)
{
    while (*operands)
        vector_push(paths, *operands++);
    if (!paths->count)
        vector_push(paths, DEFAULT_PROFILE_PATH);
}

struct error *input_load(const struct text_vector *paths, struct filter_settings *filters,
                         struct profile **ret)
{
    return profile_load_all(paths, ret)
               ?: moments_place(&filters->moments, &(*ret)->facts, &filters->filter.time);
}

const char *input_name(const struct text_vector *paths)
{
    return paths->count == 1 ? *paths->items : "one of the files";
}

void input_warn_if_unfinished(const char *path, const struct profile *profile)
{
    if (!profile->facts.finished)
        text_print_line(stderr,
                        "sps: %s is unfinished, so its end is missing; 'sps info' tells why",
                        strcmp(path, "-") == 0 ? "the profile" : path);
}
