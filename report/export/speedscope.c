// speedscope's own format: a "sampled" profile for each thread, with the samples in their order.
#include "profile/query/code/homes.h"
#include "profile/query/quality.h"
#include "profile/query/tables/path_texts.h"
#include "report/export/compact_json.h"
#include "report/export/selection.h"

struct speedscope {
    yajl_gen json;
    const struct query *query;
    const struct selection *selection;
    /** The names in use: a frame is an index in here. */
    struct u32_vector frames;
    struct path_texts stacks;
    struct json_batch batch;
};

static char *add_frame(name_id name, void *context)
{
    struct speedscope *file = context;
    vector_push(&file->frames, name);
    return xasprintf(",%zu", file->frames.count - 1);
}

static void put_samples(struct speedscope *file, const struct selected_thread *thread)
{
    struct json_batch *batch = &file->batch;
    json_put_array(file->json, "samples");
    vector_for_each (sample, &thread->samples) {
        struct text_part stack = path_text(&file->stacks, sample->path);
        char *at = json_batch_begin(batch, stack.length + 1);
        memcpy(at, stack.start, stack.length);
        at[0] = '[';
        at[stack.length] = ']';
        json_batch_end(batch, at + stack.length + 1);
    }
    json_batch_flush(batch);
    yajl_gen_array_close(file->json);

    json_put_array(file->json, "weights");
    vector_for_each (sample, &thread->samples)
        json_batch_end(batch, write_decimal(json_batch_begin(batch, DECIMAL_SIZE), sample->weight,
                                            file->selection->decimals));
    json_batch_flush(batch);
    yajl_gen_array_close(file->json);
}

static uint64_t weight_of(const struct selected_thread *thread)
{
    uint64_t weight = 0;
    vector_for_each (sample, &thread->samples)
        weight += sample->weight;
    return weight;
}

static const char *const unit_names[UNIT_COUNT] = {
    [UNIT_EVENTS] = "none", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"
};

static void write_thread(struct speedscope *file, const struct selected_thread *thread)
{
    yajl_gen json = file->json;
    const struct profile *profile = file->query->profile;
    int decimals = file->selection->decimals;
    SCOPED(free_guard) char *name = xstrdup(thread_name(profile, thread->thread));
    if (profile_has_times(profile))
        text_append(&name, " ", "(pid %u, tid %u)", thread->thread->pid, thread->thread->tid);

    yajl_gen_map_open(json);
    json_put_name(json, "type", "sampled");
    json_put_name(json, "name", name);
    json_put_name(json, "unit", unit_names[file->selection->unit]);
    json_put_integer(json, "startValue", 0);
    json_word(json, "endValue");
    json_decimal(json, weight_of(thread), decimals);
    put_samples(file, thread);
    yajl_gen_map_close(json);
}

/** It opens on the heaviest. */
static void put_threads(struct speedscope *file)
{
    int64_t count = 0, heaviest = 0;
    uint64_t most = 0;
    json_put_array(file->json, "profiles");
    vector_for_each (thread, &file->selection->threads) {
        uint64_t weight = weight_of(thread);
        if (!weight)
            continue;
        heaviest = weight > most ? count : heaviest;
        most = MAX(most, weight);
        count++;
        write_thread(file, thread);
    }
    yajl_gen_array_close(file->json);
    json_put_integer(file->json, "activeProfileIndex", heaviest);
}

static void write_frame(const struct speedscope *file, name_id id,
                        const struct function_home *homes)
{
    const struct name *name = &file->query->names.all.items[id];
    struct function_home home =
        name->is_function ? homes[name->function] : (struct function_home){ 0 };
    yajl_gen_map_open(file->json);
    json_put_name(file->json, "name", name->text);
    if (home.file)
        json_put_name(file->json, "file", profile_string(file->query->profile, home.file));
    if (home.line)
        json_put_integer(file->json, "line", home.line);
    yajl_gen_map_close(file->json);
}

static void write_speedscope(const struct export_job *job)
{
    SCOPED(selection_deinit) struct selection selection;
    selection_init(&selection, job, CALLS_AS_STRETCHES);
    SCOPED(free_guard) struct function_home *homes = find_function_homes(job->query->profile);
    SCOPED(free_guard) char *target = describe_target(job->query->profile);
    yajl_gen json = compact_json_create(job->out);
    struct speedscope file = { .json = json,
                               .query = job->query,
                               .selection = &selection,
                               .stacks = { &job->query->paths, add_frame, .context = &file },
                               .batch.json = json };

    yajl_gen_map_open(json);
    json_put_verbatim(json, "$schema", "\"https://www.speedscope.app/file-format-schema.json\"");
    json_put_name(json, "exporter", EXPORTER_NAME);
    json_put_name(json, "name", target);
    put_threads(&file);
    json_put_map(json, "shared");
    json_put_each(json, "frames", name, &file.frames, write_frame(&file, *name, homes));
    yajl_gen_map_close(json);
    yajl_gen_map_close(json);

    yajl_gen_free(json);
    vector_deinit(&file.frames);
    path_texts_deinit(&file.stacks);
    vector_deinit(&file.batch.text);
}

const struct export_format speedscope_format = {
    .name = "speedscope",
    .suffixes = (const char *const[]){ ".speedscope.json", ".speedscope", NULL },
    .write = write_speedscope,
};
