#include "source/live/reach.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/thread.h"
#include "source/machine.h"
#include "source/system/remote_memory.h"

/** Of a cut stack whose end is not known yet. */
#define BLIND_READ_BYTES (1 * MIB)

struct known_thread {
    struct wish wish;
    uint64_t memo[ARRAY_SIZE(((struct reading *)0)->memo)];
};

struct known_process {
    gatherer *gather;
};

struct stack_reach {
    pthread_mutex_t lock;
    struct map threads;
    struct map processes;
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
    map_free_all(&reach->threads);
    map_free_all(&reach->processes);
    free(reach);
}

static struct known_thread *thread_of(struct stack_reach *reach, uint32_t tid)
{
    struct known_thread *thread = map_get(&reach->threads, tid);
    if (!thread)
        map_put(&reach->threads, tid, thread = xcalloc(1, sizeof *thread));
    return thread;
}

void reach_tell(struct stack_reach *reach, uint32_t tid, const struct wish *wish)
{
    LOCK_SCOPE(&reach->lock);
    thread_of(reach, tid)->wish = *wish;
}

void reach_forget(struct stack_reach *reach, uint32_t tid)
{
    LOCK_SCOPE(&reach->lock);
    free(map_remove(&reach->threads, tid));
}

void reach_tell_gatherer(struct stack_reach *reach, uint32_t pid, gatherer *gather)
{
    LOCK_SCOPE(&reach->lock);
    free(map_remove(&reach->processes, pid));
    if (gather)
        map_put(&reach->processes, pid,
                xmemdup(&(struct known_process){ gather }, sizeof(struct known_process)));
}

/** Returns whether the thread is known. */
static bool look_up(struct stack_reach *reach, struct thread_id id, struct errand *errand)
{
    LOCK_SCOPE(&reach->lock);
    const struct known_thread *thread = map_get(&reach->threads, (uint64_t)id.tid);
    const struct known_process *process = map_get(&reach->processes, (uint64_t)id.pid);
    errand->gather = process ? process->gather : NULL;
    if (thread) {
        errand->wish = thread->wish;
        memcpy(errand->reading.memo, thread->memo, sizeof thread->memo);
    }
    return thread;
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
    *ret = (struct errand){ .reading = { sample, .tid = thread.tid } };
    uint64_t *sp = &ret->reading.sp;
    if (!sample->stack.size || !sample_register(sample, REGISTER_SP, sp))
        return NEED_NONE;
    bool is_known = look_up(reach, thread, ret);
    const struct wish *wish = &ret->wish;
    bool is_whole = trim(sample, *sp, &wish->base);
    ret->is_known_need = ret->gather || wish->windows[0].end || wish->top_avma ||
                         bytes_up_to(wish->base.end_avma, *sp) || !sample->stack_is_cut;
    struct rest rest = wished_rest(wish, sample, *sp + sample->stack.size);
    ret->rest_bytes = rest.bytes;
    bool is_provided_for = ret->gather || wish->windows[0].end || rest.bytes;
    ret->is_surprising =
        !is_provided_for && !is_whole && !wish->is_content && (!is_known || wish->base.end_avma);
    if (is_provided_for || rest.is_open)
        return NEED_READ;
    bool shows_depth = is_whole || !wish->is_content;
    return shows_depth && sample->stack.size > copy_bytes / 2 ? NEED_SOON : NEED_NONE;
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

static bool gather(struct stack_reach *reach, struct errand *errand)
{
    struct reading *reading = &errand->reading;
    bool is_its_own = errand->gather(reading);
    LOCK_SCOPE(&reach->lock);
    memcpy(thread_of(reach, (uint32_t)reading->tid)->memo, reading->memo, sizeof reading->memo);
    return is_its_own;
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
    bool is_gathered = errand->gather && gather(reach, errand);
    struct rest wished = is_gathered ? gathered_rest(reading, stack.end)
                                     : wished_rest(&errand->wish, sample, stack.end);
    size_t wanted = wished.bytes;
    if (wished.is_open)
        wanted +=
            remote_used_bytes(reading->tid, stack.end + wanted, MAX(wanted, BLIND_READ_BYTES));
    buffer->count = 0;
    size_t rest = append_memory(buffer, reading->tid, stack.end, wanted);
    stack.end += rest;
    const struct address_range *windows = is_gathered ? reading->windows : errand->wish.windows;
    for (size_t i = 0; i < (is_gathered ? ARRAY_SIZE(reading->windows) : REACH_WINDOWS); i++)
        append_piece(buffer, reading->tid, windows[i], stack);
    sample->stack_rest = (struct span){ buffer->items, rest };
    sample->pieces = (struct span){ buffer->items + rest, buffer->count - rest };
    return buffer->count;
}
