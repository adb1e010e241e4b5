// The interface of all that a session's profile goes to: a file, a screen, a server, a program.
#pragma once

#include "session/interrupt.h"
#include "session/session.h"
#include "session/wakeups.h"

struct session_output;

/** In the order in which they are called. Each is optional. */
struct session_output_ops {
    /** The session has started. After a failure here, `stop` and `finish` still follow. */
    struct error *(*begin)(struct session_output *output);
    /** At the start, and after each step but the last. One output empties the profile's logs. */
    struct error *(*update)(struct session_output *output);
    /** Likewise, but once rows have been dropped to bound the memory, where that was due. */
    void (*show)(struct session_output *output);
    /** Before each wait: adds what else should end it. */
    void (*watch)(struct session_output *output, struct wakeups *wakeups);
    /** A signal has come, and the session has done its part. */
    void (*hear)(struct session_output *output, enum interrupt interrupt);
    /** The sources are about to be stopped. */
    void (*stop)(struct session_output *output);
    /** They have been. Takes over the first error so far, if any, and returns the first. */
    struct error *(*finish)(struct session_output *output, struct error *error);
    /** Called by its owner, once a launched program has ended too. It frees the output. */
    void (*close)(struct session_output *output);

    /** For an output that stands behind a rotation. It takes over `period`. */
    void (*take_period)(struct session_output *output, struct profile *period);
    /** `finish` is to wait until all frames have their names, or a signal says not to. */
    bool needs_names;
};

struct session_output {
    const struct session_output_ops *ops;
    /** Set before `begin`. */
    struct session *session;

    // Set by the output.
    /** It ends the session. */
    bool is_done;
    /** It has lost something, has told the user, and has gone on. */
    bool has_failed;
};

struct session_outputs {
    VECTOR_FIELDS(struct session_output *);
};

static inline void session_output_destroy(struct session_output *output)
{
    if (output && output->ops->close)
        output->ops->close(output);
}
DEFINE_GUARD(session_output)

/** The end of each constructor: hands out `output`, or destroys it and returns `error`. */
MUST_CHECK static inline struct error *session_output_opened(struct session_output *output,
                                                             struct error *error,
                                                             struct session_output **ret)
{
    if (error)
        session_output_destroy(output);
    else
        *ret = output;
    return error;
}
