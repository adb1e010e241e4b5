#include "report/export/pprof.h"

#include <inttypes.h>

#include "base/hash.h"
#include "profile/query/quality.h"
#include "report/pprof.pb-c.h"

struct function_key {
    name_id name;
    function_id function;
    string_id file;
};

/** Each string, mapping, function and location is written when it is first needed. */
struct writer {
    FILE *out;
    const struct pprof_rows *rows;
    const struct pprof_part *part;
    const struct profile *profile;
    struct byte_vector packed;

    VECTOR(char *) strings;
    struct id_index string_index;
    VECTOR(struct function_key) functions;
    struct id_index function_index;
    /** By module; 0 until it is written. */
    struct u32_vector mapping_ids;
    uint32_t mapping_count;
    /** By site: of it and the calls that it is inlined into; and of it alone. */
    struct u32_vector location_ids;
    struct u32_vector lone_location_ids;
    uint32_t location_count;
    uint32_t truncated_id;
    /** By string id: its index as a label's value. */
    struct u32_vector label_texts;
    int64_t thread_key, pid_key, tid_key, marker_key;

    struct u64_vector stack;
};

#define MESSAGE(type, descriptor, ...)                                                             \
    ((Pprof__##type){ PROTOBUF_C_MESSAGE_INIT(&pprof__##descriptor##__descriptor), __VA_ARGS__ })
/** Writes a Profile that has just these fields. */
#define PUT(writer, ...) put_profile(writer, &MESSAGE(Profile, profile, __VA_ARGS__))

static void put_profile(struct writer *writer, const Pprof__Profile *profile)
{
    vector_reserve(&writer->packed, pprof__profile__get_packed_size(profile));
    fwrite_unlocked(writer->packed.items, 1, pprof__profile__pack(profile, writer->packed.items),
                    writer->out);
}

static int64_t string_of(struct writer *writer, const char *text)
{
    SCOPED(free_guard) char *inert = text_inert(text);
    uint64_t hash = secret_hash_bytes(inert, strlen(inert));
    id_index_for_each_match (id, &writer->string_index, hash)
        if (strcmp(writer->strings.items[id], inert) == 0)
            return id;
    PUT(writer, .n_strings = 1, .strings = &inert);
    id_index_add(&writer->string_index, hash, writer->strings.count);
    vector_push(&writer->strings, TAKE(inert));
    return (int64_t)writer->strings.count - 1;
}

static int64_t string_of_id(struct writer *writer, string_id id)
{
    return string_of(writer, profile_string(writer->profile, id));
}

/** A `limit` of 0 is none. */
static int64_t limited_string_of(struct writer *writer, const char *whole, size_t limit)
{
    SCOPED(free_guard) char *text = text_inert(whole);
    size_t length = MIN(strlen(text), limit ?: SIZE_MAX);
    while ((text[length] & 0xc0) == 0x80) // within a character
        length--;
    text[length] = '\0';
    return string_of(writer, text);
}

static int64_t label_text(struct writer *writer, string_id id)
{
    if (id && !writer->label_texts.items[id])
        writer->label_texts.items[id] = (uint32_t)limited_string_of(
            writer, profile_string(writer->profile, id), writer->part->label_limit);
    return writer->label_texts.items[id];
}

/** Addresses are those in the file, which is what pprof takes a mapping of all memory to mean. */
static uint64_t mapping_of(struct writer *writer, module_id id)
{
    if (!id || writer->mapping_ids.items[id])
        return writer->mapping_ids.items[id];
    const struct profile_module *module = &writer->profile->modules.items[id];
    Pprof__Mapping mapping = MESSAGE(
        Mapping, mapping, .id = ++writer->mapping_count, .end_address = UINT64_MAX,
        .has_functions = true, .has_files = true, .has_lines = true, .has_inlined_calls = true);
    mapping.path = string_of_id(writer, module->path);
    mapping.build_id = string_of_id(writer, module->build_id);
    PUT(writer, .n_mappings = 1, .mappings = &(Pprof__Mapping *){ &mapping });
    return writer->mapping_ids.items[id] = (uint32_t)mapping.id;
}

static uint64_t function_of(struct writer *writer, const struct site *site)
{
    struct function_key key = { site->name, site->place.function, site->place.file };
    uint64_t hash = secret_hash_bytes(&key, sizeof key);
    id_index_for_each_match (id, &writer->function_index, hash)
        if (memcmp(&writer->functions.items[id], &key, sizeof key) == 0)
            return id + 1;
    id_index_add(&writer->function_index, hash, writer->functions.count);
    vector_push(&writer->functions, key);

    Pprof__Function function = MESSAGE(Function, function, .id = writer->functions.count);
    function.name = string_of(writer, name_text(&writer->rows->sites.query->names, site->name));
    function.file = string_of_id(writer, site->place.file);
    // pprof would rewrite a name that equals its system name, and cut "a<b>(c)" down to "a".
    if (site->frame.place_count)
        function.full_name =
            string_of_id(writer, writer->profile->functions.items[key.function].name);
    if (function.full_name == function.name)
        function.full_name = 0;
    PUT(writer, .n_functions = 1, .functions = &(Pprof__Function *){ &function });
    return function.id;
}

/** Of `innermost` and the `count - 1` sites before it. */
static uint32_t put_location(struct writer *writer, const struct site *innermost, size_t count)
{
    SCOPED(free_guard) Pprof__Line *lines = xcalloc(count, sizeof *lines);
    SCOPED(free_guard) Pprof__Line **pointers = xcalloc(count, sizeof(Pprof__Line *));
    for (size_t i = 0; i < count; i++) {
        const struct site *site = innermost - i;
        lines[i] = MESSAGE(Line, line, .function_id = function_of(writer, site),
                           .number = site->place.line);
        pointers[i] = &lines[i];
    }
    Pprof__Location location =
        MESSAGE(Location, location, .id = ++writer->location_count,
                .mapping_id = mapping_of(writer, innermost->frame.module),
                .address = innermost->frame.svma, .n_lines = count, .lines = pointers);
    PUT(writer, .n_locations = 1, .locations = &(Pprof__Location *){ &location });
    return (uint32_t)location.id;
}

/** Takes the innermost location off `*stack`. Collapsed recursion may have parted its sites. */
static uint32_t pop_location(struct writer *writer, uint32_t *stack)
{
    const struct sites *sites = &writer->rows->sites;
    const struct site_stack *stacks = sites->stacks.items;
    uint32_t site = stacks[*stack].site, caller = stacks[*stack].caller;
    size_t count = 1, wanted = sites->all.items[site].inline_depth + 1;
    for (; count < wanted && caller != NO_CALLER && stacks[caller].site == site - count; count++)
        caller = stacks[caller].caller;
    bool is_whole = count == wanted;
    *stack = is_whole ? caller : stacks[*stack].caller;
    uint32_t *id = &(is_whole ? &writer->location_ids : &writer->lone_location_ids)->items[site];
    if (!*id)
        *id = put_location(writer, &sites->all.items[site], is_whole ? count : 1);
    return *id;
}

static uint32_t truncated_location(struct writer *writer)
{
    if (!writer->truncated_id) {
        struct site site = { .name =
                                 names_intern(&writer->rows->sites.query->names, "[truncated]") };
        writer->truncated_id = put_location(writer, &site, 1);
    }
    return writer->truncated_id;
}

static void list_locations(struct writer *writer, uint32_t stack)
{
    size_t limit = writer->part->depth_limit ?: SIZE_MAX;
    writer->stack.count = 0;
    while (stack != NO_CALLER && writer->stack.count < limit)
        vector_push(&writer->stack, pop_location(writer, &stack));
    if (stack != NO_CALLER)
        vector_last(&writer->stack) = truncated_location(writer);
}

static void put_row(struct writer *writer, const struct pprof_row *row)
{
    const struct profile_thread *thread = row->thread;
    bool has_times = profile_has_times(writer->profile);
    Pprof__Label labels[4], *pointers[] = { &labels[0], &labels[1], &labels[2], &labels[3] };
    size_t count = 0;
    if (thread && thread->name)
        labels[count++] = MESSAGE(Label, label, .key = writer->thread_key,
                                  .text = label_text(writer, thread->name));
    if (thread && has_times && !writer->rows->merges_threads) {
        labels[count++] = MESSAGE(Label, label, .key = writer->pid_key, .number = thread->pid);
        labels[count++] = MESSAGE(Label, label, .key = writer->tid_key, .number = thread->tid);
    }
    if (row->marker)
        labels[count++] = MESSAGE(Label, label, .key = writer->marker_key,
                                  .text = label_text(writer, row->marker));

    list_locations(writer, row->stack);
    int64_t values[] = { (int64_t)row->count, (int64_t)row->weight };
    Pprof__Sample sample =
        MESSAGE(Sample, sample, .n_location_ids = writer->stack.count,
                .location_ids = writer->stack.items, .n_values = has_times ? 2 : 1,
                .values = has_times ? values : &values[1], .n_labels = count, .labels = pointers);
    if (writer->rows->sites.query->measure.kind == MEASURE_HEAP) {
        sample.n_values = PPROF_HEAP_VALUES;
        sample.values = (int64_t *)row->heap;
    }
    PUT(writer, .n_samples = 1, .samples = &(Pprof__Sample *){ &sample });
}

static Pprof__Quantity quantity(struct writer *writer, const char *type, const char *unit)
{
    int64_t type_index = string_of(writer, type);
    return MESSAGE(Quantity, quantity, .type = type_index, .unit = string_of(writer, unit));
}

static Pprof__Quantity weight_quantity(struct writer *writer)
{
    const struct query *query = writer->rows->sites.query;
    const struct measure *measure = &query->measure;
    const char *unit = measure->unit == UNIT_EVENTS ? "count" : measure->unit_name;
    if (query_has_call_counts(query))
        return quantity(writer, "time", unit);
    if (measure->is_cpu_time)
        return quantity(writer, query->filter->wall ? "wall" : "cpu", unit);
    if (measure->weight_per_count) {
        // Values are whole, so fractions need a smaller unit.
        SCOPED(free_guard) char *fraction = xasprintf("/%" PRIu64, measure->weight_per_count);
        return quantity(writer, "samples", measure->weight_per_count > 1 ? fraction : unit);
    }
    // Pyroscope takes no dash here.
    SCOPED(free_guard) char *event = xstrdup(measure->name);
    for (char *at = event; (at = strpbrk(at, "-:"));)
        *at = '_';
    return quantity(writer, *event ? event : "events", unit);
}

static void put_heap_types(struct writer *writer, measure_id id)
{
    static const char *const names[PPROF_HEAP_VALUES] = { "alloc_objects", "alloc_space",
                                                          "inuse_objects", "inuse_space" };
    static const size_t shown[HEAP_MEASURE_COUNT] = {
        [HEAP_ALLOCATED] = 1, [HEAP_LIVE] = 3, [HEAP_PEAK] = 3
    };
    for (size_t i = 0; i < PPROF_HEAP_VALUES; i++) {
        Pprof__Quantity type = quantity(writer, names[i], i % 2 ? "bytes" : "count");
        PUT(writer, .n_sample_types = 1, .sample_types = &(Pprof__Quantity *){ &type });
    }
    Pprof__Quantity space = quantity(writer, "space", "bytes");
    int64_t first_shown = string_of(writer, names[shown[heap_measure_of(writer->profile, id)]]);
    PUT(writer, .period_type = &space,
        .period = (int64_t)writer->profile->measures.items[id].period,
        .default_sample_type = first_shown);
}

static void put_header(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct measure *measure = &writer->rows->sites.query->measure;
    struct time_range time = writer->rows->sites.query->time;
    uint64_t end = MIN(time.to ?: UINT64_MAX, profile->facts.wall_ns);
    uint64_t start = profile->facts.start_unix_ns ? profile->facts.start_unix_ns + time.from : 0;
    PUT(writer, .start_unix_ns = (int64_t)(start + writer->part->delay_ns),
        .duration_ns = (int64_t)(end - MIN(end, time.from)));
    if (measure->kind == MEASURE_HEAP) {
        put_heap_types(writer, measure->id);
        return;
    }
    SCOPED(free_guard) char *nouns = xasprintf("%ss", measure->noun);
    Pprof__Quantity samples = quantity(writer, nouns, "count");
    Pprof__Quantity weight = weight_quantity(writer);
    Pprof__Quantity *types[] = { &samples, &weight };
    bool has_times = profile_has_times(profile);
    PUT(writer, .n_sample_types = has_times ? 2 : 1, .sample_types = has_times ? types : &types[1],
        .period_type = &weight, .period = measure->is_cpu_time ? (int64_t)measure->period_ns : 1);
}

static void put_comment(struct writer *writer, const char *topic, const char *text)
{
    SCOPED(free_guard) char *line = xasprintf("%s: %s", topic, text);
    int64_t comment = limited_string_of(writer, line, writer->part->target_limit);
    PUT(writer, .n_comments = 1, .comments = &comment);
}

static void put_remarks(struct writer *writer)
{
    if (writer->part->target_limit) {
        SCOPED(free_guard) char *target = describe_target(writer->profile);
        put_comment(writer, "Target", target);
        return;
    }
    SCOPED(remarks_deinit) struct remarks remarks;
    remarks_init(&remarks, writer->rows->sites.query);
    vector_for_each (remark, &remarks)
        put_comment(writer, remark->topic, remark->text);
}

/** Of the files that are no library, the one with the most sites. */
static module_id main_program(const struct sites *sites)
{
    const struct profile *profile = sites->query->profile;
    SCOPED(free_guard) size_t *counts = xcalloc(profile->modules.count, sizeof *counts);
    vector_for_each (site, &sites->all)
        counts[site->frame.module]++;
    module_id best = 0;
    counts[best] = 0;
    for (module_id id = 1; id < profile->modules.count; id++)
        if (counts[id] > counts[best] && module_is_file(profile, id) &&
            !strstr(profile_module_name(profile, id), ".so"))
            best = id;
    return best;
}

static void writer_deinit(struct writer *writer)
{
    vector_free_all(&writer->strings);
    id_index_deinit(&writer->string_index);
    vector_deinit(&writer->functions);
    id_index_deinit(&writer->function_index);
    vector_deinit(&writer->packed);
    vector_deinit(&writer->mapping_ids);
    vector_deinit(&writer->location_ids);
    vector_deinit(&writer->lone_location_ids);
    vector_deinit(&writer->label_texts);
    vector_deinit(&writer->stack);
}

void pprof_write(FILE *out, const struct pprof_rows *rows, const struct pprof_part *part)
{
    const struct profile *profile = rows->sites.query->profile;
    SCOPED(writer_deinit)
    struct writer writer = { .out = out, .rows = rows, .part = part, .profile = profile };
    vector_extend_to(&writer.mapping_ids, profile->modules.count);
    vector_extend_to(&writer.location_ids, rows->sites.all.count);
    vector_extend_to(&writer.lone_location_ids, rows->sites.all.count);
    vector_extend_to(&writer.label_texts, profile->strings.count);
    // The format wants both of these first.
    string_of(&writer, "");
    mapping_of(&writer, main_program(&rows->sites));
    writer.thread_key = string_of(&writer, "thread");
    writer.pid_key = string_of(&writer, "pid");
    writer.tid_key = string_of(&writer, "tid");
    writer.marker_key = string_of(&writer, "marker");

    put_header(&writer);
    put_remarks(&writer);
    for (size_t i = 0; i < part->count && !ferror(out); i++)
        put_row(&writer, &rows->items[part->first + i]);
}

static void write_pprof(const struct export_job *job)
{
    SCOPED(pprof_rows_deinit) struct pprof_rows rows;
    pprof_rows_init(&rows, job, false);
    pprof_write(job->out, &rows, &(struct pprof_part){ .count = rows.count });
}

const struct export_format pprof_format = {
    .name = "pprof",
    .suffixes = (const char *const[]){ ".pb", ".pprof", ".prof", NULL },
    .is_gzipped = true,
    .has_times_and_calls = true,
    .write = write_pprof,
};
