#include "perf/data/data.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/units.h"
#include "perf/data/data_choice.h"
#include "perf/data/data_order.h"
#include "perf/data/running_kernel.h"
#include "perf/open/event_kind.h"
#include "perf/read/decode.h"

#define MAX_AMOUNT (UINT64_C(1) << 62)
#define RECORDS_PER_READ 128
#define KERNEL_PATH "[kernel.kallsyms]"
#define KERNEL_TEXT_PATH KERNEL_PATH "_text"

struct data {
    struct source source;
    char *event_name;
    struct data_facts facts;
    struct data_input input;
    struct data_header header;
    struct data_order order;
    struct throttles throttles;
    char *first_exec_name;
    uint64_t unreadable_records;
    /** As told along the way, and as summed up at the end by perf 6.1 and later. */
    uint64_t told_losses;
    uint64_t summed_losses;
    /** All weights and losses so far. */
    uint64_t amounts;

    // Of the read in progress.
    event_handler *handle;
    void *context;
};

static struct data *data_of(struct source *source)
{
    return CONTAINER_OF(source, struct data, source);
}

#define add_note(data, ...) vector_push(&(data)->facts.notes, xasprintf(__VA_ARGS__))

static void hand_over(struct data *data, struct event *event)
{
    if (!data->facts.start_time)
        data->facts.start_time = data->source.read_until = data->order.first_time;
    event->time = data->source.read_until = MAX(data->source.read_until, event->time);
    data->handle(event, data->context);
}

static void deliver(const struct held_record *held, void *context)
{
    struct data *data = context;
    struct decoded decoded;
    struct event *event = &decoded.event;
    enum decode_result result = decode_record(&held->event->attr, held->record.bytes, &decoded);
    if (result != DECODE_EVENT && !throttles_pair(&data->throttles, result, &decoded))
        return;
    if (event->type == EVENT_MAPPING && !event->mapping.build_id)
        event->mapping.build_id = data_header_build_id(&data->header, event->mapping.path);
    if (event->type == EVENT_EXEC && !data->first_exec_name)
        data->first_exec_name = xstrdup(event->name);
    if (event->type == EVENT_LOST)
        data->told_losses += event->lost.samples;
    hand_over(data, event);
}

static uint64_t summed_loss(const struct data_record *record)
{
    struct cursor body = cursor_at(record->bytes, sizeof(struct perf_event_header));
    return cursor_u64(&body);
}

static void note_unused_record(struct data *data, const struct data_event *origin,
                               const struct data_record *record, const struct event *event)
{
    if (record->type == PERF_RECORD_LOST_SAMPLES && origin->is_chosen)
        data->summed_losses += summed_loss(record);
    // In place of an offset, this mapping has the address of the symbol in its name.
    if (event->type == EVENT_MAPPING && !strcmp(event->mapping.path, KERNEL_TEXT_PATH))
        data->source.is_of_running_kernel = is_running_kernel(
            event->mapping.offset,
            event->mapping.build_id ?: data_header_build_id(&data->header, KERNEL_PATH));
}

/** No real recording comes near these bounds, which keep its profile's sums from overflowing. */
static bool is_plausible(struct data *data, const struct data_event *origin,
                         const struct data_record *record, const struct event *event)
{
    uint64_t amount = 0;
    if (record->type == PERF_RECORD_SAMPLE && origin->is_chosen)
        amount = event->sample.weight;
    else if (record->type == PERF_RECORD_LOST)
        amount = event->lost.samples;
    else if (record->type == PERF_RECORD_LOST_SAMPLES)
        amount = summed_loss(record);
    if (event->time > MAX_AMOUNT || amount > MAX_AMOUNT - data->amounts)
        return false;
    data->amounts += amount;
    return true;
}

static void add_kernel_record(struct data *data, const struct data_record *record)
{
    struct data_event *origin = data_header_event_of(&data->header, record->bytes);
    struct decoded decoded;
    enum decode_result result =
        origin ? decode_record(&origin->attr, record->bytes, &decoded) : DECODE_MALFORMED;
    if (result == DECODE_MALFORMED || !is_plausible(data, origin, record, &decoded.event)) {
        data->unreadable_records++;
    } else if (result == DECODE_OTHER) {
        note_unused_record(data, origin, record, &decoded.event);
    } else {
        bool is_sample = record->type == PERF_RECORD_SAMPLE;
        origin->samples += is_sample;
        if (origin->is_chosen || (!is_sample && result == DECODE_EVENT))
            data_order_add(&data->order, record, origin, decoded.event.time);
    }
}

static void note_damage(struct data *data)
{
    const char *damage = NULL;
    if (data->header.is_unfinished)
        damage = "perf never finished this recording";
    else if (data->input.ending == DATA_DAMAGED)
        damage = "the recording is damaged";
    else if (data->input.ending == DATA_UNPACKS_TOO_FAR)
        damage = "the recording unpacks past the limit of 8,192 times its size";
    else if (data->input.ending == DATA_CUT_OFF || data->header.is_cut_off)
        damage = "the recording is cut off";
    if (damage)
        add_note(data, "%s; the profile has all that comes before that point", damage);
    if (data->unreadable_records)
        add_note(data, "skipped %" PRIu64 " damaged record%s", data->unreadable_records,
                 plural(data->unreadable_records));
    data->facts.is_whole = !damage && !data->unreadable_records;
}

static void complete_facts(struct data *data)
{
    const struct data_header *header = &data->header;
    struct data_facts *facts = &data->facts;
    size_t start = data_command_start(header, data->first_exec_name);
    for (size_t i = start; i < header->arguments.count; i++)
        vector_push(&facts->command, header->arguments.items[i]);
    facts->host = header->host;
    uint64_t start_unix_ns = header->reference_unix_ns + facts->start_time - header->reference_time;
    if (header->reference_unix_ns && start_unix_ns <= MAX_AMOUNT)
        facts->start_unix_ns = start_unix_ns;
    note_damage(data);
    vector_for_each (event, &header->events)
        if (!(*event)->is_chosen && (*event)->samples)
            add_note(data, "skipped %" PRIu64 " sample%s of %s; import them with -e %s",
                     (*event)->samples, plural((*event)->samples), (*event)->name, (*event)->name);
}

static void finish(struct data *data)
{
    data_order_flush(&data->order, deliver, data);
    if (data->summed_losses > data->told_losses) {
        struct event event = { .type = EVENT_LOST };
        event.lost.since = data->source.read_until;
        event.lost.samples = data->summed_losses - data->told_losses;
        hand_over(data, &event);
    }
    complete_facts(data);
    data->source.ended = true;
}

/** Whole rounds. With 64 KiB of stack, perf ends one every few samples. */
static struct error *data_read(struct source *source, event_handler *handle, void *context)
{
    struct data *data = data_of(source);
    data->handle = handle;
    data->context = context;
    size_t count = 0;
    for (struct data_record record; data_input_next(&data->input, &record); count++) {
        if (record.type < DATA_RECORD_ATTR)
            add_kernel_record(data, &record);
        else
            data_header_add_record(&data->header, &record);
        if (record.type == DATA_RECORD_FINISHED_ROUND || data_order_is_full(&data->order)) {
            data_order_end_round(&data->order, deliver, data);
            if (count >= RECORDS_PER_READ)
                return NULL;
        }
    }
    if (data->input.read_error)
        return error_os(data->input.read_error, "cannot read the recording");
    if (!source->ended)
        finish(data);
    return NULL;
}

static void data_stop(struct source *source)
{
    struct data_input *input = &data_of(source)->input;
    if (!input->ending)
        input->ending = DATA_CUT_OFF;
}

static void data_destroy(struct source *source)
{
    struct data *data = data_of(source);
    vector_free_all(&data->facts.notes);
    vector_deinit(&data->facts.command);
    throttles_deinit(&data->throttles);
    data_order_deinit(&data->order);
    data_header_deinit(&data->header);
    data_input_deinit(&data->input);
    free(data->first_exec_name);
    free(data->event_name);
    free(data);
}

static const struct source_ops data_ops = {
    .read = data_read,
    .stop = data_stop,
    .destroy = data_destroy,
};

static void describe(struct data *data, const struct data_event *chosen)
{
    const struct perf_event_attr *attr = &chosen->attr;
    const struct event_kind *event_kind = event_kind_of_config(attr->type, attr->config);
    struct source *source = &data->source;
    source->event_name = data->event_name = xstrdup(event_kind ? event_kind->name : chosen->name);
    source->unit = event_kind ? event_kind->unit : "events";
    if (attr->freq)
        source->hz = attr->sample_freq;
    else if (event_kind && event_kind_is_clock(event_kind))
        source->hz = NS_PER_SECOND / attr->sample_period;
    else
        source->period = attr->sample_period;
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        source->stack_bytes = attr->sample_stack_user;
    source->machine = data->header.machine;
    source->samples_kernel = !attr->exclude_kernel;
    source->written_unix_ns = data->input.written_unix_ns;
    if (!data_event_has_stacks(chosen))
        add_note(data,
                 "the recording has no stacks; for callers, use perf record --call-graph dwarf");
}

static struct error *open_recording(struct data *data, const char *event)
{
    struct error *error = data_header_init(&data->header, &data->input);
    if (error)
        return error;

    // A pipe tells its events before the first of the kernel's records.
    struct data_record record;
    bool has_record;
    while ((has_record = data_input_next(&data->input, &record)) && record.type >= DATA_RECORD_ATTR)
        data_header_add_record(&data->header, &record);
    if (!data->header.events.count && data->input.ending && data->input.ending != DATA_ENDED)
        return data_header_damage();
    const struct data_event *chosen = NULL;
    if ((error = data_choose_event(&data->header, event, &chosen)))
        return error;
    describe(data, chosen);
    if (has_record)
        add_kernel_record(data, &record);
    return NULL;
}

struct error *data_take(struct data_input *input, const char *event, struct source **ret)
{
    struct data *data = xcalloc(1, sizeof *data);
    data->source = (struct source){ .ops = &data_ops, .name = "perf.data", .fd = -1 };
    data->input = *input;
    *input = (struct data_input){ .pipe_fd = -1 };
    struct error *error = open_recording(data, event);
    if (error)
        data_destroy(&data->source);
    else
        *ret = &data->source;
    return error;
}

struct error *data_open(const char *path, const char *event, struct source **ret)
{
    SCOPED(data_input_deinit) struct data_input input;
    struct error *error = data_input_init(&input, path) ?: data_take(&input, event, ret);
    return error ? error_prefix(error, "%s", data_input_name(path)) : NULL;
}

const struct data_facts *data_facts(struct source *source)
{
    return &data_of(source)->facts;
}
