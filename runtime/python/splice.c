#include "runtime/python/splice.h"

#include "base/hash.h"

/** What is known of a native frame in an interpreter's module. A zeroed one is not known yet. */
struct native_frame {
    bool is_known;
    bool is_loop;
    bool is_interpreter;
    /** The same frame as machinery; 0 until it is needed. */
    frame_id twin;
};

void splicer_deinit(struct splicer *splicer)
{
    vector_deinit(&splicer->natives);
    id_index_deinit(&splicer->twins);
    vector_deinit(&splicer->spliced);
}

static uint64_t hash_twin(const struct profile_frame *frame)
{
    return hash_combine(frame->module, frame->svma);
}

void splicer_copy_rows(struct splicer *splicer, const struct copier *copier)
{
    bool has_twins = splicer->twins.count;
    splicer_deinit(splicer);
    for (frame_id id = 0; has_twins && id < copier->to->frames.count; id++)
        if (copier->to->frames.items[id].is_machinery)
            id_index_add(&splicer->twins, hash_twin(&copier->to->frames.items[id]), id);
}

/** NULL for a frame of another module. Valid until the next call. */
static struct native_frame *native_of(const struct splice *splice, frame_id id)
{
    const struct profile_frame *frame = &splice->host->profile->frames.items[id];
    if (frame->module != splice->mapping->module_id)
        return NULL;
    const struct python_binary *binary = splice->binary;
    vector_extend_to(&splice->splicer->natives, id + 1);
    struct native_frame *native = &splice->splicer->natives.items[id];
    if (!native->is_known) {
        native->is_known = true;
        native->is_loop = python_binary_is_loop(binary, frame->start_svma, frame->svma);
        native->is_interpreter =
            native->is_loop || python_binary_is_interpreter(binary, frame->svma);
    }
    return native;
}

static frame_id intern_twin(const struct splice *splice, struct profile_frame frame)
{
    struct runtime_host *host = splice->host;
    struct profile *profile = host->profile;
    id_index_for_each_match (known, &splice->splicer->twins, hash_twin(&frame))
        if (profile->frames.items[known].module == frame.module &&
            profile->frames.items[known].svma == frame.svma)
            return known;
    frame_id twin =
        profile_add_frame(profile, FRAME_KIND_NATIVE, frame.module, frame.svma, frame.start_svma);
    profile->frames.items[twin].is_machinery = true;
    host->name_frame(host->context, splice->mapping->module, twin, (struct labels){ 0 });
    id_index_add(&splice->splicer->twins, hash_twin(&frame), twin);
    return twin;
}

static frame_id as_machinery(const struct splice *splice, frame_id id)
{
    struct native_frame *native = native_of(splice, id);
    if (!native || !native->is_interpreter)
        return id;
    if (!native->twin)
        native->twin = intern_twin(splice, splice->host->profile->frames.items[id]);
    return native->twin;
}

size_t splice_count_loops(const struct splice *splice)
{
    size_t count = 0;
    vector_for_each (frame, &splice->stack->frames) {
        const struct native_frame *native = native_of(splice, frame->tag);
        count += native && native->is_loop;
    }
    return count;
}

/** Before 3.11, each call of the loop runs one frame. This gives them the anchors that they lack.
 */
static void anchor_by_counting(const struct splice *splice, struct anchored_frames *found)
{
    // The innermost call may not have linked its frame yet, or have unlinked it.
    bool skips =
        splice->stack->end == UNWIND_ROOT && splice_count_loops(splice) == found->count + 1;
    size_t next = 0;
    uint64_t sp = splice->sp;
    vector_for_each (frame, &splice->stack->frames) {
        const struct native_frame *native = native_of(splice, frame->tag);
        if (native && native->is_loop && next < found->count) {
            found->items[next].anchor = sp;
            next += !skips;
            skips = false;
        }
        sp = frame->cfa;
    }
    while (next < found->count)
        found->items[next++].anchor = UINT64_MAX;
}

bool splice_frames(const struct splice *splice, struct anchored_frames *found, bool are_own)
{
    struct unwind_stack *stack = splice->stack;
    struct splicer *splicer = splice->splicer;
    if (!found->items->anchor)
        anchor_by_counting(splice, found);
    splicer->spliced.count = 0;
    const struct anchored_frame *next = found->items, *end = next + found->count;
    uint64_t sp = splice->sp;
    size_t idle_loops = 0;
    vector_for_each (frame, &stack->frames) {
        const struct native_frame *native = native_of(splice, frame->tag);
        // One call of the loop may be starting or ending. With more, frames are missing.
        idle_loops +=
            native && native->is_loop && next < end && frame->cfa && next->anchor >= frame->cfa;
        if (idle_loops > 1)
            return false;
        for (; next < end && next->anchor >= sp && next->anchor < frame->cfa; next++) {
            if (!native)
                return false;
            vector_push(&splicer->spliced, { .cfa = sp, .tag = next->frame });
        }
        vector_push(&splicer->spliced, *frame);
        bool is_root = frame == &vector_last(&stack->frames) && stack->end == UNWIND_ROOT;
        if (!is_root)
            vector_last(&splicer->spliced).tag = as_machinery(splice, frame->tag);
        sp = frame->cfa ?: sp;
    }
    if (next == found->items && !are_own)
        return false;
    // Where the native walk has ended early, the callers in Python are known all the same.
    for (; next < end; next++) {
        if (stack->end == UNWIND_ROOT || next->anchor < sp)
            return false;
        vector_push(&splicer->spliced, { .tag = next->frame });
    }
    stack->frames.count = 0;
    vector_append(&stack->frames, splicer->spliced.items, splicer->spliced.count);
    return true;
}
