#include "profile/runs.h"

#include <stdio.h>

#include "base/text.h"

static void move_to_run(const struct profile *profile, thread_id thread, uint64_t *time)
{
    *time -= MIN(*time, profile_run(profile, run_of_thread(profile, thread)).start);
}

void profile_overlay_runs(struct profile *profile)
{
    vector_for_each (block, &profile->blocks)
        move_to_run(profile, block->thread, &block->time);
    vector_for_each (sample, &profile->samples)
        move_to_run(profile, sample->thread, &sample->time);
    vector_for_each (wait, &profile->waits)
        move_to_run(profile, wait->thread, &wait->time);
    vector_for_each (rename, &profile->renames)
        move_to_run(profile, rename->thread, &rename->time);
    vector_for_each (marker, &profile->markers) {
        if (marker->thread == NO_THREAD)
            continue;
        move_to_run(profile, marker->thread, &marker->start);
        move_to_run(profile, marker->thread, &marker->end);
    }
    for (thread_id id = 0; id < profile->threads.count; id++) {
        move_to_run(profile, id, &profile->threads.items[id].start);
        move_to_run(profile, id, &profile->threads.items[id].end);
    }
    vector_for_each (run, &profile->runs)
        run->start = 0;
    profile_find_lifetimes(profile);
}

struct short_text signal_name(uint32_t number)
{
    struct short_text name;
    const char *known = sigabbrev_np((int)number);
    if (known)
        snprintf(name.text, sizeof name.text, "SIG%s", known);
    else
        snprintf(name.text, sizeof name.text, "signal %u", number);
    return name;
}

static bool process_has_failed(const struct profile_process *process)
{
    return process->fate == FATE_KILLED || (process->fate == FATE_EXITED && process->status);
}

/** One way to end. */
struct ending {
    enum process_fate fate;
    uint32_t status;
    size_t count;
};

struct endings {
    VECTOR_FIELDS(struct ending);
};

/** No real program has more, and a file can't make the search for one slow. */
enum {
    MOST_ENDINGS = 512
};

static struct ending *find_ending(const struct endings *endings,
                                  const struct profile_process *process)
{
    vector_for_each (ending, endings)
        if (ending->fate == process->fate && ending->status == process->status)
            return ending;
    return NULL;
}

static struct endings list_failures(const struct profile *profile)
{
    struct endings endings = { 0 };
    vector_for_each (process, &profile->processes) {
        if (!process_has_failed(process))
            continue;
        struct ending *known = find_ending(&endings, process);
        if (known)
            known->count++;
        else if (endings.count < MOST_ENDINGS)
            vector_push(&endings, { process->fate, process->status, 1 });
    }
    return endings;
}

char *describe_ending(const struct profile *profile)
{
    size_t launches = 0;
    vector_for_each (process, &profile->processes)
        launches += process->fate != FATE_UNKNOWN;
    SCOPED(vector_guard) struct endings endings = list_failures(profile);
    if (launches && !endings.count)
        vector_push(&endings, { FATE_EXITED, 0, launches });

    char *text = xstrdup("");
    vector_for_each (ending, &endings) {
        if (ending->fate == FATE_KILLED)
            text_append(&text, ", and ", "was killed by %s", signal_name(ending->status).text);
        else
            text_append(&text, ", and ", "exited with status %u", ending->status);
        if (launches > 1)
            text_append(&text, " ", "in %zu of %zu runs", ending->count, launches);
    }
    return text;
}

bool profile_has_failure(const struct profile *profile)
{
    vector_for_each (process, &profile->processes)
        if (process_has_failed(process))
            return true;
    return false;
}

bool profile_fails_anew(const struct profile *old, const struct profile *new)
{
    SCOPED(vector_guard) struct endings known = list_failures(old);
    vector_for_each (process, &new->processes)
        if (process_has_failed(process) && !find_ending(&known, process))
            return true;
    return false;
}
