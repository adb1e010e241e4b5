#include "record/import.h"

#include "base/alloc.h"
#include "perf/data.h"
#include "record/own_usage.h"
#include "record/recorder.h"

struct import {
    struct source *source;
    struct profile *profile;
    struct recorder *recorder;
};

struct error *import_open(const char *path, const char *event, bool no_inline, struct import **ret)
{
    SCOPED(import_guard) struct import *import = xcalloc(1, sizeof *import);
    struct error *error = data_open(path, event, &import->source);
    if (error)
        return error;
    import->profile = profile_create();
    struct recorder_options options = { .no_inline = no_inline };
    if ((error = recorder_create(import->source, import->profile, &options, &import->recorder)))
        return error;
    *ret = TAKE(import);
    return NULL;
}

void import_destroy(struct import *import)
{
    if (!import)
        return;
    recorder_destroy(import->recorder);
    profile_destroy(import->profile);
    source_destroy(import->source);
    free(import);
}

struct profile *import_profile(struct import *import)
{
    return import->profile;
}

static void finish(struct import *import)
{
    struct profile *profile = import->profile;
    const struct data_facts *facts = data_facts(import->source);
    recorder_finish(import->recorder);
    vector_for_each (word, &facts->command)
        vector_push(&profile->command, profile_intern_string(profile, *word));
    vector_for_each (note, &facts->notes)
        profile_note(profile, NOTE_RECORDING, 0, *note, NULL);
    profile->facts.start_unix_ns = facts->start_unix_ns;
    profile->facts.ready = true;
    profile->facts.finished = facts->is_whole;
    note_own_usage(&profile->facts);
}

struct error *import_step(struct import *import)
{
    struct error *error = recorder_step(import->recorder);
    if (!error && import->source->ended)
        finish(import);
    return error;
}

bool import_is_done(const struct import *import)
{
    return import->source->ended;
}
