#include "cli/input.h"

#include "base/text.h"

void input_warn_if_unfinished(const char *path, const struct profile *profile)
{
    // Of an empty one, the error says it.
    if (!profile->facts.finished && (profile->samples.count || profile->call_sums.count))
        text_print_line(stderr,
                        "sps: %s is unfinished, so its end is missing; 'sps info' tells why",
                        strcmp(path, "-") == 0 ? "the profile" : path);
}
