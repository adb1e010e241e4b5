#include "source/sources.h"

struct merge {
    struct source *others;
    event_handler *handle;
    further_handler *handle_further;
    void (*preview)(const struct backlog *backlog, void *context);
    void *context;
    /** Of the other source that is being read. */
    unsigned number;
    struct error *error;
};

static void pass_further(const struct event *event, void *context)
{
    const struct merge *merge = context;
    merge->handle_further(merge->number, event, merge->context);
}

static void read_others(struct merge *merge, uint64_t until)
{
    merge->number = 0;
    for_each_source (source, merge->others) {
        merge->number++;
        source->read_limit = until;
        if (!source->ended && !merge->error)
            merge->error = source->ops->read(source, pass_further, merge);
    }
}

static void handle_in_turn(const struct event *event, void *context)
{
    struct merge *merge = context;
    read_others(merge, event->time);
    merge->handle(event, merge->context);
}

static void pass_preview(const struct backlog *backlog, void *context)
{
    const struct merge *merge = context;
    merge->preview(backlog, merge->context);
}

struct error *sources_read(struct source *first, event_handler *handle,
                           further_handler *handle_further, void *context)
{
    if (!first->next)
        return first->ops->read(first, handle, context);
    struct merge merge = { first->next, handle, handle_further, first->preview,
                           .context = context };
    first->preview = merge.preview ? pass_preview : NULL;
    struct error *error = first->ended ? NULL : first->ops->read(first, handle_in_turn, &merge);
    first->preview = merge.preview;
    read_others(&merge, first->ended ? UINT64_MAX : first->read_until);
    for_each_source (source, first->next)
        if (source->is_pressed && !first->ended && first->ops->catch_up)
            first->ops->catch_up(first);
    return error_first(error, merge.error);
}

bool sources_have_ended(struct source *first)
{
    for_each_source (source, first)
        if (!source->ended)
            return false;
    return true;
}

uint64_t sources_read_until(struct source *first)
{
    uint64_t until = first->read_until;
    for_each_source (source, first->next)
        until = source->ended ? until : MIN(until, source->read_until);
    return until;
}
