#include "session/loop.h"

#include "base/clock.h"

/** An output that acts by the clock alone needs no deadline to be this punctual. */
#define LONGEST_WAIT (500 * NS_PER_MS)
#define LONGEST_DOZE NS_PER_SECOND

/** Over the outputs that have that operation. */
#define for_each_output_with(operation, output, loop)                                              \
    vector_for_each (output, &(loop)->outputs)                                                     \
        if ((*(output))->ops->operation)

static struct error *begin(const struct loop *loop)
{
    vector_for_each (output, &loop->outputs)
        (*output)->session = loop->session;
    struct error *error = NULL;
    for_each_output_with (begin, output, loop)
        error = error_first(error, (*output)->ops->begin(*output));
    return error;
}

static struct error *update(const struct loop *loop)
{
    if (session_is_over(loop->session))
        return NULL;
    for_each_output_with (update, output, loop) {
        struct error *error = (*output)->ops->update(*output);
        if (error)
            return error;
    }
    session_bound_memory(loop->session);
    for_each_output_with (show, output, loop)
        (*output)->ops->show(*output);
    return NULL;
}

static bool is_done(const struct loop *loop)
{
    vector_for_each (output, &loop->outputs)
        if ((*output)->is_done)
            return true;
    return session_is_over(loop->session);
}

/** Returns whether a signal has come. */
static bool await_news(const struct loop *loop, struct wakeups *wakeups)
{
    int signals = loop->interrupts ? interrupts_watch(loop->interrupts) : -1;
    bool dozes = session_source(loop->session)->urgency == URGENCY_LEAST;
    wakeups_reset(wakeups, dozes ? LONGEST_DOZE : LONGEST_WAIT);
    wakeups_add(wakeups, signals);
    for_each_output_with (watch, output, loop)
        (*output)->ops->watch(*output, wakeups);
    session_await(loop->session, wakeups);
    return wakeups_has(wakeups, signals);
}

static enum interrupt take_signal(const struct loop *loop)
{
    enum interrupt interrupt = interrupts_take(loop->interrupts);
    if (interrupt == INTERRUPT_TOGGLE)
        session_set_paused(loop->session, !session_is_paused(loop->session));
    for_each_output_with (hear, output, loop)
        (*output)->ops->hear(*output, interrupt);
    return interrupt;
}

static struct error *drive(const struct loop *loop)
{
    SCOPED(wakeups_deinit) struct wakeups wakeups = { 0 };
    struct error *error = update(loop);
    while (!error && !is_done(loop)) {
        bool has_signal = await_news(loop, &wakeups);
        error = session_step(loop->session) ?: update(loop);
        if (!error && has_signal && take_signal(loop) == INTERRUPT_END)
            break;
    }
    return error;
}

static struct error *run_again(const struct loop *loop)
{
    struct error *error = NULL;
    while (!error && session_has_runs_left(loop->session) &&
           !interrupts_ask_to_end(loop->interrupts)) {
        if ((error = session_stop(loop->session)) ||
            !interrupts_await_names(loop->interrupts, loop->session, loop->quiet))
            break;
        interrupts_await_program(loop->interrupts, loop->session, loop->quiet);
        if (!interrupts_ask_to_end(loop->interrupts))
            error = session_run_again(loop->session) ?: drive(loop);
    }
    return error;
}

static bool needs_names(const struct loop *loop)
{
    for_each_output_with (needs_names, output, loop)
        return true;
    return false;
}

struct error *loop_run(const struct loop *loop)
{
    struct error *error = begin(loop) ?: drive(loop) ?: run_again(loop);
    for_each_output_with (stop, output, loop)
        (*output)->ops->stop(*output);
    error = error_first(error, session_stop(loop->session));
    if (needs_names(loop) && !loop->interrupts->is_hurried &&
        interrupts_await_names(loop->interrupts, loop->session, loop->quiet))
        error = error_first(error, session_finish(loop->session));
    for_each_output_with (finish, output, loop)
        error = (*output)->ops->finish(*output, error);
    return error;
}

struct error *loop_run_into(struct session_output *output, struct session *session,
                            struct interrupts *interrupts)
{
    return loop_run(&(struct loop){ session, { &output, 1, 1 }, interrupts, .quiet = true });
}
