#include "source/live/reach.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/thread.h"
#include "source/machine.h"
#include "source/system/remote_memory.h"

/** Of a cut stack whose end is not known yet. */
#define BLIND_READ_BYTES (1 * MIB)

struct memo {
    /** That of the briefing which it was made for. */
    uint64_t briefing_hash;
    uint64_t words[];
};

struct stack_reach {
    pthread_mutex_t lock;
    /** By tid. A reading takes the memo out for as long as it lasts. */
    struct map wishes;
    struct map memos;
    /** By pid. */
    struct map briefings;
    struct watched_memory watched[REACH_WATCHED];
};

struct stack_reach *reach_create(void)
{
    struct stack_reach *reach = xmalloc(sizeof *reach);
    *reach = (struct stack_reach){ .lock = PTHREAD_MUTEX_INITIALIZER };
    return reach;
}

void reach_destroy(struct stack_reach *reach)
{
    if (!reach)
        return;
    map_free_all(&reach->wishes);
    map_free_all(&reach->memos);
    map_free_all(&reach->briefings);
    free(reach);
}

/** Takes over `value`, which may be NULL. */
static void replace(struct stack_reach *reach, struct map *map, uint32_t id, void *value)
{
    SCOPED(free_guard) void *old = NULL;
    LOCK_SCOPE(&reach->lock);
    old = map_remove(map, id);
    if (value)
        map_put(map, id, value);
}

void reach_tell(struct stack_reach *reach, uint32_t tid, const struct wish *wish)
{
    replace(reach, &reach->wishes, tid, xmemdup(wish, sizeof *wish));
}

void reach_forget(struct stack_reach *reach, uint32_t tid)
{
    replace(reach, &reach->wishes, tid, NULL);
    replace(reach, &reach->memos, tid, NULL);
}

void reach_brief(struct stack_reach *reach, uint32_t pid, const struct briefing *briefing)
{
    replace(reach, &reach->briefings, pid, briefing ? xmemdup(briefing, sizeof *briefing) : NULL);
}

void reach_tell_watched(struct stack_reach *reach,
                        const struct watched_memory watched[REACH_WATCHED])
{
    LOCK_SCOPE(&reach->lock);
    memcpy(reach->watched, watched, sizeof reach->watched);
}

/** Returns false for a sample with no stack. */
static bool look_up(struct stack_reach *reach, struct thread_id id,
                    const struct sample_event *sample, struct errand *ret)
{
    *ret = (struct errand){ .reading = { sample, .tid = id.tid } };
    if (!sample->stack.size || !sample_register(sample, REGISTER_SP, &ret->reading.sp))
        return false;
    LOCK_SCOPE(&reach->lock);
    const struct wish *wish = map_get(&reach->wishes, (uint64_t)id.tid);
    const struct briefing *briefing = map_get(&reach->briefings, (uint64_t)id.pid);
    for (size_t i = 0; i < REACH_WATCHED && reach->watched[i].pid; i++)
        if (reach->watched[i].pid == (uint32_t)id.pid)
            ret->watched[ret->watched_count++] = reach->watched[i].avmas;
    ret->has_wish = wish;
    if (wish)
        ret->wish = *wish;
    if (briefing)
        ret->briefing = *briefing;
    return true;
}

/** Returns whether the copy has all of the stack, by the mark of its base. */
static bool trim(struct sample_event *sample, uint64_t sp, const struct stack_base *base)
{
    if (sp >= base->end_avma || base->end_avma - sp > sample->stack.size)
        return false;
    struct cursor mark = cursor_at(sample->stack, base->mark_avma - sp);
    if (cursor_u64(&mark) != base->mark || mark.failed)
        return false;
    sample->trimmed_bytes = (uint32_t)(sample->stack.size - (base->end_avma - sp));
    sample->stack.size -= sample->trimmed_bytes;
    return true;
}

/** How far `top_avma` lies past `end_avma`, if it can be on the same stack. */
static size_t bytes_up_to(uint64_t top_avma, uint64_t end_avma)
{
    return top_avma - end_avma <= REACH_MAX_STACK_BYTES ? top_avma - end_avma : 0;
}

/** What is wished for of the stack past `end`: so many bytes, and whether it may go on after. */
struct rest {
    size_t bytes;
    bool is_open;
};

/** A copy also ends early at a page that the thread has never touched, and then is not cut. */
static struct rest wished_rest(const struct wish *wish, const struct sample_event *sample,
                               uint64_t end)
{
    if (sample->trimmed_bytes)
        return (struct rest){ 0 };
    size_t to_top = bytes_up_to(wish->top_avma, end),
           to_base = bytes_up_to(wish->base.end_avma, end);
    if (to_top > to_base)
        return (struct rest){ to_top, !wish->top_is_root };
    return (struct rest){ to_base, !to_base && sample->stack_is_cut && !wish->is_content };
}

enum need reach_assess(struct stack_reach *reach, struct thread_id thread,
                       struct sample_event *sample, size_t copy_bytes, struct errand *ret)
{
    if (!look_up(reach, thread, sample, ret))
        return NEED_NONE;
    uint64_t sp = ret->reading.sp;
    const struct wish *wish = &ret->wish;
    bool is_whole = trim(sample, sp, &wish->base);
    bool reads_elsewhere = ret->briefing.gather || wish->windows[0].end;
    ret->is_known_need = reads_elsewhere || wish->top_avma ||
                         bytes_up_to(wish->base.end_avma, sp) ||
                         (ret->has_wish && !sample->stack_is_cut);
    struct rest rest = wished_rest(wish, sample, sp + sample->stack.size);
    ret->rest_bytes = rest.bytes;
    bool is_provided_for = reads_elsewhere || rest.bytes;
    ret->is_surprising = !is_provided_for && !is_whole && !wish->is_content &&
                         (!ret->has_wish || wish->base.end_avma);
    if (is_provided_for || rest.is_open)
        return NEED_READ;
    // A compiler's stacks pass the half now and then, and hardly ever the whole.
    ret->is_known_need &= sample->stack.size > copy_bytes / 4 * 3;
    bool shows_depth = is_whole || !wish->is_content;
    bool is_deep = shows_depth && sample->stack.size > copy_bytes / 2;
    return ret->watched_count ? NEED_READ : is_deep ? NEED_SOON : NEED_NONE;
}

static size_t append_memory(struct byte_vector *buffer, pid_t tid, uint64_t avma, size_t size)
{
    vector_reserve(buffer, size);
    size_t got = size ? system_read_memory(tid, avma, buffer->items + buffer->count, size) : 0;
    buffer->count += got;
    return got;
}

/** `stack` is what the sample has already. */
static void append_piece(struct byte_vector *buffer, pid_t tid, struct address_range window,
                         struct address_range stack)
{
    if (window.start >= window.end || (window.start >= stack.start && window.end <= stack.end))
        return;
    size_t at = buffer->count;
    struct piece_header header = { .avma = window.start };
    vector_append(buffer, (uint8_t *)&header, sizeof header);
    header.size = append_memory(buffer, tid, window.start,
                                MIN(window.end - window.start, REACH_MAX_WINDOW_BYTES));
    memcpy(buffer->items + at, &header, sizeof header);
}

/** After an exec, a thread's old memo is of no use. */
static struct memo *take_memo(struct stack_reach *reach, pid_t tid, const struct briefing *briefing)
{
    pthread_mutex_lock(&reach->lock);
    struct memo *memo = map_remove(&reach->memos, (uint64_t)tid);
    pthread_mutex_unlock(&reach->lock);
    uint64_t hash = hash_bytes(briefing, sizeof *briefing);
    if (memo && memo->briefing_hash == hash)
        return memo;
    free(memo);
    memo = xcalloc(1, sizeof *memo + briefing->memo_size);
    memo->briefing_hash = hash;
    return memo;
}

/** Leaves the piece of the findings in `buffer`, or nothing. Returns what the gatherer does. */
static bool gather(struct stack_reach *reach, struct errand *errand, struct byte_vector *buffer)
{
    buffer->count = 0;
    if (!errand->briefing.gather)
        return false;
    struct reading *reading = &errand->reading;
    struct memo *memo = take_memo(reach, reading->tid, &errand->briefing);
    reading->facts = errand->briefing.facts;
    reading->memo = memo->words;
    reading->findings = buffer;
    struct piece_header header = { .avma = FINDINGS_AVMA };
    vector_extend_to(buffer, sizeof header);
    bool decides_alone = errand->briefing.gather(reading);
    replace(reach, &reach->memos, (uint32_t)reading->tid, memo);
    header.size = buffer->count - sizeof header;
    memcpy(buffer->items, &header, sizeof header);
    if (!header.size)
        buffer->count = 0;
    return decides_alone;
}

static struct rest gathered_rest(const struct reading *reading, uint64_t end)
{
    return (struct rest){ .bytes = reading->sample->trimmed_bytes
                                       ? 0
                                       : bytes_up_to(reading->top_avma, end) };
}

bool reach_read(struct stack_reach *reach, struct errand *errand, struct sample_event *sample,
                struct byte_vector *buffer)
{
    const struct reading *reading = &errand->reading;
    struct address_range stack = { reading->sp, reading->sp + sample->stack.size };
    bool is_gathered = gather(reach, errand, buffer);
    size_t findings = buffer->count;
    struct rest wished = is_gathered ? gathered_rest(reading, stack.end)
                                     : wished_rest(&errand->wish, sample, stack.end);
    size_t wanted = wished.bytes;
    if (wished.is_open)
        wanted +=
            remote_used_bytes(reading->tid, stack.end + wanted, MAX(wanted, BLIND_READ_BYTES));
    size_t rest = append_memory(buffer, reading->tid, stack.end, wanted);
    stack.end += rest;
    const struct address_range *windows = is_gathered ? reading->windows : errand->wish.windows;
    for (size_t i = 0; i < (is_gathered ? ARRAY_SIZE(reading->windows) : REACH_WINDOWS); i++)
        append_piece(buffer, reading->tid, windows[i], stack);
    for (size_t i = 0; i < errand->watched_count; i++)
        append_piece(buffer, reading->tid, errand->watched[i], (struct address_range){ 0 });
    // All pieces must lie together.
    vector_reserve(buffer, findings);
    vector_append(buffer, buffer->items, findings);
    sample->stack_rest = (struct span){ buffer->items + findings, rest };
    sample->pieces =
        (struct span){ buffer->items + findings + rest, buffer->count - findings - rest };
    return buffer->count;
}

bool reach_read_findings(struct stack_reach *reach, struct thread_id thread,
                         struct sample_event *sample, struct byte_vector *buffer)
{
    struct errand errand;
    if (!look_up(reach, thread, sample, &errand))
        return false;
    gather(reach, &errand, buffer);
    sample->pieces = (struct span){ buffer->items, buffer->count };
    return sample->pieces.size;
}

static bool read_findings(void *context, struct thread_id thread, struct sample_event *sample)
{
    struct snapshot_finder *finder = context;
    return reach_read_findings(finder->reach, thread, sample, &finder->buffer);
}

void snapshot_finder_init(struct snapshot_finder *finder, struct stack_reach *reach,
                          struct snapshot *snapshot)
{
    *finder = (struct snapshot_finder){ .reach = reach };
    snapshot->read_more = reach ? read_findings : NULL;
    snapshot->context = finder;
}

void snapshot_finder_deinit(struct snapshot_finder *finder)
{
    vector_deinit(&finder->buffer);
}
