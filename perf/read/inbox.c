#include "perf/read/inbox.h"

#include "base/thread.h"
#include "source/event_payload.h"

#define BLOCK_BYTES (256 * KIB)
/** To wake the drain costs as much as ten samples. So it is called for this part of an inbox. */
#define LOADS_AN_INBOX 16
/** A second's samples then come at once. */
#define DOZING_SPARE_BLOCKS 12
#define ALL_INBOXES_BYTES (32 * MIB)
#define LEAST_INBOX_BYTES (4 * MIB)
/** A need shows only in a sample that then misses its read. So readers stay eager for long. */
#define EAGER_NS (10 * NS_PER_SECOND)
/** Among a crowd, a thread that overruns its slice waits for long, and must not hold the lock. */
#define TURN_IN_CROWD_NS (70 * NS_PER_US)
#define READ_BYTES_A_SAMPLE (256 * KIB)
#define LATE_FOR_NS NS_PER_SECOND
#define OVERDUE_NS (8 * NS_PER_MS)
#define CROWDED_FOR_NS (2 * NS_PER_SECOND)

void inbox_init(struct inbox *inbox, struct perf_events *perf, size_t channel,
                struct stack_reach *reach, int64_t clock_offset)
{
    uint64_t period_ns = samples_by_clock(&perf->attrs) ? perf->attrs.sampler.sample_period : 0;
    uint64_t now = clock_now();
    size_t max_bytes = MAX(ALL_INBOXES_BYTES / perf->cpu_count, LEAST_INBOX_BYTES);
    size_t load_blocks = max_bytes / LOADS_AN_INBOX / BLOCK_BYTES;
    *inbox = (struct inbox){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .channel = &perf->channels.items[channel],
        .perf = perf,
        .attrs = perf->attrs,
        .reach = reach,
        .clock_offset = clock_offset,
        .max_bytes = max_bytes,
        .blocks = { BLOCK_BYTES,
                    .max_spare = perf->plan.dozes ? DOZING_SPARE_BLOCKS : load_blocks + 2 },
        .youth = { .usual_period_ns = period_ns },
        .overload = { period_ns, .last_sample_at = now },
        .latest_time = now,
        .filled_until = now,
        // A reader that takes the thread's CPU at each sample can't be outrun.
        .eager_until = perf->plan.needs_brake ? UINT64_MAX : 0,
    };
}

void inbox_deinit(struct inbox *inbox)
{
    while (inbox->taken)
        free(blocks_recycle(&inbox->blocks, &inbox->taken));
    blocks_deinit(&inbox->blocks);
    youth_reset(&inbox->youth);
    vector_deinit(&inbox->read_buffer);
}

static void post(struct inbox *inbox, const struct letter *letter)
{
    const struct event *event = &letter->decoded.event;
    bool is_event = letter->result == DECODE_EVENT;
    size_t size = sizeof *letter + (is_event ? event_payload_size(event) : 0);
    struct letter *copy = blocks_append(&inbox->blocks, size);
    *copy = *letter;
    if (is_event)
        event_stow_payload(&copy->decoded.event, (uint8_t *)(copy + 1));
    inbox->fresh_bytes += size;
    inbox->has_news |=
        letter->is_urgent || (event->type != EVENT_SAMPLE && event->type != EVENT_SWITCH);
}

/** A full ring may still have room for small records, so one gap can be told in many parts. */
static void post_loss(struct inbox *inbox)
{
    if (!inbox->dropped && !(inbox->overload.has_ended && inbox->overload.owed >= 1))
        return;
    struct letter letter = { DECODE_EVENT, .dropped = inbox->dropped };
    struct event *loss = &letter.decoded.event;
    *loss = (struct event){ EVENT_LOST, .time = inbox->latest_time };
    loss->lost.since = MIN(inbox->overload.last_sample_at, loss->time);
    if (inbox->channel->only_tracks)
        loss->lost.records = inbox->dropped;
    else
        loss->lost.samples = overload_add_loss(&inbox->overload, inbox->dropped, loss->time);
    if (inbox->attrs.sampler.context_switch && !inbox->channel->only_tracks)
        loss->lost.switches = inbox->dropped - MIN(loss->lost.samples, inbox->dropped);
    inbox->dropped = 0;
    post(inbox, &letter);
}

/** Returns false if it is dropped. */
static bool weigh(struct inbox *inbox, struct letter *letter)
{
    struct event *event = &letter->decoded.event;
    if (event->further) {
        // The sampler then has only its part of a loss. The others count their own.
        if (inbox->attrs.sampler.read_format & FORMAT_HAS_LOST)
            overload_add_other(&inbox->overload);
        return true;
    }
    double share = youth_share(&inbox->youth, &letter->decoded);
    double extra = overload_add_sample(&inbox->overload, share, event->time);
    uint64_t stride = thinner_stride(inbox->blocks.busy_bytes, inbox->max_bytes);
    uint64_t count = share > 0 ? thinner_take(&inbox->thinner, share + extra, stride) : 0;
    letter->is_young = youth_owns(&inbox->youth, &letter->decoded);
    event->sample.weight =
        count * (letter->is_young ? inbox->youth.usual_period_ns : event->sample.weight);
    if (count && (extra > 0 || stride > 1))
        event->sample.left_out = (uint32_t)count - 1;
    return count;
}

/** A huge stack would hold its thread up at each sample. So few are read, which stand for more. */
static bool thin_huge_stacks(struct inbox *inbox, struct sample_event *sample, size_t rest_bytes)
{
    uint64_t stride = rest_bytes / READ_BYTES_A_SAMPLE;
    if (stride < 2 || !inbox->youth.usual_period_ns)
        return true;
    if (++inbox->huge_stacks % stride)
        return false;
    sample->weight *= stride;
    sample->left_out = (uint32_t)(stride * (1 + sample->left_out) - 1);
    return true;
}

/** Returns false if the sample is dropped. */
static bool read_beyond(struct inbox *inbox, struct letter *letter, struct instant *instant)
{
    struct event *event = &letter->decoded.event;
    struct thread_id thread = { (pid_t)event->pid, (pid_t)event->tid };
    struct errand errand;
    enum need need = reach_assess(inbox->reach, thread, &event->sample,
                                  inbox->attrs.sampler.sample_stack_user, &errand);
    letter->is_urgent = errand.is_surprising && !letter->is_young;
    if (need != NEED_NONE)
        inbox->eager_until =
            MAX(inbox->eager_until,
                event->time + (errand.is_known_need ? EAGER_NS : EAGER_ON_TRIAL_NS));
    if (!thin_huge_stacks(inbox, &event->sample, errand.rest_bytes))
        return false;
    if (need != NEED_READ)
        return true;
    if (!instant || !instant_is_fresh(instant, thread, event->time)) {
        if (!instant || instant_has_queued(instant))
            inbox->late_until = event->time + LATE_FOR_NS;
    } else if (reach_read(inbox->reach, &errand, &event->sample, &inbox->read_buffer) &&
               !instant_has_lasted(instant, thread)) {
        event->sample.stack_rest.size = event->sample.pieces.size = 0;
    }
    return true;
}

static void take_record(struct inbox *inbox, struct letter *letter, struct instant *instant)
{
    struct event *event = &letter->decoded.event;
    bool is_event = letter->result == DECODE_EVENT;
    inbox->latest_time = event->time;
    if (letter->result == DECODE_MALFORMED || (is_event && event->type == EVENT_LOST)) {
        inbox->dropped += is_event ? event->lost.samples : 1;
        youth_note_loss(&inbox->youth);
    } else if (is_event && event->type == EVENT_SAMPLE) {
        post_loss(inbox);
        if (weigh(inbox, letter) && read_beyond(inbox, letter, instant))
            post(inbox, letter);
    } else if (youth_owns(&inbox->youth, &letter->decoded)) {
        if (is_event && event->type == EVENT_SWITCH)
            youth_follow_switch(&inbox->youth, &letter->decoded);
    } else if (letter->result != DECODE_OTHER) {
        post(inbox, letter);
        if (inbox->channel->only_tracks)
            inbox->overload.last_sample_at = event->time;
    }
}

static void decode(const struct inbox *inbox, struct span record, struct letter *ret)
{
    const struct attrs *attrs = &inbox->attrs;
    size_t further =
        attrs->further_count
            ? perf_events_further_of(inbox->perf, decode_origin(&attrs->sampler, record))
            : 0;
    ret->result = decode_record(attr_of_event(attrs, further), record, &ret->decoded);
    ret->decoded.event.further = (uint32_t)further;
    ret->is_young = ret->is_urgent = false;
    ret->dropped = 0;
    struct event *event = &ret->decoded.event;
    event->time = ret->result == DECODE_MALFORMED ? inbox->latest_time
                                                  : event->time + (uint64_t)inbox->clock_offset;
    if (ret->result == DECODE_EVENT && event->type == EVENT_SAMPLE && !further &&
        event->sample.weight == BREAKPOINT_PERIOD && samples_by_clock(attrs))
        event->type = EVENT_BREAKPOINT;
}

/** It ends at `deadline`, or when the ring is empty. */
static void fill(struct inbox *inbox, struct instant *instant, uint64_t deadline)
{
    uint64_t began = clock_now();
    struct ring *ring = &inbox->channel->ring;
    ring_refresh(ring);
    for (struct span record; (record = ring_peek(ring)).size; ring_consume(ring, record)) {
        struct letter letter;
        decode(inbox, record, &letter);
        const struct event *event = &letter.decoded.event;
        // Past its limit, the ring fills up, and the kernel counts what it drops.
        if (inbox->blocks.busy_bytes >= inbox->max_bytes ||
            (deadline != UINT64_MAX && clock_now() > deadline)) {
            began = inbox->latest_time;
            break;
        }
        bool is_newest = ring->head - ring->tail < 2 * record.size;
        bool has_woken = instant && letter.result == DECODE_EVENT && event->type == EVENT_SAMPLE &&
                         instant_came_with(instant, event->time, is_newest);
        take_record(inbox, &letter, has_woken ? instant : NULL);
    }
    post_loss(inbox);
    inbox->filled_until = began;
}

static size_t bytes_waiting(struct ring *ring)
{
    ring_refresh(ring);
    return ring->head - ring->tail;
}

bool inbox_is_crowded(const struct inbox *inbox, uint64_t now)
{
    return now < inbox->crowded_until;
}

bool inbox_fill(struct inbox *inbox, struct instant *instant)
{
    uint64_t now = clock_now();
    bool is_crowded = inbox_is_crowded(inbox, now);
    if (is_crowded && !instant)
        return false;
    LOCK_SCOPE(&inbox->lock);
    fill(inbox, instant, is_crowded ? now + TURN_IN_CROWD_NS : UINT64_MAX);
    bool calls_drain = inbox->has_news || inbox->fresh_bytes >= inbox->max_bytes / LOADS_AN_INBOX;
    if (calls_drain)
        inbox->fresh_bytes = inbox->has_news = 0;
    return calls_drain;
}

void inbox_prepare_for_crowd(struct inbox *inbox)
{
    LOCK_SCOPE(&inbox->lock);
    blocks_reserve(&inbox->blocks, inbox->max_bytes);
    inbox->overload.is_expected = true;
}

void inbox_relieve(struct inbox *inbox, uint64_t began, bool is_first)
{
    bool is_overdue = began > inbox->filled_until + OVERDUE_NS;
    if ((!is_first && !is_overdue) || pthread_mutex_trylock(&inbox->lock))
        return;
    struct ring *ring = &inbox->channel->ring;
    if (bytes_waiting(ring) > attr_watermark(ring->size) * 3 / 2)
        inbox->crowded_until = began + CROWDED_FOR_NS;
    // Else a fresh sample is its reader's, which may be about to read the thread.
    if (inbox_is_crowded(inbox, began))
        fill(inbox, NULL, began + (is_first ? OVERDUE_NS : TURN_IN_CROWD_NS));
    pthread_mutex_unlock(&inbox->lock);
}

uint64_t inbox_fill_up_to(struct inbox *inbox, uint64_t limit, uint64_t spare_from)
{
    LOCK_SCOPE(&inbox->lock);
    struct ring *ring = &inbox->channel->ring;
    ring_refresh(ring);
    bool is_awaited = false;
    for (struct span record; (record = ring_peek(ring)).size; ring_consume(ring, record)) {
        struct letter letter;
        decode(inbox, record, &letter);
        const struct event *event = &letter.decoded.event;
        if (letter.result == DECODE_EVENT && event->type == EVENT_SAMPLE &&
            event->time > spare_from && ring->head - ring->tail < ring->size / 2) {
            is_awaited = true;
            limit = MIN(limit, event->time - 1);
            break;
        }
        take_record(inbox, &letter, NULL);
    }
    post_loss(inbox);
    inbox->fresh_bytes = 0;
    inbox->has_news = is_awaited;
    inbox->filled_until = MIN(limit, clock_now());
    return limit;
}

struct letter *inbox_peek(struct inbox *inbox)
{
    while (!inbox->next) {
        if (inbox->taken && (inbox->next = block_next(inbox->taken, &inbox->offset)))
            break;
        SCOPED(free_guard) struct block *surplus = NULL;
        LOCK_SCOPE(&inbox->lock);
        inbox->offset = 0;
        if (inbox->taken)
            surplus = blocks_recycle(&inbox->blocks, &inbox->taken);
        if (!inbox->taken && !(inbox->taken = blocks_take(&inbox->blocks)))
            break;
    }
    return inbox->next;
}

void inbox_pop(struct inbox *inbox)
{
    inbox->next = NULL;
}

void inbox_end(struct inbox *inbox, uint64_t dropped, uint64_t time)
{
    LOCK_SCOPE(&inbox->lock);
    inbox->overload.has_ended = true;
    inbox->dropped = dropped;
    inbox->latest_time = time;
    post_loss(inbox);
}
