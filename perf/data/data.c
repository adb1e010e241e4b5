#include "perf/data/data.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "perf/data/data_choice.h"
#include "perf/data/data_order.h"
#include "perf/data/deferred_chains.h"
#include "perf/data/off_cpu.h"
#include "perf/data/recorded_kernel.h"
#include "perf/read/decode.h"

#define MAX_AMOUNT (UINT64_C(1) << 62)
#define RECORDS_PER_READ 128
/** Up to this many skipped events have a note each. */
#define FEW_EVENTS 3

struct data {
    struct source source;
    VECTOR(char *) event_names;
    struct data_facts facts;
    struct data_input input;
    struct data_header header;
    struct data_order order;
    struct throttles throttles;
    struct deferred_chains deferred;
    /** The choice of an event may still change, so the samples of all are kept. */
    bool is_undecided;
    /** One of the events that it gives is of time off the CPU. */
    bool is_off_cpu;
    /** By id, and by thread where each counts apart: the last value that a group has read. */
    struct map group_counts;
    struct off_cpu_threads off_cpu;
    char *first_exec_name;
    uint64_t unreadable_records;
    /** As told along the way. */
    uint64_t told_losses;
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

static void hand_over(struct event *event, void *context)
{
    struct data *data = context;
    if (!data->facts.start_time)
        data->facts.start_time = data->source.read_until = data->order.first_time;
    event->time = data->source.read_until = MAX(data->source.read_until, event->time);
    if (!data->is_off_cpu || off_cpu_pass(&data->off_cpu, event))
        data->handle(event, data->context);
}

static enum decode_result decode(const struct data_event *origin, const struct data_record *record,
                                 struct decoded *ret)
{
    enum decode_result result = decode_record(&origin->attr, record->bytes, ret);
    bool is_wait = origin->is_off_cpu && record->type == PERF_RECORD_SAMPLE;
    return is_wait && !off_cpu_decode(ret) ? DECODE_MALFORMED : result;
}

/** Samples and throttling are of one event. All else is of the threads. */
static bool is_wanted(const struct data_event *origin, uint32_t type)
{
    return origin->is_chosen || origin->further || data_event_reads_group(origin) ||
           (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_THROTTLE &&
            type != PERF_RECORD_UNTHROTTLE);
}

/** Makes up for what perf was told to leave out of a sample in the kernel. */
static void complete_kernel_sample(struct sample_event *sample, const struct held_record *held)
{
    const struct perf_event_attr *attr = &held->event->attr;
    if (!(attr->sample_type & PERF_SAMPLE_STACK_USER) &&
        (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN) || attr->exclude_callchain_user))
        sample->lacks_user_part = true;
    // The address may also be in a guest's kernel, whose names we don't have.
    struct cursor record = cursor_over(held->record.bytes);
    if (!sample->kernel_chain.size && sample->avma &&
        (decode_header(&record).misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        sample->kernel_chain = (struct span){ (const uint8_t *)&sample->avma, sizeof sample->avma };
}

static void deliver_as(struct data *data, const struct data_event *origin, struct decoded *decoded)
{
    decoded->event.further = origin->further;
    if (!origin->is_chosen && !origin->further)
        return;
    if (decoded->cookie)
        deferred_chains_add_sample(&data->deferred, &decoded->event, decoded->cookie);
    else
        hand_over(&decoded->event, data);
}

/** Each event of the group gets a sample here, for what it has counted since the last. */
static void deliver_group(struct data *data, const struct perf_event_attr *attr,
                          struct decoded *decoded)
{
    for (struct cursor counts = cursor_over(decoded->counts); cursor_left(&counts);) {
        uint64_t value = cursor_u64(&counts), id = cursor_u64(&counts);
        cursor_skip(&counts, attr->read_format & FORMAT_HAS_LOST ? sizeof(uint64_t) : 0);
        const struct data_event *member = map_get(&data->header.events_by_id, id);
        if (!member)
            continue;
        uint64_t key = attr->inherit ? hash_combine(id, decoded->event.tid) : id;
        uint64_t *last = map_get(&data->group_counts, key);
        if (!last)
            map_put(&data->group_counts, key, last = xcalloc(1, sizeof *last));
        uint64_t weight = value >= *last ? value - *last : value; // a later thread with that tid
        *last = value;
        if (!weight || weight > MAX_AMOUNT - data->amounts)
            continue;
        data->amounts += weight;
        decoded->event.sample.weight = weight;
        deliver_as(data, member, decoded);
    }
}

static void deliver_sample(struct data *data, const struct held_record *held,
                           struct decoded *decoded)
{
    if (decoded->event.sample.in_kernel)
        complete_kernel_sample(&decoded->event.sample, held);
    if (data_event_reads_group(held->event))
        deliver_group(data, &held->event->attr, decoded);
    else
        deliver_as(data, held->event, decoded);
}

static void deliver_other(struct data *data, struct event *event)
{
    if (event->type == EVENT_MAPPING && !event->mapping.build_id)
        event->mapping.build_id = data_header_build_id(&data->header, event->mapping.path);
    if (event->type == EVENT_EXEC && !data->first_exec_name)
        data->first_exec_name = xstrdup(event->name);
    if (event->type == EVENT_EXEC || event->type == EVENT_EXIT)
        deferred_chains_end_thread(&data->deferred, event->tid);
    if (event->type == EVENT_LOST)
        data->told_losses += event->lost.samples;
    hand_over(event, data);
}

static void deliver(const struct held_record *held, void *context)
{
    struct data *data = context;
    const struct data_record *record = &held->record;
    if (!is_wanted(held->event, record->type))
        return;
    struct decoded decoded;
    enum decode_result result = decode(held->event, record, &decoded);
    if (record->type == PERF_RECORD_SAMPLE && result == DECODE_EVENT)
        deliver_sample(data, held, &decoded);
    else if (record->type == RECORD_DEFERRED_CHAIN)
        deferred_chains_add_record(&data->deferred, decoded.event.tid, record->bytes);
    else if (result == DECODE_EVENT || throttles_pair(&data->throttles, result, &decoded))
        deliver_other(data, &decoded.event);
}

static uint64_t summed_loss(const struct data_record *record)
{
    struct cursor body = cursor_at(record->bytes, sizeof(struct perf_event_header));
    return cursor_u64(&body);
}

static void note_unused_record(struct data *data, struct data_event *origin,
                               const struct data_record *record, const struct event *event)
{
    if (record->type == PERF_RECORD_LOST_SAMPLES)
        origin->summed_losses += summed_loss(record);
    // In place of an offset, this mapping has the address of the symbol in its name.
    const struct mapping_event *mapping = &event->mapping;
    struct kernel_list *list = &data->source.kernel_list;
    if (event->type == EVENT_MAPPING && !list->path && starts_with(mapping->path, KERNEL_PATH))
        *list =
            find_kernel_list(mapping->path + strlen(KERNEL_PATH), mapping->offset,
                             mapping->build_id ?: data_header_build_id(&data->header, KERNEL_PATH));
}

/** No real recording comes near these bounds, which keep its profile's sums from overflowing. */
static bool is_plausible(struct data *data, const struct data_event *origin,
                         const struct data_record *record, const struct event *event)
{
    uint64_t amount = 0;
    if (record->type == PERF_RECORD_SAMPLE &&
        (is_wanted(origin, record->type) || data->is_undecided))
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
    enum decode_result result = origin ? decode(origin, record, &decoded) : DECODE_MALFORMED;
    if (result == DECODE_MALFORMED || !is_plausible(data, origin, record, &decoded.event)) {
        data->unreadable_records++;
        return;
    }
    if (result == DECODE_OTHER && record->type != RECORD_DEFERRED_CHAIN) {
        note_unused_record(data, origin, record, &decoded.event);
        return;
    }
    uint64_t time = decoded.event.time;
    if (record->type == PERF_RECORD_SAMPLE) {
        origin->samples++;
        data->is_undecided &= !origin->is_chosen;
        if (origin->is_off_cpu && !time)
            time = data->order.latest_time;
    }
    if (data->is_undecided || is_wanted(origin, record->type))
        data_order_add(&data->order, record, origin, time);
}

static void add_record(struct data *data, const struct data_record *record)
{
    if (record->type < DATA_RECORD_ATTR)
        add_kernel_record(data, record);
    else
        data_header_add_record(&data->header, record);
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

static void note_skipped_events(struct data *data)
{
    SCOPED(vector_guard) VECTOR(const struct data_event *) skipped = { 0 };
    const struct data_event *largest = NULL;
    uint64_t samples = 0;
    vector_for_each (event, &data->header.events) {
        if ((*event)->is_chosen || (*event)->further || !(*event)->samples)
            continue;
        vector_push(&skipped, *event);
        samples += (*event)->samples;
        if (!largest || (*event)->samples > largest->samples)
            largest = *event;
    }
    if (largest && skipped.count > FEW_EVENTS) {
        add_note(data, "skipped %" PRIu64 " samples of %zu other events; import one as with -e %s",
                 samples, skipped.count, largest->name);
        return;
    }
    vector_for_each (event, &skipped)
        add_note(data, "skipped %" PRIu64 " sample%s of %s; import them with -e %s",
                 (*event)->samples, plural((*event)->samples), (*event)->name, (*event)->name);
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
    note_skipped_events(data);
}

static void finish(struct data *data)
{
    data_order_flush(&data->order, deliver, data);
    deferred_chains_flush(&data->deferred);
    uint64_t summed_losses = 0;
    vector_for_each (event, &data->header.events)
        summed_losses += (*event)->is_chosen || (*event)->further ? (*event)->summed_losses : 0;
    if (summed_losses > data->told_losses) {
        struct event event = { .type = EVENT_LOST };
        event.lost.since = data->source.read_until;
        event.lost.samples = summed_losses - data->told_losses;
        hand_over(&event, data);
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
        add_record(data, &record);
        if (record.type == DATA_RECORD_FINISHED_ROUND || data_order_is_full(&data->order)) {
            data_order_end_round(&data->order, deliver, data);
            if (count >= RECORDS_PER_READ)
                return NULL;
        }
    }
    struct error *error = data_input_failure(&data->input, "the recording");
    if (!error && !source->ended)
        finish(data);
    return error;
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
    deferred_chains_deinit(&data->deferred);
    off_cpu_threads_deinit(&data->off_cpu);
    data_order_deinit(&data->order);
    data_header_deinit(&data->header);
    data_input_deinit(&data->input);
    free(source->kernel_list.path);
    free(data->first_exec_name);
    vector_free_all(&data->event_names);
    map_free_all(&data->group_counts);
    free(data);
}

static const struct source_ops data_ops = {
    .read = data_read,
    .stop = data_stop,
    .destroy = data_destroy,
};

/** Its usual name, unless another has that: "cycles" and then "cycles:k". */
static const char *name_event(struct data *data, const struct data_event *event)
{
    const struct event_kind *event_kind = data_event_kind(event);
    char *names[] = { event_kind ? xstrdup(event_kind->name) : data_event_common_name(event),
                      xstrdup(event->name),
                      xasprintf("%s#%zu", event->name, data->event_names.count + 1) };
    size_t choice = 0;
    for (size_t i = 0; i + 1 < ARRAY_SIZE(names); i++)
        vector_for_each (taken, &data->event_names)
            choice += choice == i && !strcmp(*taken, names[i]);
    vector_push(&data->event_names, TAKE(names[choice]));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        free(names[i]);
    return vector_last(&data->event_names);
}

static struct further_event describe_event(struct data *data, const struct data_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    const struct event_kind *event_kind = data_event_kind(event);
    struct further_event described = { name_event(data, event),
                                       .unit = event_kind ? event_kind->unit : "events" };
    data->is_off_cpu |= event->is_off_cpu;
    if (event->is_off_cpu)
        described.unit = TIME_UNIT;
    else if (attr->freq)
        described.hz = attr->sample_freq;
    else if (event_kind && event_kind_is_clock(event_kind) && attr->sample_period)
        described.hz = NS_PER_SECOND / attr->sample_period;
    else
        described.period = attr->sample_period;
    return described;
}

static void describe_further(struct data *data)
{
    const struct data_event *events[MAX_FURTHER_EVENTS];
    data->source.further_count = data_number_further_events(&data->header, events);
    for (size_t i = 0; i < data->source.further_count; i++)
        data->source.further[i] = describe_event(data, events[i]);
}

static void describe(struct data *data, const struct data_event *chosen)
{
    const struct perf_event_attr *attr = &chosen->attr;
    struct source *source = &data->source;
    struct further_event own = describe_event(data, chosen);
    source->event_name = own.event_name;
    source->unit = own.unit;
    source->hz = own.hz;
    source->period = own.period;
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        source->stack_bytes = attr->sample_stack_user;
    source->machine = data->header.machine;
    source->samples_kernel = !attr->exclude_kernel;
    source->written_unix_ns = data->input.written_unix_ns;
    if (!data_event_has_stacks(chosen))
        add_note(data,
                 "the recording has no stacks; for callers, use perf record --call-graph dwarf");
}

/** Reads on to the first sample of the event that was chosen. If it has none, another is. */
static struct error *settle_choice(struct data *data, const struct data_event **chosen)
{
    struct data_record record;
    while (data->is_undecided && !data_order_is_full(&data->order) &&
           data_input_next(&data->input, &record))
        add_record(data, &record);
    if (!data->is_undecided)
        return NULL;
    data->is_undecided = false;
    return data_choose_event(&data->header, NULL, chosen);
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
    data->is_undecided = !event && data_has_rival_event(&data->header);
    if (has_record)
        add_kernel_record(data, &record);
    if ((error = settle_choice(data, &chosen)))
        return error;
    describe(data, chosen);
    if (!event)
        describe_further(data);
    return NULL;
}

struct error *data_take(struct data_input *input, const char *event, struct source **ret)
{
    struct data *data = xcalloc(1, sizeof *data);
    data->source = (struct source){ .ops = &data_ops, .name = "perf.data", .fd = -1 };
    data->deferred = (struct deferred_chains){ hand_over, .context = data };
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
