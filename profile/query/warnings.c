#include "profile/query/warnings.h"

void warnings_add(struct warnings *warnings, const char *advice, const char *format, ...)
{
    vector_push(warnings, { FORMAT_ARGUMENTS(format), .advice = xstrdup(advice) });
}

void warnings_deinit(struct warnings *warnings)
{
    vector_for_each (warning, warnings) {
        free(warning->cause);
        free(warning->advice);
    }
    vector_deinit(warnings);
}
