#include "session/message.h"

#include "base/text.h"

void error_print(struct error *error)
{
    fflush(stdout);
    text_print_line(stderr, "sps: %s", error->message);
    if (error->advice)
        text_print_line(stderr, "     %s", error->advice);
    error_destroy(error);
}
