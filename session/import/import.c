#include "session/import/import.h"

#include "base/alloc.h"
#include "base/thread.h"
#include "perf/data/data.h"
#include "perf/data/data_header.h"
#include "profile/file/format.h"
#include "record/recorder.h"
#include "session/usage.h"

/** A step of this many bytes takes some 10 ms. */
#define FOLDED_STEP (2 * MIB)

struct import {
    const char *name;
    struct profile *profile;
    struct data_input input;
    // Either these two, which have taken over the input, or the third.
    struct source *source;
    struct recorder *recorder;
    struct folded_import *folded;
    bool has_ended;
    /** It owns the source and the recorder. */
    pthread_t closer;
    bool has_closer;
};

static struct error *start(struct import *import, const struct import_options *options)
{
    struct recorder_options recording = { .no_inline = options->no_inline,
                                          .copies = options->copies };
    if (data_has_magic(&import->input))
        return data_take(&import->input, options->event, &import->source)
                   ?: recorder_create(import->source, import->profile, &recording,
                                      &import->recorder);
    if (!cursor_left(&import->input.outer.unread))
        return data_input_failure(&import->input, "it")
                   ?: error_advise(error_create("it is empty"),
                                   "Give a perf.data, or folded stacks.");
    if (cursor_left(&import->input.outer.unread) >= strlen(FORMAT_MAGIC) &&
        memcmp(import->input.outer.unread.at, FORMAT_MAGIC, strlen(FORMAT_MAGIC)) == 0)
        return error_advise(error_create("it is an sps profile already"), "'sps report' reads it.");
    profile_add_argument(import->profile, import->name, true);
    import->folded = folded_import_create(import->profile, options->first_name);
    return NULL;
}

struct error *import_open(const char *path, const struct import_options *options,
                          struct import **ret)
{
    SCOPED(import_guard) struct import *import = xcalloc(1, sizeof *import);
    import->name = data_input_name(path);
    import->profile = profile_create();
    struct error *error = data_input_init(&import->input, path) ?: start(import, options);
    if (error)
        return error_prefix(error, "%s", import->name);
    *ret = TAKE(import);
    return NULL;
}

static void *close_recording(void *argument)
{
    struct import *import = argument;
    recorder_destroy(import->recorder);
    source_destroy(import->source);
    return NULL;
}

void import_destroy(struct import *import)
{
    if (!import)
        return;
    folded_import_destroy(import->folded);
    if (import->has_closer)
        pthread_join(import->closer, NULL);
    else
        close_recording(import);
    profile_destroy(import->profile);
    data_input_deinit(&import->input);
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
    // A perf.data doesn't tell which files there were, nor in which folder.
    vector_for_each (word, &facts->command)
        profile_add_argument(profile, *word, false);
    vector_for_each (note, &facts->notes)
        profile_note(profile, NOTE_RECORDING, 0, *note, NULL);
    profile->facts.host = profile_intern_string(profile, facts->host);
    profile->facts.start_unix_ns = facts->start_unix_ns;
    profile->facts.ready = true;
    profile->facts.finished = facts->is_whole;
    note_own_usage(&profile->facts);
    import->has_ended = true;
    // To unmap the modules takes as long as to write the profile.
    SCOPED(error_guard)
    struct error *error = thread_start("sps:close", close_recording, import, &import->closer);
    import->has_closer = !error;
}

static struct error *read_folded(struct import *import)
{
    struct cursor *unread = &import->input.outer.unread;
    if (data_input_fill(&import->input, 1))
        return folded_import_add(import->folded,
                                 cursor_span(unread, MIN(cursor_left(unread), FOLDED_STEP)));
    return data_input_failure(&import->input, "it") ?: folded_import_finish(import->folded);
}

struct error *import_step(struct import *import)
{
    if (import->folded) {
        struct error *error = read_folded(import);
        return error ? error_prefix(error, "%s", import->name) : NULL;
    }
    struct error *error = recorder_step(import->recorder);
    if (!error && import->source->ended)
        finish(import);
    return error;
}

bool import_is_done(const struct import *import)
{
    return import->folded ? import->profile->facts.finished : import->has_ended;
}
