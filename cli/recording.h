// The main that `sps record` and `sps trace` share.
#pragma once

#include "session/loop.h"

struct recording {
    struct session_options session;
    /** Where the profile goes; NULL if to no file. */
    const char *path;
    bool quiet;
    struct session_outputs outputs;
};

/** Adds the outputs, and any source beside sampling. */
typedef struct error *recording_opener(struct recording *recording, void *context);

/** Records, and waits for a launched program. Returns the status to end with, as from waitpid(). */
int recording_run(struct recording *recording, recording_opener *open_all, void *context);
