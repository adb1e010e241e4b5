#include "cli/input.h"

#include "base/text.h"

struct error *input_load(const char *path, struct profile **ret)
{
    struct error *error = profile_load(path, ret, NULL);
    if (!error && !(*ret)->facts.finished)
        text_print_line(stderr,
                        "sps: %s is unfinished, so its end is missing; 'sps info' tells why",
                        strcmp(path, "-") == 0 ? "the profile" : path);
    return error;
}
